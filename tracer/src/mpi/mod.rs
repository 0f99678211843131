//! What the tracer knows of the MPI library and its objects: communicators, windows, files and datatypes.

pub mod communicators;
pub mod datatypes;
pub mod library;
