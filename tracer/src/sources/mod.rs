//! Events other than MPI calls: samples, regions, resources and suspensions.

pub mod regions;
pub mod resources;
pub mod sampling;
pub mod suspension;
