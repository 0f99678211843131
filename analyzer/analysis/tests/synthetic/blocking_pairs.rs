//! Every pair of the functions that can block, each waiting for the other's rank.

use rankscope_analysis::status::Status;
use rankscope_format::Function::{self, *};
use rankscope_format::function::Role;
use rankscope_format::live::Life;
use rankscope_format::record::CommunicatorKind;
use rankscope_format::synthetic::Job;
use rankscope_format::{Arguments, Class, CommRank, Form, Ticks};
use rankscope_graph::{Run, is_buffered};
use rankscope_import::{LoadOptions, Source};
use rankscope_model::WorldRank;
use rayon::prelude::*;

/// The trace does not say whom these wait for. The manual lists them.
const UNEXPLAINED: [Function; 9] = [
    Init,
    Comm_spawn,
    Comm_spawn_multiple,
    Comm_accept,
    Comm_connect,
    Comm_join,
    Comm_set_info,
    Win_set_info,
    Session_finalize,
];

fn can_block(function: Function) -> bool {
    let can_by_class = match function.class() {
        Class::Init | Class::Abort | Class::MatchedReceive | Class::Start | Class::FreeRequest | Class::Cancel => false,
        Class::Name | Class::Post | Class::Read | Class::Write | Class::Local | Class::Inspect => false,
        Class::Other => ["detach", "flush"].iter().any(|part| function.name().contains(part)),
        _ => !is_buffered(function) && ![Comm_free, Win_sync].contains(&function),
    };
    can_by_class && function.info().form == Form::Blocking && !function.is_poll() && !UNEXPLAINED.contains(&function)
}

/// Makes the calls that lead up to a rank's last, and returns the communicator, window or file of that.
fn prepare(job: &mut Job, rank: u32, function: Function) -> u32 {
    let (other, has, now) = (1 - rank as i32, |role| function.info().has(role), 10 + 10 * u64::from(rank));
    let comm = match function.class() {
        _ if has(Role::win) || has(Role::win_out) => job.comm(CommunicatorKind::Window, &[0, 1], &[]),
        _ if has(Role::file) || has(Role::file_out) => job.comm(CommunicatorKind::File, &[0, 1], &[]),
        Class::Free => job.comm(CommunicatorKind::Communicator, &[0, 1], &[]),
        Class::Finalize => Arguments::WORLD,
        _ if has(Role::comm) => Arguments::WORLD,
        _ => Arguments::NO_COMM,
    };
    let own = job.rank(rank);
    match function.class() {
        Class::Complete => _ = own.call(Irecv, now..now + 1).peer(other).tag(30).handle(7),
        Class::Other => _ = own.call(Bsend, now..now + 1).peer(other).tag(40),
        Class::WaitExposure => _ = own.call(Win_post, now..now + 1).from(other, 0, 0).comm(comm),
        Class::CompleteAccess => _ = own.call(Win_start, now..now + 1).from(other, 0, 0).comm(comm),
        Class::Access | Class::Flush | Class::Unlock if has(Role::peer) => {
            _ = own.call(Win_lock, now..now + 1).comm(comm).peer(other)
        }
        Class::Flush | Class::Unlock => _ = own.call(Win_lock_all, now..now + 1).comm(comm),
        _ => {}
    }
    if function.class().needs_passive_target() {
        job.rank(other as u32).call(Win_lock, now + 2..now + 3).comm(comm).peer(other).tag(Arguments::EXCLUSIVE);
    }
    comm
}

/// With only one function, rank 1 is outside MPI.
fn status(functions: &[Function]) -> Status {
    let mut job = Job::new(2);
    let comms = Vec::from_iter((0..).zip(functions).map(|(rank, &function)| prepare(&mut job, rank, function)));
    for ((rank, &function), comm) in (0..).zip(functions).zip(comms) {
        let (other, class) = (1 - rank, function.class());
        let awaited = if class == Class::SendReceive { vec![other.into(), 50] } else { vec![7] };
        let peer = if function.info().has(Role::peer) { CommRank(other as i32) } else { CommRank::NONE };
        let tag = if matches!(class, Class::Receive | Class::Probe) { 60 } else { 70 };
        job.rank(rank).enter(function, 100, &awaited).comm(comm).peer(peer).tag(tag);
    }
    (0..2)
        .for_each(|rank| job.rank(rank).live_until(Life { tick: Ticks(5_000_000_000), callers: 1, ..Life::default() }));
    Status::of(&Run::load(Source::Memory(job.kill()), &LoadOptions::default()).unwrap())
}

#[test]
fn each_waits_for_a_rank_outside_mpi_and_that_is_no_deadlock() {
    for &function in Function::EXPORTED.iter().filter(|&&function| can_block(function)) {
        let status = status(&[function]);
        assert_eq!((&status.positions[0].waits_for[..], status.deadlock), (&[WorldRank(1)][..], None), "{function:?}");
    }
}

#[test]
fn each_pair_is_a_deadlock_and_nobody_died_first() {
    let all = Vec::from_iter(Function::EXPORTED.iter().copied().filter(|&it| can_block(it) && !it.info().large_count));
    assert!(all.len() > 80);
    // These would simply meet.
    let meets = |function: Function| {
        !function.info().has(Role::peer)
            && matches!(function.class(), Class::Collective(_) | Class::Derive | Class::Join | Class::Finalize)
    };
    let pairs = all.iter().enumerate().flat_map(|(index, &one)| all[index..].iter().map(move |&other| [one, other]));
    Vec::from_iter(pairs.filter(|&[one, other]| one != other || !meets(one))).into_par_iter().for_each(|pair| {
        let status = status(&pair);
        assert_eq!(status.deadlock.map(|it| it.cycle), Some(vec![WorldRank(0), WorldRank(1)]), "{pair:?}");
        assert_eq!(status.first_to_stop, None, "{pair:?}");
    });
}
