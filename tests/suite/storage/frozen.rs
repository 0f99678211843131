//! The job must get all its work done between the moments at which the test freezes the storage and thaws it.

use rankscope_tests::counting::{assert_every_call_counted, calls_made};
use rankscope_tests::{Bindfs, Mpi, RING, Recording, Sandbox, await_that, mpis, open_mpi, traced};

use super::STEADY;

const TRACE: &str = "scratch/trace";

fn run_frozen(mpi: &Mpi, ranks: usize, scenario: &str, after_thaw: impl FnOnce(&Sandbox)) -> Option<Recording> {
    let sandbox = Sandbox::new();
    let storage = Bindfs::mount(&sandbox, "scratch", &[])?;
    let mut job = mpi.launch(ranks, sandbox.compile(mpi, STEADY));
    job.arg(scenario).env("OMPI_MCA_odls_base_sigkill_timeout", "0");
    let job = sandbox.run_beside(&traced(&["--no-report", "-o", TRACE], &job), || {
        sandbox.await_file("started");
        storage.freeze();
        sandbox.announce("frozen");
        sandbox.await_file("worked");
        storage.thaw();
        after_thaw(&sandbox);
    });
    Some(Recording { job, summary: sandbox.summary(TRACE) })
}

#[test]
fn the_job_works_on_and_no_call_is_lost() {
    for mpi in mpis() {
        let Some(recording) = run_frozen(&mpi, 2, "finalizes", |_| {}) else { return };
        recording.summary.assert_sound();
        assert_every_call_counted(&recording);
        assert_eq!((recording.job.code, recording.job.stderr.contains("rankscope:")), (0, false));
    }
}

#[test]
fn past_the_memory_for_waiting_calls_totals_stay_exact() {
    let Some(recording) = open_mpi().and_then(|mpi| run_frozen(&mpi, 1, "floods", |_| {})) else { return };
    assert_every_call_counted(&recording);
    assert_eq!(recording.summary.trace_warnings(), ["slow_storage"]);
    recording.job.expect_success().expect_message(&["keeps only totals", "cannot keep up"]);
}

#[test]
fn exit_and_abort_wait_for_the_last_calls() {
    for mpi in mpis() {
        for scenario in ["exits", "aborts"] {
            let Some(Recording { job, summary }) = run_frozen(&mpi, 1, scenario, |_| {}) else { return };
            assert_eq!(summary.calls(), calls_made(&job));
            assert_eq!((job.code, summary.trace_warnings()), (3, vec!["unfinished"]));
        }
    }
}

#[test]
fn a_running_job_reaches_the_storage_and_a_kill_is_said_to_risk_the_end() {
    let await_last_call = |sandbox: &Sandbox| {
        await_that("the second barrier", || sandbox.summary(TRACE).calls().get("MPI_Barrier") == Some(&2));
        sandbox.announce("written");
    };
    let Some(mpi) = open_mpi() else { return };
    let Some(Recording { job, summary }) = run_frozen(&mpi, 1, "is_killed", await_last_call) else { return };
    assert_eq!(summary.calls(), calls_made(&job));
    assert_eq!(summary.trace_warnings(), ["unfinished", "unwritten_end"]);
}

#[test]
fn storage_that_refuses_shared_mappings() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let Some(_storage) = Bindfs::mount(&sandbox, "scratch", &["-o", "direct_io"]) else { return };
        let job = sandbox.trace(&["--no-report", "-o", TRACE], mpi.launch(2, sandbox.compile(&mpi, RING)).arg("10"));
        let recording = Recording { job: job.expect_success(), summary: sandbox.summary(TRACE) };
        recording.summary.assert_sound();
        assert_every_call_counted(&recording);
    }
}
