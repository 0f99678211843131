//! What the launcher tells a process: the size of its job, and which MPI's library to load if it is linked against none.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ffi::CString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs, iter};

use crate::loader::LookupScope;
use crate::mpi::{DetectError, Mpi};

const OPEN_MPI: &[&str] = &["libmpi.so.40"];
/// Debian's name, upstream's and Intel's, and MVAPICH's. Cray's are found by [`cray_libraries`].
const MPICH: &[&str] = &["libmpich.so.12", "libmpi.so.12", "libmpi.so.0"];
const CRAY_COMPILERS: &[&str] = &["cray", "gnu", "intel", "nvidia", "amd", "aocc"];
/// Links to the site's default version, for every compiler.
const CRAY_DEFAULTS: &str = "/opt/cray/pe/lib64";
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

/// The job's size by each variable that gives it, the innermost launcher's first.
pub fn job_sizes() -> Vec<(&'static str, u32)> {
    let variables = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "FLUX_JOB_SIZE", "SLURM_STEP_NUM_TASKS"];
    variables.into_iter().filter_map(|name| Some((name, env::var(name).ok()?.parse().ok()?))).collect()
}

/// The process's rank by its launcher's word, for before MPI can tell.
pub fn own_rank() -> Option<u32> {
    let variables = ["OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "LAMRANK", "SLURM_PROCID"];
    variables.into_iter().find_map(|name| env::var(name).ok()?.parse().ok())
}

pub fn is_launcher(program: &Path) -> bool {
    LAUNCHERS.iter().any(|start| program.file_name().unwrap_or_default().as_bytes().starts_with(start.as_bytes()))
}

/// Where the nearest launcher among this process's ancestors is installed.
fn launcher_prefix() -> Option<PathBuf> {
    let parent = |process: &u32| {
        let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    let ancestors = iter::successors(Some(std::os::unix::process::parent_id()), parent);
    let launcher = ancestors
        .filter_map(|process| fs::read_link(format!("/proc/{process}/exe")).ok())
        .find(|program| is_launcher(program));
    Some(launcher?.parent()?.parent()?.into())
}

fn load(library: &Path) -> Result<LookupScope, String> {
    LookupScope::load(&CString::new(library.as_os_str().as_bytes()).map_err(|error| error.to_string())?)
}

/// The families that may have started this process, the likelier first.
///
/// `PMI_RANK` proves nothing: Slurm, Flux and PALS set it for any MPI. It only favours MPICH, which always speaks PMI.
fn families() -> &'static [&'static [&'static str]] {
    let is_set = |name| env::var_os(name).is_some();
    if is_set("OMPI_COMM_WORLD_SIZE") {
        &[OPEN_MPI]
    } else if is_set("MPI_LOCALNRANKS") {
        // Hydra's own.
        &[MPICH]
    } else if is_set("PMI_RANK") && !is_set("PMIX_RANK") || is_set("CRAY_MPICH_DIR") {
        &[MPICH, OPEN_MPI]
    } else {
        &[OPEN_MPI, MPICH]
    }
}

fn in_prefix(prefix: PathBuf) -> impl Iterator<Item = PathBuf> {
    LIBRARY_FOLDERS.iter().map(move |lib| prefix.join(lib))
}

/// The folders of the MPI that the user has chosen, as by `module load`.
fn chosen_folders() -> Vec<PathBuf> {
    let list = |name| env::var_os(name).iter().flat_map(env::split_paths).collect::<Vec<_>>();
    let compiler = list("PATH").into_iter().find_map(|folder| folder.join("mpicc").canonicalize().ok());
    let prefixes =
        list("CRAY_MPICH_DIR").into_iter().chain(compiler.and_then(|path| Some(path.parent()?.parent()?.into())));
    list("LD_LIBRARY_PATH").into_iter().chain(prefixes.flat_map(in_prefix)).collect()
}

fn libraries_in(folder: &Path) -> Vec<PathBuf> {
    let of_family = |&names: &&[&str]| {
        let cray = if names == MPICH { cray_libraries(folder) } else { Vec::new() };
        names.iter().map(|name| folder.join(name)).chain(cray).filter(|path| path.is_file()).collect::<Vec<_>>()
    };
    families().iter().flat_map(of_family).collect()
}

/// Cray names its library after the compiler and its version: `libmpi_gnu_123.so.12`. The loaded compiler's come first.
fn cray_libraries(folder: &Path) -> Vec<PathBuf> {
    let loaded = env::var("PE_ENV").unwrap_or_default().to_lowercase();
    let ranked = |path: PathBuf| {
        let build = path.file_name()?.to_str()?.strip_prefix("libmpi_")?.strip_suffix(".so.12")?;
        let (compiler, version) = build.split_once('_').unwrap_or((build, "0"));
        let place = CRAY_COMPILERS.iter().position(|&known| known == compiler)?;
        Some((compiler != loaded, place, Reverse(version.parse::<u32>().ok()?), path))
    };
    let found: BTreeSet<_> =
        fs::read_dir(folder).into_iter().flatten().filter_map(|it| ranked(it.ok()?.path())).collect();
    found.into_iter().map(|(.., path)| path).collect()
}

impl Mpi {
    pub fn in_library(library: &Path) -> Result<Self, LibraryError> {
        Self::known(load(library).map_err(LibraryError::Unloadable)?, library)
    }

    fn known(scope: LookupScope, library: &Path) -> Result<Self, LibraryError> {
        Ok(Self::in_scope(scope).ok_or_else(|| DetectError::UnknownFamily(library.display().to_string()))?)
    }

    /// The library beside the launcher. `srun` and its like belong to no MPI, so then the environment decides.
    pub fn of_launcher() -> Result<Self, LibraryError> {
        if cfg!(feature = "system-mpi") {
            return Self::known(LookupScope::global(), Path::new("the linked MPI"));
        }
        // Intel's mpirun is a script that starts the first Hydra on PATH, which may be another MPI's.
        let intel = env::var_os("I_MPI_MPIRUN").and(env::var_os("I_MPI_ROOT")).map(PathBuf::from);
        let mut beside = intel.into_iter().chain(launcher_prefix()).flat_map(in_prefix);
        if let Some(library) = beside.find_map(|folder| libraries_in(&folder).into_iter().next()) {
            return Self::in_library(&library);
        }
        let names = families().concat();
        let chosen = chosen_folders().into_iter().flat_map(|folder| libraries_in(&folder));
        let usual = names.iter().map(PathBuf::from).chain(libraries_in(Path::new(CRAY_DEFAULTS)));
        let found = chosen.chain(usual).find_map(|library| Some((load(&library).ok()?, library)));
        let (scope, library) = found.ok_or_else(|| LibraryError::NotFound(names.join(", ")))?;
        Self::known(scope, &library)
    }
}
