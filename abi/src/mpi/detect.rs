//! Finding a loaded MPI, and telling its family.

use std::ffi::c_int;

use super::{Functions, Mpi};
use crate::abi::{Abi, Family};
use crate::loader::{self, LookupScope};

#[derive(Debug, thiserror::Error)]
pub enum DetectError {
    #[error("this MPI has no profiling interface (PMPI_Init), as with a serial stub; link a real MPI to trace it")]
    NoProfilingInterface,
    #[error(
        "{0} is not of the Open MPI or MPICH families or the standard ABI; if it implements MPI 3, \
         build trace-analyze with `--features system-mpi` and this MPI's mpicc on PATH"
    )]
    UnknownFamily(String),
}

impl Mpi {
    /// The MPI that code at `caller` uses: whichever module defines its `PMPI_Init`. Works before `MPI_Init`.
    pub fn used_by(caller: usize) -> Result<Self, DetectError> {
        let init = loader::next_definition(c"PMPI_Init", caller).ok_or(DetectError::NoProfilingInterface)?;
        let name = loader::with_module_at(init, |module| module.name.to_owned()).unwrap_or_default();
        LookupScope::of_loaded(&name)
            .and_then(Self::in_scope)
            .ok_or_else(|| DetectError::UnknownFamily(name.to_string_lossy().into()))
    }

    pub fn in_scope(scope: LookupScope) -> Option<Self> {
        #[cfg(feature = "system-mpi")]
        if let Some(abi) = crate::system::abi(scope) {
            return Some(Self { family: Family::System, abi, scope, calls: Functions::find(scope) });
        }
        let (family, abi) = if abi_major_version(scope) >= 1 {
            (Family::Standard, Abi::STANDARD)
        } else if let Some(abi) = Abi::open_mpi(|name| scope.variable(name)) {
            (Family::OpenMpi, abi)
        } else {
            scope.symbol(c"MPIR_Dup_fn")?;
            (Family::Mpich, Abi::MPICH)
        };
        Some(Self { family, abi, scope, calls: Functions::find(scope) })
    }
}

/// MPICH 5 and Intel MPI have the query in their native libraries too, and answer −1.
fn abi_major_version(scope: LookupScope) -> c_int {
    let (mut major, mut minor) = (-1, -1);
    if let Some(address) = scope.symbol(c"PMPI_Abi_get_version") {
        // SAFETY: the standard gives this signature and allows the call before `MPI_Init`.
        let query: extern "C" fn(*mut c_int, *mut c_int) -> c_int = unsafe { std::mem::transmute(address) };
        query(&raw mut major, &raw mut minor);
    }
    major
}
