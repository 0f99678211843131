//! What `check` must not take for an error, and what it must count exactly.

use rankscope_analysis::check::{Check, Kind, Severity};
use rankscope_analysis::status::{JobState, Status};
use rankscope_format::Function::*;
use rankscope_format::live::Life;
use rankscope_format::record::{CommunicatorKind, Notice, Record};
use rankscope_format::synthetic::Job;
use rankscope_format::{Arguments, CommRank, RankFiles, Ticks};

use crate::load;

/// As our own tracer's, and not an imported one.
fn job(ranks: u32) -> Job {
    let mut job = Job::new(ranks);
    (0..ranks).for_each(|rank| job.rank(rank).record(&Record::Notice(Notice::Started { tick: Ticks(1) })));
    job
}

fn problems(files: Vec<RankFiles>) -> Vec<(Kind, Severity, usize, u64)> {
    let run = load(files);
    Check::of(&run, &Status::of(&run))
        .problems
        .iter()
        .map(|it| (it.kind, it.severity, it.ranks.len(), it.count))
        .collect()
}

fn killed(mut job: Job, ranks: u32) -> Vec<RankFiles> {
    (0..ranks)
        .for_each(|rank| job.rank(rank).live_until(Life { tick: Ticks(5_000_000_000), callers: 1, ..Life::default() }));
    job.kill()
}

fn ring_of_sends(source: impl Fn(u32) -> CommRank) -> Vec<RankFiles> {
    let mut job = job(5);
    for (rank, now) in (0..5).flat_map(|rank| (1..=40).map(move |step| (rank, 100 * step))) {
        job.rank(rank).at("shift", "a.c", 1).call(Send, now..now + 10).peer(((rank + 1) % 5) as i32);
        job.rank(rank).at("shift", "a.c", 2).call(Recv, now + 20..now + 30).peer(source((rank + 4) % 5));
    }
    job.finish(5000)
}

#[test]
fn an_unsafe_ring_comes_once_with_its_count() {
    let named = |rank| CommRank(rank as i32);
    assert_eq!(problems(ring_of_sends(named)), [(Kind::PotentialDeadlock, Severity::Error, 5, 40)]);
    let open = |rank| named(rank).with_wildcards(true, false);
    assert_eq!(problems(ring_of_sends(open)), [(Kind::PotentialDeadlock, Severity::Warning, 5, 40)]);
}

#[test]
fn sends_that_share_a_handle_may_be_waited_for_in_any_order() {
    let mut job = job(2);
    for tag in [1, 2] {
        job.rank(0).call(Isend, 10 * tag..10 * tag + 1).peer(1).tag(tag as i32).handle(9);
    }
    job.rank(0).call(Wait, 30..31).on(9);
    job.rank(1).call(Recv, 30..35).peer(0).tag(2);
    (0..2).for_each(|rank| _ = job.rank(rank).call(Barrier, 40..50));
    job.rank(0).call(Wait, 60..61).on(9);
    job.rank(1).call(Recv, 70..75).peer(0).tag(1);
    assert_eq!(problems(job.finish(100)), []);
}

#[test]
fn a_wildcard_races_only_with_a_send_that_need_not_follow_it() {
    let found = |is_ordered: bool| {
        let mut job = job(3);
        job.rank(1).call(Ssend, 10..20).peer(0);
        job.rank(0).call(Recv, 10..20).peer(CommRank(1).with_wildcards(true, false));
        if is_ordered {
            job.rank(1).call(Ssend, 30..40).peer(2);
            job.rank(0).call(Ssend, 30..60).peer(2).tag(5);
            job.rank(2).call(Recv, 30..40).peer(1);
            job.rank(2).call(Recv, 50..60).peer(0).tag(5);
        }
        job.rank(2).call(Ssend, 70..80).peer(0);
        job.rank(0).call(Recv, 70..80).peer(2);
        problems(job.finish(100))
    };
    assert_eq!(found(false), [(Kind::WildcardRace, Severity::Warning, 2, 1)]);
    assert_eq!(found(true), []);
}

#[test]
fn slow_calls_that_may_be_making_progress_are_no_deadlock() {
    let mut founding = job(3);
    (0..2).for_each(|rank| _ = founding.rank(rank).enter(Comm_create_group, 100, &[]));
    founding.rank(2).enter(Barrier, 100, &[]);
    assert_eq!(problems(killed(founding, 3)), []);

    let mut locking = job(3);
    let window = locking.comm(CommunicatorKind::Window, &[0, 1, 2], &[]);
    for rank in 0..2 {
        locking.rank(rank).call(Win_lock, 10..20).comm(window).peer(2).tag(Arguments::EXCLUSIVE);
        locking.rank(rank).enter(Win_unlock, 100, &[]).comm(window).peer(2);
    }
    locking.rank(2).enter(Barrier, 100, &[]);
    assert_eq!(problems(killed(locking, 3)), []);
}

#[test]
fn a_job_with_one_cut_file_has_finished() {
    let mut files = job(2).finish(100);
    let length = files[1].trace.len();
    files[1].trace.truncate(length - 10);
    assert_eq!(Status::of(&load(files)).state, JobState::Finished);
}
