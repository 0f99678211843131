//! A test's own folder, and running commands in it.

use std::fs::Permissions;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rankscope_machine::{Mpi, Wrap, command_line, workspace};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::turn::Turn;
use crate::{Outcome, Summary, require, trace_analyze};

/// Only a hung job should meet this, however busy the machine.
const TIME_LIMIT: Duration = Duration::from_secs(180);
/// What `timeout` exits with when it had to stop the command.
const TIMED_OUT: i32 = 124;

pub struct Sandbox {
    folder: TempDir,
    _turn: Turn,
}

/// A job that ran to its end under the tracer.
pub struct Recording {
    pub job: Outcome,
    pub summary: Summary,
}

impl Sandbox {
    /// The folder, inside the sandbox, that [`Sandbox::record`] writes.
    pub const TRACE: &str = "trace";

    #[expect(clippy::new_without_default, reason = "making a folder is no default value")]
    pub fn new() -> Self {
        Self::taking_turn(false)
    }

    /// For a test of who is to blame, which other tests' jobs would disturb. It waits until it has the machine to itself.
    pub fn alone() -> Self {
        Self::taking_turn(true)
    }

    fn taking_turn(is_alone: bool) -> Self {
        let sandbox = Self { folder: TempDir::with_prefix("rankscope-test-").unwrap(), _turn: Turn::take(is_alone) };
        fs::create_dir(sandbox.path("tmp")).unwrap();
        sandbox
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs `command` in the sandbox. Fails the test on a hang or a Rust panic.
    #[track_caller]
    pub fn run(&self, command: &Command) -> Outcome {
        println!("$ {}", command_line(command));
        let output = Command::new("timeout")
            .args(["--kill-after=10s", &TIME_LIMIT.as_secs().to_string()])
            .current_dir(self.folder.path())
            // Open MPI jobs that start together race for one session folder in a shared /tmp.
            .env("TMPDIR", self.path("tmp"))
            // They would all pin themselves to the first cores, too.
            .env("OMPI_MCA_hwloc_base_binding_policy", "none")
            .wrap(command)
            .output();
        let outcome = Outcome::from(output.expect("coreutils' timeout is on PATH"));
        print!("{}{}", outcome.stdout, outcome.stderr);
        assert_ne!(outcome.code, TIMED_OUT, "stopped after {TIME_LIMIT:?}");
        assert!(!outcome.stderr.contains("panicked"), "the command panicked");
        outcome
    }

    /// `env`, for a program that must run as an ordinary user, whose home is the sandbox.
    pub fn without_root(&self) -> Command {
        let mut command = Command::new("env");
        command.env("HOME", self.path(""));
        if self.path("").metadata().unwrap().uid() == 0 {
            command.args(["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]);
            for folder in ["", "tmp"] {
                fs::set_permissions(self.path(folder), Permissions::from_mode(0o777)).unwrap();
            }
        }
        command
    }

    /// Runs `command` with a tmpfs on `disk`, and copies what that holds afterwards to `kept`.
    /// `None` skips the test, on a machine without user namespaces.
    pub fn run_with_disk(&self, mount_options: &str, command: &Command) -> Option<Outcome> {
        let unshare = || {
            let mut command = Command::new("unshare");
            command.args(["--map-root-user", "--mount"]);
            command
        };
        require("leave to make user namespaces", (self.run(unshare().arg("true")).code == 0).then_some(()))?;
        let script = r#"mkdir -p disk && mount -t tmpfs -o "$0" none disk && "$@" && rm -rf kept && cp -r disk kept"#;
        Some(self.run(unshare().args(["sh", "-c", script, mount_options]).wrap(command)))
    }

    /// Runs `command` while the test does `meanwhile`, which takes turns with it through files.
    pub fn run_beside(&self, command: &Command, meanwhile: impl FnOnce()) -> Outcome {
        thread::scope(|scope| {
            let run = scope.spawn(|| self.run(command));
            meanwhile();
            run.join().unwrap()
        })
    }

    /// Makes an empty file, for which a program waits.
    pub fn announce(&self, name: &str) {
        fs::write(self.path(name), "").unwrap();
    }

    /// Waits for a program to make this file, and takes it away.
    #[track_caller]
    pub fn await_file(&self, name: &str) {
        await_that(name, || fs::remove_file(self.path(name)).is_ok());
    }

    /// Builds `source`, given from the top of the repository, and returns the executable.
    #[track_caller]
    pub fn compile(&self, mpi: &Mpi, source: &str) -> PathBuf {
        self.compile_with(mpi, source, &[])
    }

    #[track_caller]
    pub fn compile_with(&self, mpi: &Mpi, source: &str, flags: &[&str]) -> PathBuf {
        let source = workspace::root().join(source);
        let executable = self.path(source.file_stem().unwrap());
        self.run(mpi.compile(&source, &executable).args(flags)).expect_success();
        executable
    }

    /// `trace-analyze ARGUMENTS`
    #[track_caller]
    pub fn analyze(&self, arguments: &[&str]) -> Outcome {
        self.run(Command::new(trace_analyze()).args(arguments))
    }

    #[track_caller]
    pub fn trace(&self, options: &[&str], job: &Command) -> Outcome {
        self.run(&traced(options, job))
    }

    /// Traces `job` into [`Sandbox::TRACE`], without a report and however it ends.
    #[track_caller]
    pub fn trace_only(&self, job: &Command) -> Outcome {
        self.trace(&["--no-report", "-o", Self::TRACE], job)
    }

    /// `$(trace-analyze lib)`
    #[track_caller]
    pub fn library(&self) -> String {
        self.analyze(&["lib"]).expect_success().stdout.trim_end().into()
    }

    /// `trace-analyze ARGUMENTS --json`
    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self, arguments: &[&str]) -> T {
        let json = self.analyze(&[arguments, &["--json"]].concat()).expect_success().stdout;
        serde_json::from_str(&json).expect("the output has the documented keys")
    }

    /// `trace-analyze summary TRACE --json`
    #[track_caller]
    pub fn summary(&self, trace: &str) -> Summary {
        self.json(&["summary", trace])
    }

    /// Traces `job` into [`Sandbox::TRACE`], in place of any earlier trace there, and requires that
    /// it succeeds, that the tracer has no complaint and that the trace is sound.
    #[track_caller]
    pub fn record(&self, job: &Command) -> Recording {
        if self.path(Self::TRACE).exists() {
            fs::remove_dir_all(self.path(Self::TRACE)).unwrap();
        }
        let job = self.trace_only(job).expect_success();
        assert!(!job.stderr.contains("rankscope:"), "the tracer complained");
        let summary = self.summary(Self::TRACE);
        summary.assert_sound();
        Recording { job, summary }
    }

    /// Requires `name` to be a whole report, and returns it. The browser tests look closer.
    #[track_caller]
    pub fn assert_report(&self, name: &str) -> String {
        let html = fs::read_to_string(self.path(name)).expect("the report is written");
        assert!(html.contains("<svg") && html.trim_end().ends_with("</html>"), "{name} is cut off");
        html
    }
}

/// `trace-analyze run OPTIONS -- JOB`
pub fn traced(options: &[&str], job: &Command) -> Command {
    let mut command = Command::new(trace_analyze());
    command.arg("run").args(options).arg("--").wrap(job);
    command
}

#[track_caller]
pub fn await_that(what: &str, has_happened: impl Fn() -> bool) {
    let started = Instant::now();
    while !has_happened() {
        assert!(started.elapsed() < TIME_LIMIT, "waited in vain for: {what}");
        thread::sleep(Duration::from_millis(20));
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if thread::panicking() {
            self.folder.disable_cleanup(true);
            println!("The test's files are kept in {}", self.folder.path().display());
        }
    }
}
