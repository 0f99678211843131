//! Real jobs whose traces are small, large and odd.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use rankscope_machine::workspace;

use super::rig::Rig;

pub struct Job {
    pub name: &'static str,
    pub ranks: usize,
    program: PathBuf,
    arguments: &'static [&'static str],
}

/// Real applications, with no more ranks than a small machine has cores. Puts their inputs in the rig's folder.
pub fn applications(rig: &Rig) -> Result<[Job; 2]> {
    fs::copy(workspace::root().join("tests/benchmarks/small_melt.lammps"), rig.folder.join("in.melt"))?;
    fs::copy(workspace::root().join("tests/programs/hpccinf.txt"), rig.folder.join("hpccinf.txt"))?;
    Ok([
        Job { name: "lammps", ranks: 2, program: "lmp".into(), arguments: &["-screen", "none", "-in", "in.melt"] },
        Job { name: "hpcc", ranks: 2, program: "hpcc".into(), arguments: &[] },
    ])
}

pub fn all(rig: &Rig) -> Result<Vec<Job>> {
    let own = |name, ranks, source, arguments| {
        anyhow::Ok(Job { name, ranks, program: rig.compile(&format!("tests/benchmarks/{source}"))?, arguments })
    };
    let mut jobs = vec![own("tiny", 2, "stencil.c", &["64", "64", "10"])?];
    jobs.extend(applications(rig)?);
    jobs.push(own("all-to-all", 16, "all_to_all.c", &[])?);
    jobs.push(own("master-workers", 4, "master_workers.c", &[])?);
    jobs.push(own("communicators", 4, "communicators.c", &[])?);
    Ok(jobs)
}

impl Job {
    pub fn untraced(&self, rig: &Rig) -> Command {
        let mut job = rig.mpi.launch(self.ranks, &self.program);
        job.current_dir(&rig.folder).args(self.arguments);
        job
    }

    pub fn eztraced(&self, rig: &Rig, output: &Path) -> Result<Command> {
        let mut job = rig.eztraced(self.ranks, &self.program, output)?;
        job.args(self.arguments);
        Ok(job)
    }
}
