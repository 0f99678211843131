//! Events other than MPI calls: samples, regions and suspensions.

pub mod regions;
pub mod sampling;
pub mod suspension;
