//! A real Slurm of two nodes on one machine.
//!
//! ```ignore
//! let Some(slurm) = Slurm::boot(&sandbox) else { return };
//! let job = slurm.submit(&sandbox.path(""), "#!/bin/sh\nsrun ./app", &[("SLURM_MPI_TYPE", "pmi2")]);
//! assert_eq!(job.wait_for_end(), "COMPLETED");
//! ```
//!
//! Its daemons and jobs live in namespaces whose only network is loopback. So they meet no other Slurm, change none of
//! the machine's files, and end with the test. It needs root: Slurm calls `setgroups`, which a user namespace refuses.

mod job;

use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::{env, fs};

pub use job::BatchJob;
use rankscope_machine::find_program;

use crate::{Outcome, Sandbox, require, trace_analyze};

const NAMESPACES: [&str; 4] = ["--net", "--uts", "--ipc", "--mount"];

/// How ranks reach each other between the nodes.
const TRANSPORTS: [(&str, &str); 4] = [
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "tcp,self"),
    ("OMPI_MCA_btl_tcp_if_include", "lo"),
    // MPICH 4.0 hangs in MPI_Finalize over UCX's TCP.
    ("UCX_TLS", "posix,self"),
];

pub struct Slurm<'a> {
    sandbox: &'a Sandbox,
    folder: PathBuf,
    unshare: Child,
}

impl<'a> Slurm<'a> {
    pub const NODES: [&'static str; 2] = ["node1", "node2"];

    /// `None` skips the test. Mount what jobs will use first: they see no later mount.
    pub fn boot(sandbox: &'a Sandbox) -> Option<Self> {
        let may_unshare = sandbox.run(Command::new("unshare").args(NAMESPACES).arg("true")).code == 0;
        require("root", may_unshare.then_some(()))?;
        for program in ["ip", "munged", "slurmctld", "slurmd", "sbatch"] {
            require(program, find_program(program))?;
        }
        let folder = sandbox.path("slurm");
        fs::create_dir_all(folder.join("bin")).unwrap();
        symlink(trace_analyze(), folder.join("bin/trace-analyze")).unwrap();
        let configuration = include_str!("slurm.conf").replace("$FOLDER", folder.to_str().unwrap());
        fs::write(folder.join("slurm.conf"), configuration).unwrap();

        let mut unshare = Command::new("unshare");
        unshare.args(NAMESPACES).args(["--pid", "--kill-child", "--mount-proc", "sh", "-ec", include_str!("boot.sh")]);
        unshare.env("SLURM_CONF", folder.join("slurm.conf")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut slurm = Self { sandbox, folder, unshare: unshare.spawn().unwrap() };
        let answer = BufReader::new(slurm.unshare.stdout.take().unwrap()).lines().next();
        assert!(answer.is_some(), "Slurm did not start; its logs are in {}", slurm.folder.display());
        Some(slurm)
    }

    /// Hands `script` to `sbatch` in `folder`, with the command under test on `PATH`.
    pub fn submit(&self, folder: &Path, script: &str, variables: &[(&str, &str)]) -> BatchJob<'_> {
        let script_path = self.folder.join("job.sh");
        fs::write(&script_path, script).unwrap();
        let path = format!("{}/bin:{}", self.folder.display(), env::var("PATH").unwrap());
        let mut sbatch = self.client("sbatch");
        sbatch.env("PATH", path).envs(TRANSPORTS).envs(variables.iter().copied());
        sbatch.arg("--parsable").arg("--chdir").arg(folder).arg("--output").arg(self.folder.join("%j.out"));
        let id = self.sandbox.run(sbatch.arg(script_path)).expect_success().stdout;
        BatchJob::new(self, id.trim())
    }

    #[track_caller]
    fn scontrol(&self, arguments: &[&str]) -> Outcome {
        self.sandbox.run(self.client("scontrol").args(arguments)).expect_success()
    }

    /// One of Slurm's commands, on the login host.
    fn client(&self, program: &str) -> Command {
        let unshare = self.unshare.id();
        let mut command = Command::new("nsenter");
        command.arg(format!("--target={unshare}")).args(NAMESPACES);
        command.arg(format!("--pid=/proc/{unshare}/ns/pid_for_children")).arg(program);
        command.env("SLURM_CONF", self.folder.join("slurm.conf"));
        command
    }
}

impl Drop for Slurm<'_> {
    fn drop(&mut self) {
        // This closes the input first, and returns when every process in the namespaces is gone.
        let _ = self.unshare.wait();
    }
}
