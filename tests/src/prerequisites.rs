//! What a test needs from the machine, and what happens when it is not there.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, thread};

use rankscope_machine::{Mpi, matrix, skipping_is_forbidden, workspace};

/// Passes `found` on. If it is `None`, says that the test is skipped; in CI, fails it.
pub fn require<T>(what: &str, found: Option<T>) -> Option<T> {
    if found.is_none() {
        let lack = format!("needs {what}; `cargo xtask test` installs missing packages");
        assert!(!skipping_is_forbidden(), "this test {lack}");
        let thread = thread::current();
        let notice = format!("skipped: {} {lack}\n", thread.name().unwrap_or("a test"));
        // Unlike `eprintln!`, this gets past the test runner, which hides a passing test's output.
        io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    found
}

pub fn open_mpi() -> Option<Mpi> {
    require("Open MPI", Mpi::from_debian("openmpi"))
}

pub fn mpich() -> Option<Mpi> {
    require("MPICH", Mpi::from_debian("mpich"))
}

/// Every MPI that the tests run under.
pub fn mpis() -> Vec<Mpi> {
    [open_mpi(), mpich()].into_iter().flatten().collect()
}

/// Each MPI of the compatibility matrix that is installed, by name.
pub fn matrix_mpis() -> Vec<(&'static str, Mpi)> {
    let find = |member: &matrix::Member| if member.in_ci { require(member.name, member.find()) } else { member.find() };
    matrix::MEMBERS.iter().filter_map(|member| Some((member.name, find(member)?))).collect()
}

/// Debian's Python with its mpi4py, which is built for Open MPI alone.
pub fn debian_mpi4py() -> Option<&'static str> {
    const PYTHON: &str = "/usr/bin/python3";
    let import = Command::new(PYTHON).args(["-c", "import mpi4py"]).output();
    require("mpi4py", import.is_ok_and(|import| import.status.success()).then_some(PYTHON))
}

/// Where Debian keeps the library with that file name.
pub fn debian_library(name: &str) -> PathBuf {
    format!("/usr/lib/{}-linux-gnu/{name}", env::consts::ARCH).into()
}

/// The command under test: `$TRACE_ANALYZE`, or else the release build, made on first use.
pub fn trace_analyze() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| match env::var_os("TRACE_ANALYZE") {
        Some(path) => workspace::root().join(path),
        None if cfg!(feature = "tables") => workspace::build_trace_analyze_with_tables().unwrap(),
        None => workspace::build_trace_analyze().unwrap(),
    });
    &PATH
}
