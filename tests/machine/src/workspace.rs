//! Where the sources are, and where Cargo puts what it builds.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

/// The top of the repository.
pub fn root() -> &'static Path {
    let this_crate = Path::new(env!("CARGO_MANIFEST_DIR"));
    this_crate.ancestors().nth(2).expect("this crate is two folders below the top")
}

/// Cargo's output folder.
pub fn target() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// The Cargo that started this process, set to work at the top of the repository.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(root());
    command
}

/// Brings the release build of `trace-analyze` up to date, without polars, and returns its path.
pub fn build_trace_analyze() -> io::Result<PathBuf> {
    build("--no-default-features")
}

pub fn build_trace_analyze_with_tables() -> io::Result<PathBuf> {
    build("--features=tables")
}

fn build(features: &str) -> io::Result<PathBuf> {
    if !cargo().args(["build", "--release", "--package", "trace-analyze", features]).status()?.success() {
        return Err(io::Error::other("trace-analyze did not build; Cargo's errors are above"));
    }
    Ok(target().join("release/trace-analyze"))
}
