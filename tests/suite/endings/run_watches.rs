//! What `run` says and does while its command has not returned.

use std::process::Command;

use rankscope_tests::{Mpi, Sandbox, Wrap, await_that, mpich, mpis, traced};
use serde_json::Value;

const SOURCE: &str = "tests/programs/endings/hangs.c";

/// A script whose `"$@"` is a scenario on three ranks.
fn script(sandbox: &Sandbox, mpi: &Mpi, scenario: &str, text: &str) -> Command {
    let mut job = mpi.launch(3, sandbox.compile(mpi, SOURCE));
    let mut script = Command::new("sh");
    script.args(["-c", text, "sh"]).wrap(job.arg(scenario).env("OMPI_MCA_mpi_yield_when_idle", "1"));
    script
}

#[test]
fn a_deadlock_is_told_and_stopped_even_under_a_script() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let job = script(&sandbox, &mpi, "receive_cycle", r#""$@"; touch went-on"#);
        let outcome = sandbox.trace(&["--stop-on-deadlock", "-o", Sandbox::TRACE], &job);
        assert!(
            outcome.stderr.contains("The job is deadlocked") && outcome.stdout.contains("was deadlocked when it ended")
        );
        assert!(outcome.code != 0 && !sandbox.path("went-on").exists());
        let survivors = Command::new("pgrep").arg("-f").arg(sandbox.path("hangs")).output().unwrap();
        assert!(!survivors.status.success());
        assert_eq!(sandbox.json::<Value>(&["status", Sandbox::TRACE])["state"], "ended");
    }
}

#[test]
fn there_is_a_verdict_although_the_launcher_hangs() {
    let Some(mpi) = mpich() else { return };
    let sandbox = Sandbox::new();
    let job = script(&sandbox, &mpi, "aborted", r#""$@"; until [ -e seen ]; do sleep 0.1; done"#);
    let outcome = sandbox.run_beside(&traced(&["-o", Sandbox::TRACE], &job), || {
        sandbox.announce("go");
        await_that("the report", || sandbox.path("report.html").exists());
        sandbox.announce("seen");
    });
    assert!(outcome.stderr.contains("has not returned") && outcome.stdout.contains("Rank 1 ended the job"));
}
