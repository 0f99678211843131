//! `librankscope.so`: records an MPI program through `LD_PRELOAD`, under any MPI, and is never noticed.
//!
//! A call enters at `interpose` and goes to its class in `wrappers`, which takes a lane from `recorder`, finds the call
//! path in `stacks` and the communicator in `mpi`, and makes the real call through `linking`. `storage` gets the record
//! to disk.

mod checks;
mod interpose;
mod linking;
mod mpi;
mod recorder;
mod runtime;
mod sources;
mod stacks;
mod storage;
mod wrappers;
