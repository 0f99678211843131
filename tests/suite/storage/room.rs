//! The trace shares a disk of 16 MB with the job's results, which the program checks to have fitted.

use std::fs;

use rankscope_format::index::Index;
use rankscope_tests::counting::assert_every_call_counted;
use rankscope_tests::{Recording, Sandbox, Summary, mpis, traced};

use super::STEADY;

#[track_caller]
fn assert_totals_with(scenario: &str, reason: &str) {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let job =
            traced(&["--no-report", "-o", "disk/trace"], mpi.launch(1, sandbox.compile(&mpi, STEADY)).arg(scenario));
        let Some(job) = sandbox.run_with_disk("size=16000000", &job) else { return };
        let recording = Recording { job: job.expect_success(), summary: sandbox.summary("kept/trace") };
        assert_every_call_counted(&recording);
        assert_eq!(recording.summary.trace_warnings(), ["no_room"]);
        assert!(recording.summary.warning("no_room").unwrap().contains(reason));
        assert_index_is_current(fs::read(sandbox.path("kept/trace/rank-0.trace")).unwrap());
        // Findings speak only of the time with events.
        let Summary { findings, time, .. } = &recording.summary;
        assert!(findings.iter().all(|finding| finding.cost_s <= time.communicating_s + time.tracer_s), "{findings:?}");
    }
}

/// Giving room back cuts the file and writes it anew.
#[track_caller]
fn assert_index_is_current(mut file: Vec<u8>) {
    let stored = Index::stored(&file).unwrap().expect("a closed file has an index");
    // Without its last byte, the file does not say where its index is.
    file.pop();
    assert_eq!(Index::stored(&file).unwrap(), None);
    assert_eq!(stored, Index::read(&file).unwrap());
}

#[test]
fn the_trace_leaves_three_quarters_of_the_free_space() {
    assert_totals_with("writes_results_last", "a quarter of the free space");
}

#[test]
fn events_end_when_free_space_runs_low() {
    assert_totals_with("leaves_little_room", "ran low");
}

#[test]
fn a_full_disk_gets_room_back() {
    assert_totals_with("fills_the_disk", "room was given back");
}
