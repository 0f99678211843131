//! Whose code a place is: the user's, that of a program that the user runs, a library's or the system's.

use rankscope_model::{Owner, Place};
use rustc_hash::FxHashSet;

/// Beginnings of modules' names.
const SYSTEM_MODULES: &[&str] = &[
    "libc.so",
    "libc-",
    "libm.so",
    "libm-",
    "libmvec",
    "ld-linux",
    "ld-2.",
    "linux-vdso",
    "libpthread",
    "librt.",
    "libdl.",
    "libstdc++",
    "libc++",
    "libgcc_s",
    "libgfortran",
    "libquadmath",
    "libflang",
    "libifcore",
    "libifport",
    "libimf",
    "libsvml",
    "libintlc",
    "libirc",
    "libpython",
    "python",
    "libffi",
    "libtbb",
    "libasan",
    "libtsan",
    "libjemalloc",
    "libtcmalloc",
];
const OPENMP_RUNTIMES: &[&str] = &["libgomp", "libomp", "libiomp", "libnvomp", "libcraymp"];
/// Parts of the names of libraries that do the work that a program asks of them.
const LIBRARY_MODULES: &[&str] = &[
    "blas",
    "blis",
    "lapack",
    "libmkl",
    "libflame",
    "libsci_",
    "libarmpl",
    "fftw",
    "libgsl",
    "libpetsc",
    "libslepc",
    "HYPRE",
    "mumps",
    "superlu",
    "metis",
    "scotch",
    "elpa",
    "libxc",
    "hdf5",
    "netcdf",
    "adios",
    "libz.",
    "libz-",
    "libzstd",
    "libbz2",
    "liblzma",
    "liblz4",
    "libcrypto",
    "libssl",
    "libsqlite",
    "libboost",
    "libPstream",
    "libcu",
    "libhip",
    "libmpi",
    "libopen-",
    "libpmix",
    "libuc",
    "libfabric",
    "mca_",
    ".cpython-",
    ".abi3.",
];
/// Parts of the names of functions that only wrap MPI, in libraries that are otherwise a program's own.
const WRAPPERS: &[&str] = &[
    "Pstream",
    "Foam::reduce",
    "Foam::returnReduce",
    "Foam::allReduce",
    "Foam::sumReduce",
    "boost::mpi::",
    "Teuchos::",
];
const LIBRARY_PACKAGES: &[&str] = &["numpy", "scipy", "pandas", "h5py", "netCDF4", "mpi4py", "petsc4py", "slepc4py"];
const SYSTEM_FOLDERS: &[&str] = &["/usr/include/", "/usr/lib/gcc/", "/include/c++/", "/rustc/", "/.cargo/registry/"];

/// The installed Python packages that call MPI, and so are the program rather than its tools.
pub struct Owners<'a>(FxHashSet<&'a str>);

impl<'a> Owners<'a> {
    pub fn new(on_call_paths: impl Iterator<Item = &'a Place>) -> Self {
        Self(on_call_paths.filter_map(package).filter(|package| !LIBRARY_PACKAGES.contains(package)).collect())
    }

    pub fn of(&self, place: &Place) -> Owner {
        let Place { function, path, module, .. } = place;
        let has_any = |text: &str, parts: &[&str]| parts.iter().any(|part| text.contains(part));
        let is_standard_python = || {
            path.starts_with('<')
                || place.file() == "rankscope.py"
                || has_any(path, &["/lib/python3", "/lib64/python3"])
        };
        match package(place) {
            Some(package) if self.0.contains(package) => Owner::Program,
            Some(_) => Owner::Library,
            _ if place.is_cut() || (module.is_empty() && is_standard_python()) => Owner::System,
            _ if SYSTEM_MODULES.iter().any(|start| module.starts_with(start)) || is_openmp_runtime(place) => {
                Owner::System
            }
            _ if has_any(path, SYSTEM_FOLDERS) || has_any(function, &["rankscope_begin", "rankscope_end"]) => {
                Owner::System
            }
            _ if ["std::", "__gnu_cxx::", "void std::"].iter().any(|start| function.starts_with(start)) => {
                Owner::System
            }
            _ if is_in_unnamed_library(place) => Owner::System,
            _ if (module.contains(".so") && has_any(module, LIBRARY_MODULES))
                || has_any(unqualified(function), WRAPPERS) =>
            {
                Owner::Library
            }
            // The script by which an installed package is started.
            _ if module.is_empty()
                && path.strip_suffix(place.file()).is_some_and(|folder| folder.ends_with("/bin/"))
                && !place.file().contains('.') =>
            {
                Owner::Program
            }
            _ if place.line > 0 => Owner::User,
            _ => Owner::Program,
        }
    }
}

/// Without template arguments, which may name anything.
fn unqualified(function: &str) -> &str {
    function.split('<').next().unwrap_or(function)
}

fn package(place: &Place) -> Option<&str> {
    let (_, inside) = place.path.rsplit_once("-packages/").filter(|_| place.module.is_empty())?;
    inside.split('/').next()
}

pub fn is_openmp_runtime(place: &Place) -> bool {
    OPENMP_RUNTIMES.iter().any(|runtime| place.module.starts_with(runtime))
}

/// A function without a symbol, in anything but the program's own executable.
pub fn is_in_unnamed_library(Place { function, module, .. }: &Place) -> bool {
    (module.contains(".so") || module.starts_with("python"))
        && function.strip_prefix(module.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with("+0x"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_code_has_its_owner() {
        let place = |function: &str, path: &str, module: &str| Place {
            function: function.into(),
            path: path.into(),
            line: u32::from(!path.is_empty()),
            module: module.into(),
        };
        let packages = "/usr/lib/python3/dist-packages";
        let [gpaw, numpy, ase] =
            ["gpaw", "numpy", "ase"].map(|name| place("f", &format!("{packages}/{name}/a.py"), ""));
        let owners = Owners::new([&gpaw, &numpy].into_iter());
        for (place, owner) in [
            (place("solve", "/home/a/solve.c", "blas_test"), Owner::User),
            (place("step", "/home/a/run.py", ""), Owner::User),
            (place("LAMMPS_NS::Verlet::run", "", "liblammps.so.0"), Owner::Program),
            (place("pw.x+0x1a40", "", "pw.x"), Owner::Program),
            (gpaw.clone(), Owner::Program),
            (numpy.clone(), Owner::Library),
            (ase, Owner::Library),
            (place("dgemm_", "/build/dgemm.f", "libblas.so.3"), Owner::Library),
            (place("Foam::UPstream::waitRequests", "", "libOpenFOAM.so"), Owner::Library),
            (place("libsolver.so+0x1a40", "", "libsolver.so"), Owner::System),
            (place("std::sort<double*>", "/usr/include/c++/12/bits/stl_algo.h", "app"), Owner::System),
            (place("dump", "/usr/lib/python3.11/json/__init__.py", ""), Owner::System),
        ] {
            assert_eq!(owners.of(&place), owner, "{place:?}");
        }
    }
}
