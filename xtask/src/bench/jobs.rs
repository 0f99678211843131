//! Real jobs whose traces are small, large or unusual.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use rankscope_machine::workspace;

use super::harness::Harness;

pub struct Job {
    pub name: &'static str,
    pub ranks: usize,
    program: PathBuf,
    arguments: &'static [&'static str],
}

/// Real applications, with no more ranks than a small machine has cores. Puts their inputs in the harness's folder.
pub fn applications(harness: &Harness) -> Result<[Job; 2]> {
    fs::copy(workspace::root().join("tests/benchmarks/small_melt.lammps"), harness.folder.join("in.melt"))?;
    fs::copy(workspace::root().join("tests/programs/hpccinf.txt"), harness.folder.join("hpccinf.txt"))?;
    Ok([
        Job { name: "lammps", ranks: 2, program: "lmp".into(), arguments: &["-screen", "none", "-in", "in.melt"] },
        Job { name: "hpcc", ranks: 2, program: "hpcc".into(), arguments: &[] },
    ])
}

pub fn all(harness: &Harness) -> Result<Vec<Job>> {
    let own = |name, ranks, source, arguments| {
        anyhow::Ok(Job { name, ranks, program: harness.compile(&format!("tests/benchmarks/{source}"))?, arguments })
    };
    let mut jobs = vec![own("tiny", 2, "stencil.c", &["64", "64", "10"])?];
    jobs.extend(applications(harness)?);
    jobs.push(own("all-to-all", 16, "all_to_all.c", &[])?);
    jobs.push(own("master-workers", 4, "master_workers.c", &[])?);
    jobs.push(own("communicators", 4, "communicators.c", &[])?);
    Ok(jobs)
}

impl Job {
    pub fn untraced(&self, harness: &Harness) -> Command {
        let mut job = harness.mpi.launch(self.ranks, &self.program);
        job.current_dir(&harness.folder).args(self.arguments);
        job
    }

    pub fn eztraced(&self, harness: &Harness, output: &Path) -> Result<Command> {
        let mut job = harness.eztraced(self.ranks, &self.program, output)?;
        job.args(self.arguments);
        Ok(job)
    }
}
