//! What cannot be read is refused with its cause and a remedy; what can be read in part is read.
//! The sandbox fails any test in which the command panics.

use std::fs;
use std::process::Command;

use rankscope_tests::{RING, Sandbox, mpich, open_mpi};

const RANK_0: &str = "trace/rank-0.trace";
const RANK_1: &str = "trace/rank-1.trace";
const MAGIC: &[u8] = b"RANKSCOP";

/// Both commands that read `trace` must refuse it, saying all of `phrases`.
#[track_caller]
fn assert_refused(sandbox: &Sandbox, trace: &str, phrases: &[&str]) {
    for arguments in [&["summary", trace, "--json"][..], &[trace]] {
        let outcome = sandbox.analyze(arguments).expect_code(2);
        assert_eq!(outcome.expect_message(&[trace]).expect_message(phrases).stdout, "");
    }
    assert!(!sandbox.path("report.html").exists());
}

/// A trace folder whose only file holds `bytes`.
fn trace_of_bytes(bytes: &[u8]) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path(Sandbox::TRACE)).unwrap();
    fs::write(sandbox.path(RANK_0), bytes).unwrap();
    sandbox
}

/// A real trace of two ranks that pass a message around `laps` times.
fn recorded_ring(laps: u32) -> Option<Sandbox> {
    let mpi = open_mpi()?;
    let sandbox = Sandbox::new();
    sandbox.record(mpi.launch(2, sandbox.compile(&mpi, RING)).arg(laps.to_string()));
    Some(sandbox)
}

#[test]
fn a_missing_trace() {
    assert_refused(&Sandbox::new(), "nowhere", &["does not exist", "trace-analyze run"]);
}

#[test]
fn an_empty_folder() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("bare")).unwrap();
    assert_refused(&sandbox, "bare", &["not a trace", "trace-analyze run"]);
}

#[test]
fn no_trace_to_report_on() {
    let outcome = Sandbox::new().analyze(&["report.html"]).expect_code(2);
    outcome.expect_message(&["no trace", "trace-analyze run"]);
}

#[test]
fn an_empty_file() {
    assert_refused(&trace_of_bytes(b""), Sandbox::TRACE, &["empty", "record the job again"]);
}

#[test]
fn a_foreign_file() {
    let sandbox = trace_of_bytes(b"step,energy\n0,-6.77\n50,-4.81\n");
    assert_refused(&sandbox, Sandbox::TRACE, &["not a Rankscope trace", "trace-analyze run"]);
    fs::rename(sandbox.path(RANK_0), sandbox.path("energy.csv")).unwrap();
    assert_refused(&sandbox, "energy.csv", &["not a trace folder", "give the folder"]);
}

#[test]
fn a_newer_format() {
    let sandbox = trace_of_bytes(&[MAGIC, &999_u32.to_le_bytes(), &[0; 64]].concat());
    assert_refused(&sandbox, Sandbox::TRACE, &["version 999", "upgrade"]);
}

#[test]
fn a_file_cut_off_within_its_header() {
    let sandbox = trace_of_bytes(&[MAGIC, &1_u32.to_le_bytes(), &[1]].concat());
    assert_refused(&sandbox, Sandbox::TRACE, &["truncated", "again"]);
}

#[test]
fn a_cut_off_tail_leaves_the_rest_readable() {
    let Some(sandbox) = recorded_ring(100) else { return };
    let whole = fs::read(sandbox.path(RANK_1)).unwrap();
    fs::write(sandbox.path(RANK_1), &whole[..whole.len() - 5]).unwrap();

    let summary = sandbox.summary(Sandbox::TRACE);
    assert!(!summary.complete && !summary.warnings.is_empty());
    assert!((100..=200).contains(&summary.calls()["MPI_Sendrecv_replace"]));
    sandbox.analyze(&[Sandbox::TRACE]).expect_success();
    sandbox.assert_report("report.html");
}

#[test]
fn a_missing_rank_leaves_the_others_readable() {
    let Some(sandbox) = recorded_ring(100) else { return };
    fs::remove_file(sandbox.path(RANK_0)).unwrap();

    let summary = sandbox.summary(Sandbox::TRACE);
    assert!(!summary.complete && !summary.warnings.is_empty());
    assert_eq!((summary.ranks, summary.calls()["MPI_Sendrecv_replace"]), (2, 100));
}

#[test]
fn a_cut_or_a_flipped_bit_anywhere_is_noticed() {
    let Some(sandbox) = recorded_ring(100) else { return };
    let whole = fs::read(sandbox.path(RANK_1)).unwrap();
    for offset in (0..whole.len()).step_by(whole.len() / 40) {
        let mut flipped = whole.clone();
        flipped[offset] ^= 0x10;
        for (damage, bytes) in [("cut", &whole[..offset]), ("flipped bit", &flipped)] {
            fs::write(sandbox.path(RANK_1), bytes).unwrap();
            let summary = sandbox.summary(Sandbox::TRACE);
            assert!(!summary.complete, "a {damage} at byte {offset} went unnoticed");
        }
    }
}

#[test]
fn a_job_that_never_starts_mpi_is_explained() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    let outcome = sandbox.trace(&[], &mpi.launch(2, "true")).expect_success();
    outcome.expect_message(&["nothing", "MPI_Init"]);
    assert!(!sandbox.path("report.html").exists());
}

#[test]
fn a_statically_linked_mpi_is_explained() {
    let Some(mpi) = mpich() else { return };
    let sandbox = Sandbox::new();
    let program = sandbox.compile_with(&mpi, RING, &["-static-mpi"]);
    let outcome = sandbox.trace(&[], mpi.launch(2, program).arg("10")).expect_success();
    assert!(outcome.expect_message(&["nothing", "static"]).stdout.contains("called MPI_Finalize"));
}

#[test]
fn a_launcher_that_does_not_exist() {
    let outcome = Sandbox::new().trace(&[], &Command::new("no-such-mpirun"));
    assert_ne!(outcome.expect_message(&["no-such-mpirun", "PATH"]).code, 0);
}
