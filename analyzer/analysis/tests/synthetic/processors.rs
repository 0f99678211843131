//! A slower processor excuses computing, and nothing else.

use rankscope_analysis::Summary;
use rankscope_format::Function::Barrier;
use rankscope_format::record::Frame;
use rankscope_format::record::samples::ThreadState;
use rankscope_format::synthetic::Job;

use crate::{load, summarise};

const MS: u64 = 1_000_000;
const STEPS: u64 = 10;

/// In each step rank 0 spends 20 ms in `leaf`, and rank 1, whose processor takes twice as long, spends `late_ms`.
fn on_a_slower_processor(leaf: &str, state: ThreadState, late_ms: u64) -> Summary {
    let mut job = Job::new(2);
    let frame = |function: &str| Frame::Named { function: function.into(), file: "a.c".into(), line: 1 };
    for step in 0..STEPS {
        let (start, end) = (1 + step * (late_ms * MS + 100), 1 + (step + 1) * (late_ms * MS + 100));
        for (number, ms, probe) in [(0, 20, 1000), (1, late_ms, 2000)] {
            let rank = job.rank(number).on_path(vec![frame(leaf), frame("main")]);
            (0..ms).for_each(|passed| rank.sample(state, start + passed * MS + MS / 2, MS));
            rank.probe_speed(start + ms * MS, probe);
            rank.at("main", "a.c", 2).call(Barrier, start + ms * MS..end);
        }
    }
    summarise(&load(job.finish(2 + STEPS * (late_ms * MS + 100))))
}

fn excused_ms_a_step(summary: &Summary) -> f64 {
    (summary.causes.slower_processors.ns() / (STEPS * MS) as f64).round()
}

#[test]
fn equal_work_is_no_finding() {
    let summary = on_a_slower_processor("relax", ThreadState::Computing, 40);
    assert_eq!((excused_ms_a_step(&summary), summary.findings.len()), (20.0, 0));
}

#[test]
fn work_beyond_the_slowness_is_blamed() {
    let summary = on_a_slower_processor("relax", ThreadState::Computing, 120);
    assert_eq!(excused_ms_a_step(&summary), 20.0);
    assert_eq!(summary.findings[0].cause.ranks, [rankscope_model::WorldRank(1)]);
}

#[test]
fn time_that_no_processor_shortens_is_not_excused() {
    use ThreadState::*;
    for (leaf, state) in [("pause", Sleep), ("save", Io), ("take", Lock), ("clock_gettime", Computing)] {
        assert_eq!(excused_ms_a_step(&on_a_slower_processor(leaf, state, 40)), 0.0, "{leaf}");
    }
}
