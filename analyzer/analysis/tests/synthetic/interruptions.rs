//! What interrupts a program or its recording: pauses, suspensions, kills and the tracer's own work.

use rankscope_analysis::Summary;
use rankscope_analysis::findings::Evidence;
use rankscope_format::Function::*;
use rankscope_format::Ticks;
use rankscope_format::record::{Notice, Record};
use rankscope_format::synthetic::Job;
use rankscope_graph::Run;
use rankscope_model::Anomaly;

use crate::{load, summarise, waits, warnings};

const MS: u64 = 1_000_000;

/// Ten steps of 10 ms, in each of which rank 1 comes 2 ms late to a barrier. `at` gives each step's start.
fn steps(job: &mut Job, rank: u32, steps: impl Iterator<Item = u64>, at: impl Fn(u64) -> u64) {
    for step in steps {
        let entered = at(step) + (7 + 2 * u64::from(rank)) * MS;
        job.rank(rank).call(Barrier, entered..at(step) + 10 * MS);
    }
}

fn killed_after_resuming_at(first_steps: [u64; 2]) -> Run {
    let mut job = Job::new(2);
    for (rank, first) in (0..).zip(first_steps) {
        job.rank(rank).pause(false, 2);
        job.rank(rank).pause(true, first * 10 * MS + 1);
        steps(&mut job, rank, first..10, |step| step * 10 * MS);
    }
    load(job.kill())
}

#[test]
fn a_killed_job_is_matched_after_a_pause_unless_its_ranks_resumed_a_step_apart() {
    let lengths =
        |run| waits(&run).into_iter().map(|(rank, _, from, until, _)| (rank, until - from)).collect::<Vec<_>>();
    assert_eq!(lengths(killed_after_resuming_at([3, 3])), [(0, 2 * MS); 7]);
    for first_steps in [[3, 4], [4, 3]] {
        let run = killed_after_resuming_at(first_steps);
        assert!(warnings(&summarise(&run)).contains(&Anomaly::UnmatchedCollectives));
        assert_eq!(lengths(run), []);
    }
}

/// The fifth step lasts 5 s longer, from a moment at which rank 0 is in the barrier and rank 1 is not.
fn with_suspension_of(ranks: &[u32]) -> Summary {
    const STOPPED: std::ops::Range<u64> = 48 * MS..5048 * MS;
    let mut job = Job::new(2);
    for rank in 0..2 {
        steps(&mut job, rank, 0..4, |step| step * 10 * MS);
        job.rank(rank).call(Barrier, [47 * MS, 5049 * MS][rank as usize]..5050 * MS);
        steps(&mut job, rank, 5..10, |step| (5000 + step * 10) * MS);
    }
    for &rank in ranks {
        job.rank(rank)
            .record(&Record::Notice(Notice::Suspended { from: Ticks(STOPPED.start), until: Ticks(STOPPED.end) }));
    }
    summarise(&load(job.finish(5100 * MS)))
}

#[test]
fn a_suspension_of_some_ranks_or_all_is_in_no_calls_time() {
    for (ranks, warning, suspended_s) in [(&[0, 1][..], Anomaly::Suspended, 5.0), (&[1], Anomaly::RanksSuspended, 0.0)]
    {
        let summary = with_suspension_of(ranks);
        assert_eq!((warnings(&summary), summary.suspended_s), (vec![warning], suspended_s));
        let time = &summary.time;
        let in_ms = [time.computing_s, time.waiting_s, time.communicating_s].map(|seconds| (seconds * 1e3).round());
        assert_eq!(in_ms, [160.0, 20.0, 20.0]);
        assert!(summary.findings.iter().all(|finding| finding.cost_s < 0.021));
    }
}

#[test]
fn the_tracers_time_is_shown_apart_with_a_warning_from_five_percent() {
    for (pause_ms, is_warned) in [(4, false), (6, true)] {
        let mut job = Job::new(1);
        for step in 0..10 {
            job.rank(0).call(Barrier, (100 * step + 1) * MS..(100 * step + 2) * MS);
            job.rank(0).tracer_work((100 * step + 2) * MS..(100 * step + 2 + pause_ms) * MS);
        }
        let summary = summarise(&load(job.finish(1000 * MS)));
        let in_ms = [summary.time.tracer_s, summary.time.computing_s].map(|seconds| (seconds * 1e3).round() as u64);
        assert_eq!(in_ms, [10 * pause_ms, 990 - 10 * pause_ms]);
        assert_eq!(warnings(&summary).contains(&Anomaly::TracerOverhead), is_warned);
        assert!(summary.findings.is_empty());
    }
}

#[test]
fn missed_samples_and_sums_that_stop_at_their_limit_are_told() {
    let mut job = Job::new(2);
    job.rank(1).record(&Record::Notice(Notice::ThreadUnsampled("Operation not permitted".into())));
    job.rank(0).call(Send, 10..20).peer(1).bytes(u64::MAX);
    job.rank(1).call(Recv, 10..20).peer(0);
    let run = load(job.finish(100));
    let summary = summarise(&run);
    assert_eq!(warnings(&summary), [Anomaly::MissedSamples, Anomaly::Saturated]);
    let warning = crate::first_warning(&run, &summary);
    assert!(warning.contains("rank 1") && warning.contains("not permitted"));
}

#[test]
fn a_call_that_a_kill_cuts_short_does_not_lower_the_size_of_the_others() {
    let mut job = Job::new(2);
    for step in 1..=5000 {
        job.rank(0).call(Send, 1000 * step..1000 * step + 990).peer(1).bytes(8);
        job.rank(1).call(Recv, 1000 * step..1000 * step + 990).peer(0);
    }
    job.rank(0).enter(Send, 5_001_000, &[]).peer(1);
    let summary = summarise(&load(job.kill()));
    let Evidence::CostlyCalls(costly) = &summary.findings[0].evidence else { panic!("{:?}", summary.findings) };
    assert_eq!((costly.calls, costly.bytes_per_call), (5001, 8));
}

#[test]
fn a_rank_that_went_on_calling_was_not_suspended() {
    let mut job = Job::new(1);
    steps(&mut job, 0, 0..100, |step| step * 10 * MS);
    job.rank(0).record(&Record::Notice(Notice::Suspended { from: Ticks(100 * MS), until: Ticks(900 * MS) }));
    let summary = summarise(&load(job.finish(1000 * MS)));
    assert_eq!((warnings(&summary), summary.suspended_s), (vec![], 0.0));
}
