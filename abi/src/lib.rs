//! Finds the MPI library at run time and speaks its ABI. This is the only code that knows Open MPI from MPICH.
//!
//! On x86-64 and aarch64 a handle travels in one integer register, whether it is an `int` or a pointer.
//! So one set of function types serves every MPI, and all that differs is the data in an [`Abi`].

mod abi;
pub mod launcher;
pub mod loader;
mod mpi;
#[cfg(feature = "system-mpi")]
mod system;

pub use abi::{Abi, Family, Handle, Status};
pub use launcher::LibraryError;
pub use mpi::datatypes::{Combiner, Contents};
pub use mpi::errors::ErrorScope;
pub use mpi::transport::MpiTransport;
pub use mpi::world::{Pending, Traffic, World};
pub use mpi::{DetectError, Mpi, Neighbours};
