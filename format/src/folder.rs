//! The names in a trace folder.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The folder's name when the user gives none.
pub const DEFAULT: &str = "rankscope-trace";
/// Holds the identity of the job that owns the folder.
pub const JOB: &str = "job";
/// Holds the verdict on whether every rank is traced.
pub const ROLL_CALL: &str = "roll-call";
/// The command line given to `trace-analyze run`.
pub const COMMAND: &str = "command";
/// The executables that this command line named: a whole path on each line, since a launcher may run a copy.
pub const PROGRAMS: &str = "programs";
/// Function names and lines, kept so that the trace can be read where the binaries are not.
pub const NAMES: &str = "names.json";
/// When `run` saw its command return while some rank had not finished, in milliseconds since 1970.
pub const ENDED: &str = "ended";

/// The folders that jobs try in turn: the one asked for, then `.2`, `.3` and so on beside it.
pub fn alternatives(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let folder: PathBuf = folder.components().collect();
    (1u32..).map(move |number| {
        let mut name = OsString::from(&folder);
        if number > 1 {
            name.push(format!(".{number}"));
        }
        name.into()
    })
}

pub fn trace_name(rank: u32) -> String {
    format!("rank-{rank}.trace")
}

pub(crate) fn live_name(rank: u32) -> String {
    format!("rank-{rank}.live")
}

/// Only format version 1 has this file.
pub(crate) fn totals_name(rank: u32) -> String {
    format!("rank-{rank}.totals")
}

pub fn trace_file(folder: &Path, rank: u32) -> PathBuf {
    folder.join(trace_name(rank))
}

pub fn live_file(folder: &Path, rank: u32) -> PathBuf {
    folder.join(live_name(rank))
}

/// The ranks that have a file in the folder, in order.
pub fn ranks_in(folder: &Path) -> io::Result<Vec<u32>> {
    let names = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
    Ok(ranks_among(names.iter().filter_map(|name| name.to_str())))
}

pub(crate) fn ranks_among<'a>(names: impl Iterator<Item = &'a str>) -> Vec<u32> {
    let rank = |name: &str| name.strip_prefix("rank-")?.strip_suffix(".trace")?.parse().ok();
    let mut ranks: Vec<u32> = names.filter_map(rank).collect();
    ranks.sort_unstable();
    ranks.dedup();
    ranks
}
