//! Starts the MPI whose launcher started this process.

use std::path::PathBuf;

use anyhow::{Context, Result, anyhow};
use clap::Args;
use rankscope_abi::{Mpi, World};

pub const NAME_THE_LIBRARY: &str = "the library of the MPI that starts the job with --mpi-library /path/to/libmpi.so";

#[derive(Args, Default)]
pub struct MpiChoice {
    /// The MPI's library [default: that of the launcher]
    #[arg(long, value_name = "FILE")]
    mpi_library: Option<PathBuf>,
}

impl MpiChoice {
    pub fn start(&self, has_threads: bool) -> Result<World> {
        crate::terminal::output::distrust_terminal();
        let mpi = self.mpi_library.as_deref().map_or_else(Mpi::of_launcher, Mpi::in_library);
        let mpi = mpi.map_err(|error| anyhow!("{error}. Name {NAME_THE_LIBRARY}"))?;
        World::start(mpi, has_threads)
            .context("this MPI did not start, is older than MPI 3, or allows no threads. Use another")
    }
}
