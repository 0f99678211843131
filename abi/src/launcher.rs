//! The library of whichever MPI launched this process, for a program that is linked against none.

use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, iter};

use crate::loader::Scope;
use crate::mpi::{DetectError, Mpi};

const OPEN_MPI: &[&str] = &["libmpi.so.40"];
/// Debian's name, upstream's and Intel's, MVAPICH's, and Cray's.
const MPICH: &[&str] = &["libmpich.so.12", "libmpi.so.12", "libmpi.so.0", "libmpi_cray.so.12"];
/// How the programs that start ranks begin their names.
const LAUNCHERS: &[&str] = &["hydra_", "mpiexec", "mpirun", "orte", "prte"];
const LIBRARY_FOLDERS: &[&str] = &["lib", "lib64", "lib/release"];

#[derive(Debug, thiserror::Error)]
pub enum LibraryError {
    #[error("cannot find the MPI's library ({0}) beside its launcher or on the loader's path")]
    NotFound(String),
    #[error("cannot load the MPI's library: {0}")]
    Unloadable(String),
    #[error(transparent)]
    Unknown(#[from] DetectError),
}

/// Where the nearest launcher among this process's ancestors is installed.
fn launcher_prefix() -> Option<PathBuf> {
    let parent = |process: &u32| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    let is_launcher = |program: &PathBuf| {
        LAUNCHERS.iter().any(|start| program.file_name().unwrap_or_default().as_bytes().starts_with(start.as_bytes()))
    };
    let ancestors = iter::successors(Some(std::os::unix::process::parent_id()), parent);
    let launcher = ancestors.filter_map(|process| fs::read_link(format!("/proc/{process}/exe")).ok()).find(is_launcher);
    Some(launcher?.parent()?.parent()?.into())
}

fn load(library: &Path) -> Result<Scope, String> {
    Scope::load(&CString::new(library.as_os_str().as_bytes()).map_err(|error| error.to_string())?)
}

impl Mpi {
    pub fn in_library(library: &Path) -> Result<Self, LibraryError> {
        Self::known(load(library).map_err(LibraryError::Unloadable)?, library)
    }

    fn known(scope: Scope, library: &Path) -> Result<Self, LibraryError> {
        Ok(Self::in_scope(scope).ok_or_else(|| DetectError::UnknownFamily(library.display().to_string()))?)
    }

    /// The environment tells the family, and the launcher's own place tells which installation.
    pub fn of_launcher() -> Result<Self, LibraryError> {
        if cfg!(feature = "system-mpi") {
            return Self::known(Scope::global(), Path::new("the linked MPI"));
        }
        let names = match ["OMPI_COMM_WORLD_SIZE", "PMI_RANK"].map(|name| env::var_os(name).is_some()) {
            [true, _] => OPEN_MPI.to_vec(),
            [_, true] => MPICH.to_vec(),
            _ => [OPEN_MPI, MPICH].concat(),
        };
        // Intel's mpirun is a script that starts the first Hydra on PATH, which may be another MPI's.
        let intel = env::var_os("I_MPI_MPIRUN").and(env::var_os("I_MPI_ROOT")).map(PathBuf::from);
        let folders = intel
            .into_iter()
            .chain(launcher_prefix())
            .flat_map(|prefix| LIBRARY_FOLDERS.iter().map(move |lib| prefix.join(lib)));
        let mut beside = folders.flat_map(|folder| names.iter().map(move |name| folder.join(name)));
        if let Some(library) = beside.find(|library| library.is_file()) {
            return Self::in_library(&library);
        }
        let found = names.iter().map(Path::new).find_map(|name| Some((load(name).ok()?, name)));
        let (scope, name) = found.ok_or_else(|| LibraryError::NotFound(names.join(", ")))?;
        Self::known(scope, name)
    }
}
