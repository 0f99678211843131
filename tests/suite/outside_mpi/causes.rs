//! Thirteen ordinary reasons why a rank is late. The first finding names the program's own line, and the state.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use rankscope_machine::matrix::PYTHONS;
use rankscope_machine::workspace;
use rankscope_tests::{Mpi, Place, Sandbox, Summary, Wrap, debian_mpi4py, open_mpi, require, trace_analyze};

use super::{LATE_C, LATE_PY, functions, late_c, line_in};

/// The function, its state and its file.
type Cause = (&'static str, &'static str, Option<&'static str>);

const IN_C: [Cause; 9] = [
    ("copy", "computing", None),
    ("multiply", "computing", None),
    ("sort", "computing", None),
    ("checkpoint", "io", Some("restart.bin")),
    ("write_log", "kernel", Some("run.log")),
    ("doze", "sleep", None),
    ("touch", "kernel", None),
    ("run_child", "child", None),
    ("take_lock", "lock", None),
];
const IN_PYTHON: [Cause; 4] = [
    ("interpret", "computing", None),
    ("digest", "computing", None),
    ("checkpoint", "io", Some("state.npy")),
    ("doze", "sleep", None),
];

struct Setting {
    mpi: Mpi,
    sandbox: Sandbox,
    is_ordinary_user: bool,
    /// What starts each rank.
    starter: PathBuf,
}

impl Setting {
    fn new(is_ordinary_user: bool, refuses_perf: bool) -> Option<Self> {
        let (mpi, sandbox) = (open_mpi()?, Sandbox::alone());
        // That user may not be able to reach the repository.
        fs::copy(trace_analyze(), sandbox.path("trace-analyze")).unwrap();
        fs::copy(workspace::root().join(LATE_PY), sandbox.path("late.py")).unwrap();
        let starter =
            if refuses_perf { sandbox.compile(&mpi, "tests/programs/code/without_perf.c") } else { "env".into() };
        Some(Self { mpi, sandbox, is_ordinary_user, starter })
    }

    /// Lateness that other processes cause is rightly no finding, so such a run is repeated.
    fn record(&self, program: &[&OsStr], cause: &str, sampling: &str) -> Summary {
        let record = || self.record_once(program, cause, sampling);
        (0..3).map(|_| record()).find(|summary| summary.warning("outside_load").is_none()).unwrap_or_else(record)
    }

    fn record_once(&self, program: &[&OsStr], cause: &str, sampling: &str) -> Summary {
        let mut command =
            if self.is_ordinary_user { self.sandbox.without_root() } else { std::process::Command::new("env") };
        let _ = fs::remove_dir_all(self.sandbox.path(Sandbox::TRACE));
        command.arg(self.sandbox.path("trace-analyze")).args(["run", "--no-report", "-o", Sandbox::TRACE, "--"]);
        command.wrap(self.mpi.launch(2, &self.starter).args(program).arg(cause));
        self.sandbox.run(command.env("OPENBLAS_NUM_THREADS", "1").env("RANKSCOPE_SAMPLE", sampling)).expect_success();
        self.sandbox.summary(Sandbox::TRACE)
    }

    fn check_c(&self, flag: &str, causes: &[Cause], sampling: &str) {
        let program = late_c(&self.sandbox, &self.mpi, &[flag]);
        for &cause in causes {
            let summary = self.record(&[program.as_os_str()], cause.0, sampling);
            // The kernel does not tell a blocked thread's frame pointer.
            let may_be_cut = flag == "-fno-omit-frame-pointer" && !["computing", "kernel"].contains(&cause.1);
            assert_blames(&summary, cause, LATE_C, ["step", "main"], may_be_cut);
        }
    }

    fn check_python(&self, python: &Path, causes: &[Cause], sampling: &str) {
        for &cause in causes {
            let summary = self.record(&[python.as_os_str(), "late.py".as_ref()], cause.0, sampling);
            assert_blames(&summary, cause, LATE_PY, ["step", "<module>"], false);
            let in_step = |path: &[Place]| path.iter().find(|place| place.function.as_deref() == Some("step"))?.line;
            let mut lines = Vec::from_iter(summary.paths_to("MPI_Barrier").map(|row| (in_step(&row.path), row.calls)));
            lines.sort();
            assert_eq!(lines, ["FIRST", "SECOND"].map(|mark| (Some(Place::marked_line(LATE_PY, mark)), 16)));
        }
    }
}

#[track_caller]
fn assert_blames(
    summary: &Summary,
    (function, state, file): Cause,
    source: &str,
    callers: [&str; 2],
    may_be_cut: bool,
) {
    let finding = summary.findings.first().unwrap_or_else(|| panic!("no finding for {function}"));
    let cause = &finding.cause;
    assert_eq!((&cause.ranks[..], &cause.place), (&[1][..], &line_in(function, source)), "{finding:#?}");
    let name = cause.io_path.as_deref().and_then(|path| path.rsplit('/').next());
    assert_eq!((cause.state.as_str(), name), (state, file), "{finding:#?}");
    let stack = functions(&cause.stack);
    let is_whole = stack.ends_with(&[function, callers[0], callers[1]]);
    assert!(is_whole || (may_be_cut && stack.ends_with(&[function, "(cut)"])), "{stack:?}");
}

fn check_all(is_ordinary_user: bool, refuses_perf: bool) {
    let Some(setting) = Setting::new(is_ordinary_user, refuses_perf) else { return };
    setting.check_c("-fomit-frame-pointer", &IN_C, "auto");
    setting.check_c("-fno-omit-frame-pointer", &IN_C, "auto");
    debian_mpi4py().inspect(|python| setting.check_python(python.as_ref(), &IN_PYTHON, "auto"));
}

#[test]
fn as_the_user_of_the_tests() {
    check_all(false, false);
}

#[test]
fn as_that_user_without_perf() {
    check_all(false, true);
}

#[test]
fn as_an_ordinary_user() {
    check_all(true, false);
}

#[test]
fn as_an_ordinary_user_without_perf() {
    check_all(true, true);
}

#[test]
fn perf_names_all_but_what_runs_in_the_kernel() {
    let Some(setting) = Setting::new(false, false) else { return };
    let seen = |causes: &[Cause]| Vec::from_iter(causes.iter().copied().filter(|it| !["kernel", "io"].contains(&it.1)));
    setting.check_c("-fomit-frame-pointer", &seen(&IN_C), "perf");
    debian_mpi4py().inspect(|python| setting.check_python(python.as_ref(), &seen(&IN_PYTHON), "perf"));
}

#[test]
fn every_version_of_python_has_its_lines() {
    let Some(setting) = Setting::new(false, false) else { return };
    for packages in PYTHONS {
        let python = require(packages.folder, Some(packages.prefix().join("bin/python")).filter(|it| it.exists()));
        python.inspect(|python| setting.check_python(python, &[IN_PYTHON[0], IN_PYTHON[3]], "auto"));
    }
}
