//! What the tracer knows of MPI's objects: communicators, windows, files and datatypes.

pub mod communicators;
pub mod datatypes;
