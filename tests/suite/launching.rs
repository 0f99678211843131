//! The ways to start a traced job, and where its trace and report go.

use std::fs;
use std::process::Command;

use rankscope_tests::{Mpi, RING, Sandbox, mpis, open_mpi};

/// `mpirun -np 2 env LD_PRELOAD=$(trace-analyze lib) SETTINGS PROGRAM`
fn preloaded(sandbox: &Sandbox, mpi: &Mpi, settings: &[&str], source: &str) -> Command {
    let mut job = mpi.launch(2, "env");
    job.arg(format!("LD_PRELOAD={}", sandbox.library())).args(settings);
    job.arg(sandbox.compile(mpi, source));
    job
}

#[test]
fn run_prints_the_verdict_and_writes_the_report() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let program = sandbox.compile(&mpi, "examples/imbalance.c");
        let outcome = sandbox.trace(&[], &mpi.launch(2, program)).expect_success();
        assert!(outcome.stdout.contains("imbalance.c:"), "the verdict names no line");
        assert!(sandbox.assert_report("report.html").contains("global_residual"));
    }
}

#[test]
fn no_report_records_only_and_the_report_can_be_made_later() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    sandbox.record(mpi.launch(2, sandbox.compile(&mpi, RING)).arg("10"));
    assert!(!sandbox.path("report.html").exists());

    sandbox.analyze(&[Sandbox::TRACE, "named.html"]).expect_success();
    sandbox.assert_report("named.html");
    assert!(!sandbox.path("report.html").exists());
    sandbox.analyze(&[Sandbox::TRACE]).expect_success();
    sandbox.assert_report("report.html");
}

#[test]
fn preloading_by_hand_then_reporting_on_the_newest_trace() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        sandbox.run(preloaded(&sandbox, &mpi, &[], RING).arg("10")).expect_success();
        sandbox.run(&preloaded(&sandbox, &mpi, &[], "examples/imbalance.c")).expect_success();
        sandbox.analyze(&["report.html"]).expect_success();

        assert!(sandbox.assert_report("report.html").contains("global_residual"));
        let first = sandbox.summary("rankscope-trace");
        first.assert_sound();
        assert_eq!(first.messages.matched, 20);
    }
}

#[test]
fn run_exits_as_the_job_did() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let program = sandbox.compile(&mpi, RING);
        sandbox.trace(&[], mpi.launch(1, program).args(["10", "7"])).expect_code(7);
        sandbox.assert_report("report.html");
    }
}

#[test]
fn a_killed_job_loses_no_call() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let mut job = mpi.launch(1, sandbox.compile(&mpi, RING));
        job.args(["100000", "kill"]);
        let untraced = sandbox.run(&job);
        assert_ne!(untraced.code, 0);
        sandbox.trace(&["-o", Sandbox::TRACE], &job).expect_code(untraced.code);

        let summary = sandbox.summary(Sandbox::TRACE);
        assert!(!summary.complete);
        assert_eq!(summary.calls()["MPI_Sendrecv_replace"], 100_000);
    }
}

#[test]
fn run_refuses_to_record_over_a_trace() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    let mut job = mpi.launch(2, sandbox.compile(&mpi, RING));
    sandbox.record(job.arg("10"));
    let first_rank = || fs::read(sandbox.path("trace/rank-0.trace")).unwrap();
    let before = first_rank();

    let refusal = sandbox.trace(&["-o", Sandbox::TRACE], &job).expect_code(2);
    assert_eq!(refusal.expect_message(&["already", "-o"]).stdout, "", "the job must not start");
    assert_eq!(first_rank(), before);
}

#[test]
fn the_tracer_moves_on_from_a_folder_that_holds_a_trace() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let runs = [("kept", 10), ("kept.2", 20), ("kept.3", 30)];
        for (_, laps) in runs {
            let mut job = preloaded(&sandbox, &mpi, &["RANKSCOPE_DIR=kept"], RING);
            sandbox.run(job.arg(laps.to_string())).expect_success();
        }
        for (folder, laps) in runs {
            let summary = sandbox.summary(folder);
            summary.assert_sound();
            assert_eq!(summary.messages.matched, 2 * laps, "{folder}");
        }
    }
}

#[test]
fn a_batch_systems_warning_signal_reaches_the_job() {
    // The job waits until `run` catches signal 12, the last that it prepares for.
    let script = "trap 'exit 7' USR1; trap 'exit 8' USR2
        until grep -q 'SigCgt.*[89a-f]..$' /proc/$PPID/status; do sleep 0.01; done; sleep 0.1
        kill -$0 $PPID; while kill -0 $PPID; do sleep 0.01; done";
    for (signal, code) in [("USR1", 7), ("USR2", 8)] {
        Sandbox::new().trace(&[], Command::new("sh").args(["-c", script, signal])).expect_code(code);
    }
}
