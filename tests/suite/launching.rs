//! The ways to start a traced job, and where its trace and report go.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use rankscope_tests::{Mpi, RING, Sandbox, Wrap, mpich, mpis, open_mpi, trace_analyze};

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
fn run_moves_on_from_a_folder_that_holds_a_trace() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let program = sandbox.compile(&mpi, RING);
        let run = |laps: &str| sandbox.trace_only(mpi.launch(2, &program).arg(laps)).expect_success();
        assert!(!run("10").stderr.contains("already"));
        run("20").expect_message(&["trace already holds a trace", "goes to trace.2"]);
        run("30").expect_message(&["goes to trace.3"]);
        fs::remove_dir_all(sandbox.path("trace.2")).unwrap();
        assert!(!run("40").stderr.contains("trace.3"));
        // A command that records nothing leaves nothing.
        sandbox.trace_only(&Command::new("true")).expect_success();
        assert!(!sandbox.path("trace.4").exists());

        for (folder, laps) in [("trace", 10), ("trace.2", 40), ("trace.3", 30)] {
            let summary = sandbox.summary(folder);
            summary.assert_sound();
            assert_eq!(summary.messages.matched, 2 * laps, "{folder}");
            assert!(summary.job.command.ends_with(&format!(" {laps}")), "{}", summary.job.command);
        }
    }
}

#[test]
fn runs_that_start_together_each_keep_their_own_command() {
    let (Some(mpi), sandbox) = (mpich(), Sandbox::new()) else { return };
    let mut runs = Command::new("sh");
    runs.args(["-c", "for laps in 1 2 3; do \"$@\" $laps & done; wait", "sh"]).arg(trace_analyze());
    runs.args(["run", "--no-report", "-o", "trace", "--"]).wrap(&mpi.launch(1, sandbox.compile(&mpi, RING)));
    sandbox.run(&runs).expect_success();
    let laps = ["trace", "trace.2", "trace.3"].map(|trace| {
        let summary = sandbox.summary(trace);
        assert!(summary.job.command.ends_with(&format!(" {}", summary.messages.matched)), "{}", summary.job.command);
        summary.messages.matched
    });
    assert_eq!(BTreeSet::from(laps), [1, 2, 3].into());
}

/// A rank alone, which no launcher has started, so that only `variables` speak of its job.
#[test]
fn a_run_on_each_rank_makes_one_trace() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let mut job = mpi.launch(2, trace_analyze());
        job.args(["run", "--no-report", "-o", Sandbox::TRACE, "--"]).arg(sandbox.compile(&mpi, RING)).arg("10");
        sandbox.run(&job).expect_success();
        assert_eq!(sandbox.summary(Sandbox::TRACE).messages.matched, 20);
    }
}

#[test]
fn a_later_job_step_leaves_another_runs_folder_alone() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    let mut steps = Command::new("sh");
    steps.args(["-c", r#""$@" && mkdir trace.2 && echo other > trace.2/command && "$@""#, "sh"]);
    sandbox
        .trace_only(steps.wrap(mpi.launch(1, sandbox.compile(&mpi, RING)).arg("10")))
        .expect_message(&["trace:  trace.3"]);
    assert!(!sandbox.path("trace.2/job").exists());
}

#[test]
fn a_restart_and_intels_launcher_tell_jobs_apart() {
    let (Some(mpi), sandbox) = (mpich(), Sandbox::new()) else { return };
    let program = sandbox.compile(&mpi, RING);
    let id = |variables: &[&[(&str, &str)]]| {
        sandbox.record(Command::new(&program).arg("1").envs(variables.concat())).summary.job.id
    };
    let step = [("SLURM_JOB_ID", "7"), ("SLURM_STEP_ID", "0")];
    let restart = [("SLURM_RESTART_COUNT", "1")];
    let [pmix_step, next_pmix_step, mpirun] =
        ["slurm.pmix.7.0", "slurm.pmix.7.1", "prterun-login-1@1"].map(|name| [("PMIX_NAMESPACE", name)]);
    assert_ne!(id(&[&step]), id(&[&step, &restart]));
    assert_ne!(id(&[&step, &pmix_step]), id(&[&step, &pmix_step, &restart]));
    // Ranks that `mpirun` starts through ssh hear of no restart.
    assert_eq!(id(&[&mpirun]), id(&[&mpirun, &step, &restart]));
    let [intel, other_intel] = ["a1", "b2"].map(|uuid| [("I_MPI_HYDRA_UUID", uuid)]);
    assert_eq!(id(&[&intel, &pmix_step]), id(&[&intel, &next_pmix_step]));
    assert_ne!(id(&[&intel, &pmix_step]), id(&[&other_intel, &pmix_step]));
}

#[test]
fn a_sanitized_program_with_options_of_its_own_runs() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        // As an MPI's leaks lead many programs to do. It hides the library's function of that name.
        let own_options = r#"const char *__asan_default_options(void) { return "detect_leaks=0"; }"#;
        fs::write(sandbox.path("options.c"), own_options).unwrap();
        let program = sandbox.compile_with(&mpi, RING, &["-fsanitize=address", "options.c"]);
        assert_eq!(sandbox.record(mpi.launch(2, program).arg("10")).summary.messages.matched, 20);
    }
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
