//! What every benchmark needs: an MPI, `trace-analyze`, and ways to build, trace and time a job.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use rankscope_machine::{Mpi, Wrap, workspace};

use crate::shell;

pub struct Harness {
    pub mpi: Mpi,
    pub trace_analyze: PathBuf,
    /// Scratch space, and the working folder of what is started here.
    pub folder: PathBuf,
}

impl Harness {
    /// Builds a source file, given from the top of the repository, and returns the program.
    pub fn compile(&self, source: &str) -> Result<PathBuf> {
        let source = workspace::root().join(source);
        let program = self
            .folder
            .join(source.file_name().and_then(OsStr::to_str).context("a source is a file")?.replace('.', "-"));
        shell::read(self.mpi.compile(&source, &program).arg("-pthread"))?;
        Ok(program)
    }

    pub fn analyze(&self) -> Command {
        let mut command = Command::new(&self.trace_analyze);
        command.current_dir(&self.folder);
        command
    }

    /// The job under Rankscope, recording only. Empties `trace`.
    pub fn traced(&self, job: &Command, trace: &Path) -> Result<Command> {
        shell::empty_folder(trace)?;
        let mut command = self.analyze();
        command.args(["run", "--no-report", "-o"]).arg(trace).arg("--").wrap(job);
        Ok(command)
    }

    /// A program under EZTrace, ready for its arguments. Empties `output`.
    pub fn eztraced(&self, ranks: usize, program: impl AsRef<OsStr>, output: &Path) -> Result<Command> {
        shell::empty_folder(output)?;
        let mut job = self.mpi.launch(ranks, "eztrace");
        job.current_dir(&self.folder).args(["-t", "openmpi", "-o"]).arg(output).arg(program);
        Ok(job)
    }
}

/// How long `otf2-print --silent` takes merely to decode what EZTrace wrote into `output`.
pub fn decode_ms(output: &Path) -> Result<f64> {
    let trace = output.read_dir()?.next().context("EZTrace wrote no trace")??.path();
    wall_ms(Command::new("otf2-print").arg("--silent").arg(trace.join("eztrace_log.otf2")))
}

/// Removes the stored function names, so that the next command on this trace must resolve them again.
pub fn remove_stored_names(trace: &Path) -> Result<()> {
    shell::read(Command::new("rm").arg("-f").arg(trace.join("names.json"))).map(drop)
}

pub fn wall_ms(command: &mut Command) -> Result<f64> {
    let start = Instant::now();
    shell::read(command)?;
    Ok(ms_since(start))
}

pub fn ms_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1e3
}

/// The minimum of each figure over several rounds, since noise only adds time.
pub fn least_of(rounds: usize, mut round: impl FnMut() -> Result<Vec<f64>>) -> Result<Vec<f64>> {
    let first = round()?;
    (1..rounds).try_fold(first, |least, _| Ok(least.into_iter().zip(round()?).map(|(a, b)| a.min(b)).collect()))
}

pub fn bytes_in(folder: &Path) -> Result<u64> {
    let mut bytes = 0;
    for entry in folder.read_dir()? {
        let path = entry?.path();
        bytes += if path.is_dir() { bytes_in(&path)? } else { path.metadata()?.len() };
    }
    Ok(bytes)
}
