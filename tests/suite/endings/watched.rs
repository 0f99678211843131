//! A scenario of `hangs.c` under `run` in a terminal, watched from outside with `status`.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rankscope_tests::{Mpi, Outcome, Place, Sandbox, Wrap, trace_analyze};
use serde_json::Value;

const SOURCE: &str = "tests/programs/endings/hangs.c";
/// How long Open MPI's launcher may outlive its ranks.
const LAUNCHER_PATIENCE: Duration = Duration::from_secs(5);

/// What becomes of the job once the test has seen what it was waiting for.
#[derive(Clone, Copy)]
pub enum Then {
    LetItGoOn,
    Terminate,
    PressCtrlC,
}

pub struct Watched {
    pub live: Value,
    pub dead: Value,
    /// Of `run`. The terminal's text is in `stdout`.
    pub outcome: Outcome,
    pub sandbox: Sandbox,
}

/// `hangs.c:LINE`, for the line with the comment `// MARK`.
pub fn line(mark: &str) -> String {
    format!("hangs.c:{})", Place::marked_line(SOURCE, mark))
}

pub fn watch(mpi: &Mpi, scenario: &str, is_ripe: impl Fn(&Value) -> bool, then: Then) -> Watched {
    let sandbox = Sandbox::new();
    // Without this the last call of a scenario is a jump, which leaves no return address.
    let program = sandbox.compile_with(mpi, SOURCE, &["-fno-optimize-sibling-calls"]);
    let mut job = mpi.launch(3, &program);
    job.arg(scenario).env("OMPI_MCA_odls_base_sigkill_timeout", "0").env("OMPI_MCA_mpi_yield_when_idle", "1");
    let script = match then {
        Then::LetItGoOn => r#"exec "$@""#,
        Then::Terminate => r#"(until [ -e go ]; do sleep 0.05; done; kill -TERM $$) & exec "$@""#,
        Then::PressCtrlC => {
            r#"(until [ -e go ]; do sleep 0.05; done; printf '\3'; until [ -e report.html ]; do sleep 0.05; done) |
               SHELL=/bin/sh script -qec "exec $(printf '%q ' "$@")" /dev/null"#
        }
    };
    let mut command = Command::new("bash");
    command.args(["-c", script, "bash"]).arg(trace_analyze()).args(["run", "-o", Sandbox::TRACE, "--"]).wrap(&job);
    let status = || serde_json::from_str::<Value>(&sandbox.analyze(&["status", Sandbox::TRACE, "--json"]).stdout).ok();
    let (live, outcome) = thread::scope(|scope| {
        let run = scope.spawn(|| sandbox.run(&command));
        let live = loop {
            thread::sleep(Duration::from_millis(300));
            let has_ended = run.is_finished();
            if let Some(live) = status().filter(&is_ripe) {
                break live;
            }
            assert!(!has_ended, "the job ended before its status was as expected");
        };
        fs::write(sandbox.path("go"), "").unwrap();
        wait_or_kill_hung_launcher(&sandbox, &program, || run.is_finished());
        (live, run.join().unwrap())
    });
    let dead = status().expect("the job has a status");
    Watched { live, dead, outcome, sandbox }
}

/// Open MPI 4's launcher hangs in about one of ten jobs, traced or not, that it ends with some ranks in `MPI_Finalize`.
/// Its PMIx 4.2 completes their fence again for each rank that it loses, and then locks a mutex that it has freed
/// (openpmix commit d2c0ca732 mends that). By then the ranks are gone, so killing it hides no hang of theirs.
fn wait_or_kill_hung_launcher(sandbox: &Sandbox, program: &Path, has_ended: impl Fn() -> bool) {
    let (rank, launcher) =
        (format!("^{} ", program.display()), format!("^[^ ]*mpirun.openmpi .*{}", program.display()));
    let mut last_rank_seen = Instant::now();
    while !has_ended() {
        if Command::new("pgrep").args(["-f", &rank]).output().unwrap().status.success() {
            last_rank_seen = Instant::now();
        } else if last_rank_seen.elapsed() > LAUNCHER_PATIENCE {
            sandbox.run(Command::new("pkill").args(["-KILL", "-f", &launcher]));
            return;
        }
        thread::sleep(Duration::from_millis(100));
    }
}

impl Watched {
    /// Requires a problem of that kind, about `ranks` and with all of `phrases`, before and after the job's end.
    #[track_caller]
    pub fn assert_problem(&self, kind: &str, ranks: &[u32], phrases: &[&str]) {
        for status in [&self.live, &self.dead] {
            let problem = status["problems"].as_array().unwrap().iter().find(|problem| problem["kind"] == kind);
            let problem = problem.unwrap_or_else(|| panic!("no {kind} in {status:#}"));
            assert_eq!(problem["ranks"], Value::from(ranks), "{problem:#}");
            let message = problem["message"].as_str().unwrap();
            assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{phrases:?} in `{message}`");
        }
    }

    /// Requires `phrase` in both the verdict and the report of `run`.
    #[track_caller]
    pub fn assert_told(&self, phrase: &str) {
        assert!(self.outcome.stdout.contains(phrase), "no `{phrase}` in:\n{}", self.outcome.stdout);
        assert!(self.sandbox.assert_report("report.html").contains(phrase), "no `{phrase}` in the report");
    }
}
