//! What sampled code is for, as far as that decides the remedy.

use rankscope_graph::Run;
use rankscope_model::{Code, Owner, Place, ThreadState};

/// Parts of the names of libraries and Python packages that read and write files.
const IO_LIBRARIES: &[&str] = &["hdf5", "netcdf", "netCDF", "adios", "/h5py/", "/npyio", "/pandas/io/"];
/// Parts of the names of a language runtime's functions for files and formatted text.
const IO_FUNCTIONS: &[&str] = &[
    "printf",
    "scanf",
    "fwrite",
    "fread",
    "fputs",
    "fgets",
    "fflush",
    "fopen",
    "fclose",
    "open64",
    "unlink",
    "_gfortran_st_",
    "_gfortran_transfer",
    "for_write",
    "for_read",
    "ostream",
    "istream",
    "filebuf",
];
/// Parts of the names of the calls that wait for a lock, and not for another thread's work.
const LOCK_FUNCTIONS: &[&str] = &["mutex", "rwlock", "flock", "lockf", "fcntl", "critical", "omp_set_lock"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CodeKind {
    Computing,
    /// In any state, and with the formatting of text.
    Io,
    Sleep,
    Lock,
    /// Waiting for a thread, a condition or a barrier.
    OtherThreads,
    Child,
    Kernel,
    /// Inside mpi4py, and outside MPI.
    Binding,
}

impl CodeKind {
    /// By code.
    pub(crate) fn all(run: &Run) -> Vec<Self> {
        let of_places =
            Vec::from_iter(run.places.iter().zip(&run.roles).map(|(place, role)| Self::of_place(place, role.owner)));
        let of_code = |code: &Code| {
            let mut beneath =
                run.stacks.places(code.stack).take_while(|&it| run.roles[it as usize].owner < Owner::User);
            match (code.state, beneath.find_map(|place| of_places[place as usize])) {
                _ if code.is_io() => Self::Io,
                (ThreadState::Sleep, _) => Self::Sleep,
                (ThreadState::Child, _) => Self::Child,
                (ThreadState::Lock, Some(Self::Lock)) => Self::Lock,
                (ThreadState::Lock, _) => Self::OtherThreads,
                (_, Some(kind @ (Self::Io | Self::Binding))) => kind,
                (ThreadState::Kernel, _) => Self::Kernel,
                _ => Self::Computing,
            }
        };
        run.codes.iter().map(of_code).collect()
    }

    fn of_place(Place { function, path, module, .. }: &Place, owner: Owner) -> Option<Self> {
        let has_any = |text: &str, parts: &[&str]| parts.iter().any(|part| text.contains(part));
        match owner {
            Owner::Program | Owner::User => None,
            _ if module.starts_with("MPI.") => Some(Self::Binding),
            _ if has_any(module, IO_LIBRARIES) || has_any(path, IO_LIBRARIES) => Some(Self::Io),
            Owner::System if has_any(function, IO_FUNCTIONS) => Some(Self::Io),
            Owner::System if has_any(function, LOCK_FUNCTIONS) => Some(Self::Lock),
            _ => None,
        }
    }
}
