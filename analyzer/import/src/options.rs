//! What to read, and how.

use std::path::PathBuf;

use rankscope_exec::Workers;
use rankscope_format::RankFiles;

pub enum Source {
    /// A trace folder, or a pack.
    Path(PathBuf),
    /// Files that were never on disk, such as those made from another tool's trace.
    Memory(Vec<RankFiles>),
}

/// Told of each step, with how many of its items are done and how many there are.
pub type Progress<'a> = &'a (dyn Fn(&'static str, usize, usize) + Sync);

pub struct LoadOptions<'a> {
    /// Where to look for binaries and separate debug files, besides the usual places.
    pub debug_dirs: Vec<PathBuf>,
    /// Ignore the names stored with the trace wherever the binary is at hand.
    pub resolve_again: bool,
    /// However recent its last sign of life.
    pub job_has_ended: bool,
    /// Take paths and host names out.
    pub anonymise: bool,
    pub progress: Progress<'a>,
    pub workers: Workers,
}

impl Default for LoadOptions<'_> {
    fn default() -> Self {
        Self {
            debug_dirs: Vec::new(),
            resolve_again: false,
            job_has_ended: false,
            anonymise: false,
            progress: &|_, _, _| (),
            workers: Workers::ALONE,
        }
    }
}

impl LoadOptions<'_> {
    /// Tells of one of the four steps that follow the reading.
    pub fn begin_step(&self, number: usize, name: &'static str) {
        (self.progress)(name, number, 4);
    }
}
