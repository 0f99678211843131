//! `RANKSCOPE_CHECK=1`: finds the misuse that one rank can see, and notes what the analyzer needs to find the rest.
//!
//! All that asks MPI anything comes after the real call, which has then accepted the arguments.

mod buffers;
mod checker;
mod datatypes;
pub mod errors;
pub mod misuses;
mod objects;
mod pending;
pub mod threads;

use std::sync::{LazyLock, Mutex, MutexGuard};

use rankscope_abi::ErrorScope;
use rankscope_format::record::Record;
use rankscope_format::record::check::CheckRecord;

pub use self::checker::{Checker, Returned};
use crate::recorder::process::Process;
use crate::runtime::trouble::lock;

/// Threads share it, since one may complete another's request. It is never held during a real call.
pub fn checker() -> MutexGuard<'static, Checker> {
    static CHECKER: LazyLock<Mutex<Checker>> = LazyLock::new(Mutex::default);
    lock(&CHECKER)
}

/// A job that uses only sessions has no world, and no thread level of its own.
pub fn begin(process: &Process, has_world: bool) {
    process.storage.record(&Record::Check(CheckRecord::Begun));
    if has_world {
        threads::begin(process);
        for comm in [process.mpi.abi.comm_world, process.mpi.abi.comm_self] {
            errors::stand_in(process, ErrorScope::Communicator, comm);
        }
    }
}
