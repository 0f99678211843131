//! Small programs, each run with its fault and with its fix.

use std::process::Command;

use rankscope_machine::workspace;
use rankscope_tests::{Mpi, Sandbox, Summary, debian_mpi4py, mpich, mpis, open_mpi};

const SOURCE: &str = "tests/programs/verdicts/causes.c";

/// Lateness that other processes cause is rightly no finding, so such a run is repeated.
fn record(sandbox: &Sandbox, job: &Command) -> Summary {
    let record = || sandbox.record(job).summary;
    (0..3).map(|_| record()).find(|summary| summary.warning("outside_load").is_none()).unwrap_or_else(record)
}

#[track_caller]
fn assert_first(summary: &Summary, kind: &str, function: &str, ranks: &[u32]) {
    let finding = summary.findings.first().expect("there is a finding");
    let found = (finding.kind.as_str(), finding.cause.place.function.as_deref(), &finding.cause.ranks[..]);
    assert_eq!(found, (kind, Some(function), ranks), "{:#?}", summary.findings);
}

#[track_caller]
fn check_job(sandbox: &Sandbox, mut job: Command, kind: &str, function: &str, ranks: &[u32]) {
    assert_first(&record(sandbox, &job), kind, function, ranks);
    let fixed = record(sandbox, job.arg("fixed"));
    assert!(fixed.findings.iter().all(|finding| finding.kind != kind), "{:#?}", fixed.findings);
}

#[track_caller]
fn check(mpi: &Mpi, scenario: &str, kind: &str, function: &str, ranks: &[u32]) {
    let sandbox = Sandbox::alone();
    let mut job = mpi.launch(2, sandbox.compile_with(mpi, SOURCE, &["-fopenmp"]));
    job.arg(scenario);
    check_job(&sandbox, job, kind, function, ranks);
}

#[test]
fn a_passive_target_that_makes_no_progress_is_blamed_and_not_its_origin() {
    mpich().inspect(|mpi| check(mpi, "absent_target", "no_progress", "compute", &[0]));
}

#[test]
fn a_datatype_with_gaps() {
    mpis().iter().for_each(|mpi| check(mpi, "column", "scattered_data", "column", &[0, 1]));
}

#[test]
fn messages_received_out_of_order() {
    mpis().iter().for_each(|mpi| check(mpi, "backwards", "long_queues", "backwards", &[1]));
}

#[test]
fn a_sleep_on_all_ranks() {
    open_mpi().inspect(|mpi| check(mpi, "back_off", "sleeping", "back_off", &[0, 1]));
}

#[test]
fn pickled_collectives() {
    let Some((mpi, python)) = open_mpi().zip(debian_mpi4py()) else { return };
    let mut job = mpi.launch(2, python);
    job.arg(workspace::root().join("tests/programs/verdicts/pickles.py"));
    check_job(&Sandbox::alone(), job, "pickling", "total", &[0, 1]);
}

#[test]
fn threads_bound_to_one_core() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::alone();
    let program = sandbox.compile_with(&mpi, SOURCE, &["-fopenmp"]);
    let summary = record(&sandbox, mpi.launch(1, "taskset").args(["-c", "0"]).arg(program).arg("two_threads"));
    assert_first(&summary, "bound_threads", "compute", &[0]);
}
