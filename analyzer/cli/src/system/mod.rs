//! What the command needs from the machine: memory, an MPI, and a place for the tracer.

pub mod distributed;
pub mod library;
pub mod spill;
pub mod world;
