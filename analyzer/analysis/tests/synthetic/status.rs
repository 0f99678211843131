use rankscope_analysis::status::{Deadlock, JobState, State, Status, Stop};
use rankscope_format::Function::*;
use rankscope_format::live::Life;
use rankscope_format::record::CommunicatorKind;
use rankscope_format::synthetic::Job;
use rankscope_format::{CommRank, Function, Ticks};
use rankscope_graph::Run;
use rankscope_import::{LoadError, LoadOptions, Source};
use rankscope_model::WorldRank;
use rankscope_present::status::StatusText;

use crate::load;

const SECOND: u64 = 1_000_000_000;

fn alive(job: &mut Job, rank: u32, tick: u64, callers: u64) {
    job.rank(rank).live_until(Life { tick: Ticks(tick), callers, ..Life::default() });
}

/// Kills the job after five seconds.
fn killed(ranks: u32, build: impl FnOnce(&mut Job)) -> (Run, Status) {
    let mut job = Job::new(ranks);
    (0..ranks).for_each(|rank| alive(&mut job, rank, 5 * SECOND, 1));
    build(&mut job);
    let run = load(job.kill());
    let status = Status::of(&run);
    (run, status)
}

fn status(ranks: u32, build: impl FnOnce(&mut Job)) -> Status {
    killed(ranks, build).1
}

fn ring(job: &mut Job, function: Function, entered: u64) {
    for rank in 0..3 {
        job.rank(rank).at("shift", "ring.c", 10).enter(function, entered, &[]).peer((rank as i32 + 1) % 3).tag(4);
    }
}

fn messages(run: &Run, status: &Status) -> Vec<String> {
    StatusText::of(run, status).problems.into_iter().map(|problem| problem.message).collect()
}

#[test]
fn a_cycle_is_named_apart_from_those_stuck_behind_it() {
    for function in [Recv, Send] {
        let (run, status) = killed(4, |job| {
            ring(job, function, 100);
            job.rank(3).enter(Finalize, 100, &[]);
        });
        assert_eq!(
            status.deadlock,
            Some(Deadlock {
                ranks: vec![WorldRank(0), WorldRank(1), WorldRank(2)],
                cycle: vec![WorldRank(0), WorldRank(1), WorldRank(2)],
                also_blocked: vec![WorldRank(3)]
            })
        );
        let first = format!("Deadlock: rank 0 waits in {} in shift (ring.c:10) for rank 1", function.name());
        assert_eq!(
            messages(&run, &status),
            [first + "; rank 1 waits there for rank 2; rank 2 waits there for rank 0."]
        );
        assert!(StatusText::of(&run, &status).groups[1].description.ends_with("waiting for each other"));
        assert_eq!((status.state, &status.groups[1].ranks[..]), (JobState::Ended, &[0, 1, 2].map(WorldRank)[..]));
    }
}

#[test]
fn sends_caught_in_passing_are_no_deadlock() {
    assert_eq!(status(3, |job| ring(job, Send, 5 * SECOND - 1000)).deadlock, None);
}

#[test]
fn another_thread_could_break_the_cycle() {
    let status = status(3, |job| {
        ring(job, Recv, 100);
        alive(job, 1, 5 * SECOND, 2);
    });
    assert_eq!(status.deadlock, None);
}

#[test]
fn waiting_for_a_slow_rank_is_no_deadlock() {
    let status = status(3, |job| {
        job.rank(0).enter(Recv, 100, &[]).peer(CommRank::ANY);
        job.rank(1).enter(Recv, 100, &[]).peer(0);
    });
    assert_eq!(status.deadlock, None);
    assert_eq!(
        status.positions.iter().map(|position| position.state).collect::<Vec<_>>(),
        [State::InCall, State::InCall, State::Computing]
    );
    assert_eq!(status.first_to_stop.map(|first| (first.rank.0, first.how)), Some((2, Stop::Awaited)));
}

#[test]
fn waiting_for_all_requests_deadlocks_where_waiting_for_any_does_not() {
    for (function, ranks) in [(Waitall, Some(vec![WorldRank(0), WorldRank(1)])), (Waitany, None)] {
        let status = status(3, |job| {
            job.rank(0).call(Irecv, 10..20).peer(1).handle(1);
            job.rank(0).call(Irecv, 20..30).peer(2).handle(2);
            job.rank(0).enter(function, 100, &[1, 2]);
            job.rank(1).enter(Recv, 100, &[]).peer(0);
        });
        assert_eq!(status.deadlock.map(|deadlock| deadlock.ranks), ranks);
    }
}

#[test]
fn a_message_on_its_way_to_a_wildcard_blocks_nobody() {
    let status = status(2, |job| {
        job.rank(0).enter(Recv, 100, &[]).peer(CommRank::ANY);
        job.rank(1).enter(Send, 100, &[]).peer(0);
    });
    assert_eq!(status.deadlock, None);
}

#[test]
fn a_mismatched_collective_names_the_odd_rank() {
    let (run, status) = killed(3, |job| {
        job.rank(0).enter(Barrier, 100, &[]);
        job.rank(1).at("solve", "a.c", 7).enter(Allreduce, 100, &[]);
        job.rank(2).enter(Barrier, 100, &[]);
    });
    assert!(status.deadlock.is_some());
    assert_eq!(
        messages(&run, &status)[1],
        "Mismatched collective on MPI_COMM_WORLD: rank 1 entered MPI_Allreduce in solve (a.c:7), but ranks 0, 2 entered MPI_Barrier."
    );
}

#[test]
fn near_misses_name_the_tag_or_the_communicator() {
    for (other_comm, tag, words) in [
        (false, 8, "expects tag 7 at MPI_Recv, but rank 1 sent tag 8"),
        (true, 7, "expects a message on MPI_COMM_WORLD"),
    ] {
        let (run, status) = killed(2, |job| {
            let copy = job.comm(CommunicatorKind::Communicator, &[0, 1], &[]);
            job.rank(0).enter(Recv, 100, &[]).peer(1).tag(7);
            job.rank(1).call(Send, 10..20).peer(0).tag(tag).comm(if other_comm { copy } else { 1 });
            job.rank(1).enter(Finalize, 100, &[]);
        });
        assert_eq!(status.deadlock.as_ref().map(|deadlock| &deadlock.ranks[..]), Some(&[0, 1].map(WorldRank)[..]));
        assert!(messages(&run, &status).iter().any(|message| message.contains(words)), "{:?}", messages(&run, &status));
    }
}

#[test]
fn the_rank_whose_signs_of_life_end_first_died_first() {
    let status = status(3, |job| alive(job, 1, SECOND, 1));
    assert_eq!(status.first_to_stop.map(|first| (first.rank.0, first.is_certain())), Some((1, true)));
}

#[test]
fn a_running_rank_is_suspected_only_after_a_long_silence() {
    for (last_sign_ms, suspect) in [(4500, None), (1000, Some((1, false)))] {
        let mut job = Job::new(2);
        for (rank, unix_ms) in [(0, 5000), (1, last_sign_ms)] {
            job.rank(rank).live_until(Life {
                tick: Ticks(unix_ms * 1_000_000),
                unix_ms,
                callers: 1,
                is_exiting: false,
            });
        }
        let (source, options) = (Source::Memory(job.kill()), LoadOptions::default());
        let read_at_5000 = || {
            let mut imported = rankscope_import::import(&source, &options)?;
            imported.trace.read_unix_ms = 5000;
            Ok::<_, LoadError>(imported)
        };
        let run = Run::of(read_at_5000, &options).unwrap();
        assert_eq!(Status::of(&run).first_to_stop.map(|first| (first.rank.0, first.is_certain())), suspect);
    }
}

#[test]
fn a_list_of_awaited_ranks_says_when_it_is_cut() {
    let (run, status) = killed(40, |job| {
        job.rank(0).enter(Barrier, 100, &[]);
    });
    assert!(StatusText::of(&run, &status).groups[0].description.ends_with("waiting for ranks 1–32, among others"));
}

#[test]
fn a_finished_run_lists_its_loose_ends() {
    let mut job = Job::new(2);
    job.rank(0).at("tell", "a.c", 1).call(Send, 10..20).peer(1).tag(1);
    job.rank(1).at("hear", "a.c", 2).call(Irecv, 10..20).peer(0).tag(2).handle(1);
    let run = load(job.finish(1000));
    let status = Status::of(&run);
    let status = StatusText::of(&run, &status);
    assert_eq!(
        status.unreceived_messages[0].description,
        "1 message never received: MPI_Send in tell (a.c:1) on rank 0 (peer 1, tag 1)"
    );
    assert_eq!(
        status.uncompleted_requests[0].description,
        "1 request never completed: MPI_Irecv in hear (a.c:2) on rank 1 (peer 0, tag 2)"
    );
}

#[test]
fn a_rank_of_an_unknown_communicator_is_not_taken_for_a_world_rank() {
    let status = status(2, |job| {
        for rank in 0..2 {
            job.rank(rank).enter(Recv, 100, &[]).comm(rankscope_format::Arguments::NO_COMM).peer(1 - rank as i32);
        }
    });
    assert_eq!(status.deadlock, None);
}

#[test]
fn a_rank_that_grew_until_its_limit_ran_out_has_probably_been_killed_for_it() {
    use rankscope_format::record::{Record, Resources};
    const MB: u64 = 1_000_000;
    let first_to_stop = |limit: u64| {
        let status = status(2, |job| {
            for (rank, step) in [(0, 1), (1, 100)] {
                job.rank(rank).call(Barrier, 100..200);
                for beat in 1..=9 {
                    job.rank(rank).record(&Record::Resources(Resources {
                        tick: Ticks(4 * SECOND + beat * SECOND / 10),
                        resident: beat * step * MB,
                        memory_limit: limit * MB,
                        is_limited_by_cgroup: true,
                        memory_available: (limit - beat * 101) * MB,
                        ..Resources::default()
                    }));
                }
            }
        });
        status.first_to_stop.map(|first| (first.rank, first.how))
    };
    let out_of_memory = Stop::OutOfMemory { resident: 900 * MB, limit: 1000 * MB, is_cgroup: true };
    assert_eq!(first_to_stop(1000), Some((WorldRank(1), out_of_memory)));
    assert_eq!(first_to_stop(4000), None);
}
