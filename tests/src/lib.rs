//! The harness for testing real MPI programs under the real library, read by the real command.
//!
//! ```ignore
//! for mpi in mpis() {
//!     let sandbox = Sandbox::new();
//!     let program = sandbox.compile(&mpi, RING);
//!     let recording = sandbox.record(mpi.launch(2, program).arg("10"));
//!     assert_eq!(recording.summary.messages.matched, 20);
//! }
//! ```
//!
//! A failed test shows every command that it ran, with its output, and keeps its folder.

mod bindfs;
mod cluster;
pub mod counting;
mod outcome;
mod place;
mod prerequisites;
mod sandbox;
mod slurm;
pub mod summary;
mod turn;

pub use bindfs::Bindfs;
pub use cluster::{Cluster, Host};
pub use outcome::Outcome;
pub use place::Place;
pub use prerequisites::{debian_library, debian_mpi4py, matrix_mpis, mpich, mpis, open_mpi, require, trace_analyze};
pub use rankscope_machine::{Mpi, Wrap, find_program};
pub use sandbox::{Recording, Sandbox, await_that, traced};
pub use slurm::{BatchJob, Slurm};
pub use summary::Summary;

/// The plainest job: its ranks pass a message around as often as its argument says.
pub const RING: &str = "tests/programs/ring.c";
