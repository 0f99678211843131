//! The folders that one `run` records into.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rankscope_abi::launcher;
use rankscope_format::{folder, live, os_text, secrets};
use rankscope_import::programs;

use crate::input::load;
use crate::terminal::output;

pub struct TraceFolders {
    /// The first job's. Each further job of a script takes the next free one of its alternatives.
    pub first: PathBuf,
    /// The names beside it that held a trace before the job began.
    earlier: HashSet<OsString>,
    /// The name and text of each file that describes the command.
    description: [(&'static str, String); 2],
}

impl TraceFolders {
    pub fn reserve(wanted: Option<PathBuf>, command: &[OsString]) -> Result<Self> {
        let first = wanted.map_or_else(make_dated, first_free)?;
        let folders = Self { earlier: traces_beside(&first), first, description: description(command) };
        // Now, because a batch system may kill us together with the job.
        folders.describe(&folders.first);
        Ok(folders)
    }

    /// The folders that the command has taken so far, in order.
    pub fn own(&self) -> impl Iterator<Item = PathBuf> {
        // A folder with a command is that of another `run`, which may be going on beside this one.
        let is_own = |trace: &PathBuf| {
            let is_earlier = trace.file_name().is_some_and(|name| self.earlier.contains(name));
            *trace == self.first || !is_earlier && !trace.join(folder::COMMAND).exists()
        };
        folder::alternatives(&self.first).take_while(|trace| trace.exists()).filter(is_own)
    }

    /// The traces that the command made. Leaves no empty folder behind.
    pub fn finish(self) -> Vec<PathBuf> {
        let traces: Vec<PathBuf> = self.own().filter(|trace| load::holds_trace(trace)).collect();
        for trace in &traces {
            self.describe(trace);
            // Otherwise a dead job would pass for a running one until it has been silent for long enough.
            if folder::live_file(trace, 0).exists() {
                let _ = fs::write(trace.join(folder::ENDED), live::unix_ms_now().to_string());
            }
        }
        if !load::holds_trace(&self.first) {
            self.description.iter().for_each(|(name, _)| drop(fs::remove_file(self.first.join(name))));
            let _ = fs::remove_dir(&self.first);
        }
        traces
    }

    /// A full disk is no reason to hold the job back.
    fn describe(&self, trace: &Path) {
        for (name, text) in &self.description {
            let _ = fs::write(trace.join(name), text);
        }
    }
}

fn description(command: &[OsString]) -> [(&'static str, String); 2] {
    let words = secrets::storable_command(command.iter().map(|word| word.as_bytes()));
    let programs = programs::named_by(&words, &[]);
    [
        (folder::COMMAND, shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()),
        (folder::PROGRAMS, programs.iter().map(|path| os_text::escape(path.as_os_str().as_bytes()) + "\n").collect()),
    ]
}

fn cannot_make(trace: &Path) -> String {
    format!("cannot make {}. Give a writable place with -o", trace.display())
}

fn is_taken(trace: &Path) -> bool {
    trace.join(folder::JOB).exists() || load::holds_trace(trace)
}

/// As in `srun trace-analyze run -o trace -- ./app`.
pub fn is_rank_of_a_job() -> bool {
    // PALS tells only how many ranks share the host.
    launcher::job_sizes().iter().any(|&(_, size)| size > 1)
        || std::env::var("PALS_LOCAL_SIZE").is_ok_and(|size| size != "1")
}

fn first_free(wanted: PathBuf) -> Result<PathBuf> {
    fs::create_dir_all(&wanted).with_context(|| cannot_make(&wanted))?;
    // `.` and `..` have no name to which a number could be added.
    let wanted = if wanted.file_name().is_some() { wanted } else { wanted.canonicalize()? };
    for trace in folder::alternatives(&wanted).filter(|trace| !is_taken(trace) && !trace.is_file()) {
        fs::create_dir_all(&trace).with_context(|| cannot_make(&trace))?;
        // Of the runs that start together, one creates this file. Those that are the ranks of one job share a folder.
        let created = File::create_new(trace.join(folder::COMMAND));
        if created.is_err_and(|error| error.kind() == ErrorKind::AlreadyExists) && !is_rank_of_a_job() {
            continue;
        }
        if trace != wanted {
            let (wanted, trace) = (wanted.display(), trace.display());
            output::note(format_args!("{wanted} already holds a trace, so this one goes to {trace}"));
        }
        return Ok(trace);
    }
    anyhow::bail!(cannot_make(&wanted))
}

fn make_dated() -> Result<PathBuf> {
    let stamp = chrono::Local::now().format("rankscope-%Y%m%d-%H%M%S").to_string();
    let mut trace = PathBuf::from(&stamp);
    for number in 2.. {
        match fs::create_dir(&trace) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => trace = format!("{stamp}-{number}").into(),
            made => {
                made.with_context(|| cannot_make(&trace))?;
                break;
            }
        }
    }
    Ok(trace)
}

fn traces_beside(first: &Path) -> HashSet<OsString> {
    let stem = first.file_name().unwrap_or_default().as_bytes();
    let names = fs::read_dir(first.with_file_name(".")).into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.filter(|name| name.as_bytes().starts_with(stem) && is_taken(&first.with_file_name(name))).collect()
}
