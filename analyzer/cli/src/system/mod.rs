//! What the command needs from the machine: memory, files, an MPI, and a place for the tracer.

pub mod distributed;
pub mod files;
pub mod library;
pub mod spill;
pub mod world;
