//! Checks which shared libraries and glibc versions the packaged command and its library need.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::GLIBC;
use crate::shell;

/// libgcc, and the files into which an old glibc is split.
const ALLOWED: [&str; 8] = ["libgcc_s.", "libc.", "libdl.", "libm.", "libpthread.", "librt.", "libutil.", "ld-linux"];

pub fn check(command: &Path, scratch: &Path) -> Result<()> {
    let library = shell::read(Command::new(command).arg("lib").env("RANKSCOPE_LIB_DIR", scratch.join("library")))?;
    [command, Path::new(library.trim())].into_iter().try_for_each(check_file)
}

fn check_file(file: &Path) -> Result<()> {
    let headers = shell::read(Command::new("objdump").arg("--private-headers").arg(file))?;
    let needed: Vec<&str> =
        headers.lines().filter_map(|line| Some(line.trim().strip_prefix("NEEDED")?.trim())).collect();
    let versions = headers.split_whitespace().filter_map(|word| word.strip_prefix("GLIBC_"));
    let newest = versions.max_by_key(|version| numbers(version)).context("objdump shows no glibc versions")?;
    println!("{} needs glibc {newest}: {}", file.display(), needed.join(" "));
    ensure!(numbers(newest) <= numbers(GLIBC), "that is newer than {GLIBC}");
    ensure!(
        needed.iter().all(|name| ALLOWED.iter().any(|allowed| name.starts_with(allowed))),
        "that is more than glibc and libgcc"
    );
    Ok(())
}

fn numbers(version: &str) -> Vec<u32> {
    version.split('.').map(|part| part.parse().unwrap_or(u32::MAX)).collect()
}
