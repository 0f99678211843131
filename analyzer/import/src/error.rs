//! Why a trace cannot be read at all.

use std::io;
use std::path::{Path, PathBuf};

use rankscope_format::limits;
use rankscope_format::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(
        "{0} does not exist. Give the folder that `trace-analyze run` wrote, or record one: trace-analyze run -- mpirun -np 4 ./app"
    )]
    NotFound(PathBuf),
    #[error("{0} {1}")]
    Refused(PathBuf, StoreError),
    #[error("cannot read {0}: {1}. Check its permissions")]
    Unreadable(PathBuf, io::Error),
    #[error(
        "{0} is not a trace: it holds no rank-N.trace files. Give the folder that `trace-analyze run` wrote, or a pack. \
         If this is that folder, the job never called MPI_Init, or is linked statically to MPI"
    )]
    NoRanks(PathBuf),
    #[error("{0}")]
    NothingReadable(String),
    #[error("the files of rank {0} and rank {1} are from different jobs. Keep each job's files in a folder of its own")]
    Mixed(u32, u32),
    #[error(
        "the files of {0} of the job's {1} ranks are missing, and the limit is {max}. Copy all hosts' files into the folder",
        max = limits::MISSING_RANKS
    )]
    TooFewRanks(usize, usize),
}

impl LoadError {
    pub(crate) fn of_store(path: &Path, error: StoreError) -> Self {
        match error {
            StoreError::Io(error) => Self::Unreadable(path.into(), error),
            refusal => Self::Refused(path.into(), refusal),
        }
    }
}
