//! The names in a trace folder.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::journal;
use crate::reader::RankFiles;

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

pub fn trace_file(folder: &Path, rank: u32) -> PathBuf {
    folder.join(format!("rank-{rank}.trace"))
}

pub fn live_file(folder: &Path, rank: u32) -> PathBuf {
    trace_file(folder, rank).with_extension("live")
}

/// The ranks that have a file in the folder, in order.
pub fn ranks_in(folder: &Path) -> io::Result<Vec<u32>> {
    let mut ranks = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        ranks.extend(
            name.to_str().and_then(|name| name.strip_prefix("rank-")?.strip_suffix(".trace")?.parse::<u32>().ok()),
        );
    }
    ranks.sort_unstable();
    ranks.dedup();
    Ok(ranks)
}

/// Reads a rank's files. Its calls move from the slots to the journal and on to the trace, so in that order of
/// reading a running job cannot move any out of sight.
pub fn read_files(folder: &Path, rank: u32) -> io::Result<RankFiles> {
    let live = if_present(File::open(live_file(folder, rank)).and_then(|file| journal::read(&file)))?;
    // Only format version 1 has this file.
    let totals = if_present(fs::read(trace_file(folder, rank).with_extension("totals")))?;
    let mut trace = fs::read(trace_file(folder, rank))?;
    let is_whole = live.complete(&mut trace);
    let totals = if live.totals.is_empty() { totals } else { live.totals };
    Ok(RankFiles { trace, live: live.slots, totals, is_behind: live.is_behind || !is_whole })
}

fn if_present<T: Default>(read: io::Result<T>) -> io::Result<T> {
    read.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(T::default()) } else { Err(error) })
}
