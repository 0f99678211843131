use rankscope_format::Function::*;
use rankscope_format::record::CommunicatorKind;
use rankscope_format::synthetic::Job;
use rankscope_format::{Arguments, CommRank, Function};
use rankscope_model::Pattern;
use rankscope_model::Pattern::*;

use crate::{load, summarise, waits};

const END: u64 = 1_000_000;

fn waits_in(job: Job) -> Vec<(usize, Pattern, u64, u64, u32)> {
    waits(&load(job.finish(END)))
}

/// Three ranks enter at 100, 300 and 200, and all leave at 400. Rank `root` is the root.
fn collective(function: Function, root: i32, receives: impl Fn(i32) -> bool) -> Vec<(usize, Pattern, u64, u64, u32)> {
    let mut job = Job::new(3);
    for (rank, entered) in [(0, 100), (1, 300), (2, 200)] {
        let mut call = job.rank(rank as u32).call(function, entered..400);
        call.peer(root);
        if receives(rank) {
            call.from(CommRank::ANY, 0, 8);
        }
    }
    waits_in(job)
}

#[test]
fn late_sender() {
    let mut job = Job::new(2);
    job.rank(0).call(Recv, 100..520).peer(1);
    job.rank(1).call(Send, 500..510).peer(0).bytes(8);
    assert_eq!(waits_in(job), [(0, LateSender, 100, 500, 1)]);
}

#[test]
fn several_requests_wait_only_for_the_latest_sender() {
    let mut job = Job::new(3);
    job.rank(0).call(Irecv, 10..20).peer(1).handle(1);
    job.rank(0).call(Irecv, 20..30).peer(2).handle(2);
    job.rank(0).call(Waitall, 100..800).on(1).on(2);
    job.rank(1).call(Send, 700..710).peer(0);
    job.rank(2).call(Send, 400..410).peer(0);
    assert_eq!(waits_in(job), [(0, LateSender, 100, 700, 1)]);
}

#[test]
fn a_probe_waits_in_place_of_its_receive() {
    for (probe, receive) in [(Probe, Recv), (Mprobe, Mrecv)] {
        let mut job = Job::new(2);
        if probe == Mprobe {
            job.rank(0).call(probe, 100..520).peer(1).handle(9);
            job.rank(0).call(receive, 530..540).on(9);
        } else {
            job.rank(0).call(probe, 100..520).peer(1);
            job.rank(0).call(receive, 530..540).peer(1);
        }
        job.rank(1).call(Send, 500..510).peer(0);
        assert_eq!(waits_in(job), [(0, LateSender, 100, 500, 1)]);
    }
}

#[test]
fn wrong_order_is_a_part_of_late_sender() {
    let mut job = Job::new(3);
    job.rank(0).call(Recv, 100..520).peer(1);
    job.rank(0).call(Recv, 530..540).peer(2);
    job.rank(0).call(Recv, 600..720).peer(1);
    job.rank(1).call(Send, 500..510).peer(0);
    job.rank(1).call(Send, 700..710).peer(0);
    job.rank(2).call(Send, 50..60).peer(0);
    let summary = summarise(&load(job.finish(END)));
    assert_eq!((summary.waits[0].time_s, summary.waits[0].wrong_order_s), (500e-9, Some(400e-9)));
}

#[test]
fn late_receiver_only_if_posted_before_the_send_returns() {
    let mut job = Job::new(2);
    job.rank(0).call(Send, 100..520).peer(1);
    job.rank(0).call(Send, 600..610).peer(1);
    job.rank(1).call(Recv, 500..530).peer(0);
    job.rank(1).call(Recv, 900..910).peer(0);
    assert_eq!(waits_in(job), [(0, LateReceiver, 100, 500, 1)]);
}

#[test]
fn late_receiver_leaves_out_what_late_sender_covers() {
    let mut job = Job::new(3);
    job.rank(0).call(Sendrecv, 100..800).peer(1).from(2, 0, 0);
    job.rank(1).call(Recv, 700..810).peer(0);
    job.rank(2).call(Send, 400..410).peer(0);
    assert_eq!(waits_in(job), [(0, LateSender, 100, 400, 2), (0, LateReceiver, 400, 700, 1)]);
}

#[test]
fn no_progress_lasts_while_the_partner_computes() {
    let mut job = Job::new(2);
    job.rank(0).call(Isend, 100..200).peer(1).bytes(1 << 20).handle(1);
    job.rank(0).call(Wait, 200_000..210_000).on(1);
    job.rank(1).call(Recv, 1000..210_000).peer(0);
    assert_eq!(waits_in(job), [(1, NoProgress, 1000, 200_000, 0)]);
}

#[test]
fn a_spin_waits_and_polls_spread_through_work_do_not() {
    for (period, expected) in [(100, vec![(0, LateSender, 2600, 500_000, 1)]), (5000, vec![])] {
        let mut job = Job::new(2);
        job.rank(0).call(Irecv, 10..20).peer(1).handle(1);
        job.rank(0).poll(Test, 1000..501_000, period, 50);
        job.rank(0).call(Test, 501_000..501_100).on(1);
        job.rank(1).call(Send, 500_000..500_100).peer(0);
        let run = load(job.finish(END));
        assert_eq!(waits(&run), expected);
        let tests = summarise(&run).functions.into_iter().find(|row| row.name == Test).unwrap();
        assert_eq!(tests.usage.calls, 500_000 / period as u64 + 1);
    }
}

#[test]
fn a_spin_goes_on_after_an_interrupt() {
    let mut job = Job::new(2);
    job.rank(0).call(Irecv, 10..20).peer(1).handle(1);
    job.rank(0).poll(Test, 1000..201_000, 100, 50);
    job.rank(0).poll(Test, 221_000..501_000, 100, 50);
    job.rank(0).call(Test, 501_000..501_100).on(1);
    job.rank(1).call(Send, 500_000..500_100).peer(0);
    let run = load(job.finish(END));
    assert_eq!(waits(&run), [(0, LateSender, 2600, 200_950, 1), (0, LateSender, 222_600, 500_000, 1)]);
    let window = rankscope_analysis::Window::whole(&run);
    assert_eq!(
        rankscope_analysis::replay::Replayer::new(&run, &window).predict(&Default::default()).replay_error_s,
        0.0
    );
}

#[test]
fn barrier_and_n_by_n_wait_for_the_last() {
    for (function, pattern) in
        [(Barrier, WaitAtBarrier), (Allreduce, WaitAtNxn), (Alltoall, WaitAtNxn), (Comm_dup, WaitAtCreate)]
    {
        assert_eq!(
            collective(function, CommRank::NONE.0, |_| function != Barrier),
            [(0, pattern, 100, 300, 1), (2, pattern, 200, 300, 1)]
        );
    }
}

#[test]
fn late_broadcast() {
    assert_eq!(
        collective(Bcast, 1, |rank| rank != 1),
        [(0, LateBroadcast, 100, 300, 1), (2, LateBroadcast, 200, 300, 1)]
    );
}

#[test]
fn a_root_is_held_by_a_late_member() {
    assert_eq!(collective(Bcast, 0, |rank| rank != 0), [(0, HeldByLateMember, 100, 300, 1)]);
}

#[test]
fn early_reduce_lasts_until_the_last_contributor() {
    assert_eq!(
        collective(Reduce, 0, |rank| rank == 0),
        [(0, EarlyReduce, 100, 300, 1), (2, HeldByLateMember, 200, 300, 1)]
    );
}

#[test]
fn early_scan_waits_only_for_lower_ranks() {
    assert_eq!(collective(Scan, CommRank::NONE.0, |_| true), [(2, EarlyScan, 200, 300, 1)]);
}

#[test]
fn a_sparse_exchange_waits_only_for_its_sources() {
    let mut job = Job::new(3);
    job.rank(0).call(Alltoallv, 100..250).from(1, 0, 8);
    job.rank(1).call(Alltoallv, 200..210);
    job.rank(2).call(Alltoallv, 900..910);
    let run = load(job.finish(END));
    assert_eq!(waits(&run), [(0, WaitAtNxn, 100, 200, 1)]);
    assert_eq!(run.clock.violations_before_repair, 0);
}

#[test]
fn a_neighbourhood_waits_only_for_neighbours() {
    let mut job = Job::new(3);
    job.rank(0).call(Neighbor_alltoall, 100..400).from(1, 0, 8);
    job.rank(1).call(Neighbor_alltoall, 200..400).from(0, 0, 8).from(2, 0, 8);
    job.rank(2).call(Neighbor_alltoall, 300..400).from(1, 0, 8);
    assert_eq!(waits_in(job), [(0, WaitAtNxn, 100, 200, 1), (1, WaitAtNxn, 200, 300, 2)]);
}

#[test]
fn a_non_blocking_collective_waits_in_its_completing_call() {
    let mut job = Job::new(2);
    job.rank(0).call(Iallreduce, 10..20).from(CommRank::ANY, 0, 8).handle(1);
    job.rank(0).call(Wait, 100..600).on(1);
    job.rank(1).call(Iallreduce, 500..510).from(CommRank::ANY, 0, 8).handle(1);
    job.rank(1).call(Wait, 550..600).on(1);
    assert_eq!(waits_in(job), [(0, WaitAtNxn, 100, 500, 1)]);
}

#[test]
fn persistent_collectives_match_by_the_order_in_which_they_were_made() {
    let mut job = Job::new(2);
    for rank in 0..2 {
        job.rank(rank).call(Barrier_init, 10..20).handle(1);
        job.rank(rank).call(Allreduce_init, 20..30).from(CommRank::ANY, 0, 8).handle(2);
    }
    job.rank(0).call(Startall, 40..50).on(1).on(2);
    job.rank(0).call(Wait, 100..350).on(2);
    job.rank(0).call(Wait, 400..600).on(1);
    job.rank(1).call(Start, 300..310).on(2);
    job.rank(1).call(Start, 500..510).on(1);
    job.rank(1).call(Waitall, 550..600).on(1).on(2);
    assert_eq!(waits_in(job), [(0, WaitAtNxn, 100, 300, 1), (0, WaitAtBarrier, 400, 500, 1)]);
}

#[test]
fn windows_and_files_wait_for_the_last_member() {
    for (kind, function, pattern) in [
        (CommunicatorKind::Window, Win_fence, WaitAtFence),
        (CommunicatorKind::Window, Win_free, WaitAtFree),
        (CommunicatorKind::File, File_write_all, WaitAtIo),
    ] {
        let mut job = Job::new(2);
        let comm = job.comm(kind, &[0, 1], &[]);
        job.rank(0).call(function, 100..600).comm(comm);
        job.rank(1).call(function, 500..600).comm(comm);
        assert_eq!(waits_in(job), [(0, pattern, 100, 500, 1)]);
    }
}

#[test]
fn late_post_and_early_wait() {
    let mut job = Job::new(2);
    let window = job.comm(CommunicatorKind::Window, &[0, 1], &[]);
    job.rank(0).call(Win_start, 100..320).from(1, 0, 0).comm(window);
    job.rank(0).call(Win_complete, 700..710).comm(window);
    job.rank(1).call(Win_post, 300..310).from(0, 0, 0).comm(window);
    job.rank(1).call(Win_wait, 400..720).comm(window);
    assert_eq!(waits_in(job), [(0, LatePost, 100, 300, 1), (1, EarlyWait, 400, 700, 0)]);
}

#[test]
fn only_conflicting_locks_contend() {
    for (tag, expected) in [(Arguments::EXCLUSIVE, vec![(1, LockContention, 200, 500, 0)]), (0, vec![])] {
        let mut job = Job::new(3);
        let window = job.comm(CommunicatorKind::Window, &[0, 1, 2], &[]);
        job.rank(0).call(Win_lock, 100..110).comm(window).peer(2).tag(tag);
        job.rank(0).call(Win_unlock, 500..510).comm(window).peer(2);
        job.rank(1).call(Win_lock, 200..520).comm(window).peer(2);
        job.rank(1).call(Win_unlock, 600..610).comm(window).peer(2);
        assert_eq!(waits_in(job), expected);
    }
}

#[test]
fn an_exclusive_holder_keeps_every_reader_waiting_even_if_it_returns_last() {
    let mut job = Job::new(3);
    let window = job.comm(CommunicatorKind::Window, &[0, 1, 2], &[]);
    job.rank(0).call(Win_lock, 100..110).comm(window).peer(2).tag(Arguments::EXCLUSIVE);
    job.rank(0).call(Win_unlock, 500..900).comm(window).peer(2);
    job.rank(1).call(Win_lock, 200..520).comm(window).peer(2);
    job.rank(1).call(Win_unlock, 600..610).comm(window).peer(2);
    job.rank(2).call(Win_lock_all, 300..530).comm(window);
    job.rank(2).call(Win_unlock_all, 700..710).comm(window);
    assert_eq!(waits_in(job), [(1, LockContention, 200, 500, 0), (2, LockContention, 300, 500, 0)]);
}

#[test]
fn a_barrier_with_another_job_needs_no_rank_of_this_one() {
    let mut job = Job::new(2);
    let bridge = job.comm(CommunicatorKind::Communicator, &[0, 1], &[CommRank::OUTSIDE.0]);
    job.rank(0).call(Barrier, 100..200).comm(bridge);
    job.rank(1).call(Barrier, 500..600).comm(bridge);
    assert_eq!(waits_in(job), []);
}

#[test]
fn wait_at_finalize() {
    let mut job = Job::new(2);
    job.rank(0).call(Finalize, 100..600);
    job.rank(1).call(Finalize, 500..600);
    assert_eq!(waits(&load(job.close())), [(0, WaitAtFinalize, 100, 500, 1)]);
}
