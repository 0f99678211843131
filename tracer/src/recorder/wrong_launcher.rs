//! Under another MPI's launcher, each process becomes a job of one rank, and nothing tells the user.

use rankscope_abi::launcher;
use rankscope_format::record::Notice;

use super::process::Process;
use crate::runtime::{job, trouble};

/// For a rank that is alone in its world.
pub fn check_started_alone(process: &Process) {
    let sizes = launcher::job_sizes();
    // A launcher that asked for one rank may itself run inside a larger job.
    if let Some(&(variable, launched)) = sizes.first().filter(|_| sizes.iter().all(|&(_, size)| size > 1)) {
        process.storage.notice(Notice::StartedAlone { variable: variable.into(), launched });
        if job::seems_first_rank() {
            trouble::say(format_args!(
                "the launcher started {launched} processes, but MPI_COMM_WORLD has one rank. \
                 If they should be one job, use the launcher of the MPI that the program was built with"
            ));
        }
    }
}
