//! A run in, results out. Results are typed values with their numbers; `rankscope_present` words them.
//!
//! [`Summary::of`] explains a [`Window`] of a run. Each number is computed once, here.

#![deny(unsafe_code)]

pub mod activity;
pub mod bins;
pub mod causes;
pub mod check;
pub mod compare;
mod computation;
mod contention;
pub mod critical_path;
pub mod distributions;
pub mod efficiency;
mod epochs;
pub mod findings;
pub mod location;
pub mod machine_profile;

pub mod iterations;
pub mod memory;
pub mod overlap;
pub mod phases;
pub mod profile;
pub mod regions;
pub mod replay;
mod roles;
pub mod sampled;
pub mod sites;
pub mod slow_transfers;
pub mod status;
pub mod summary;
pub mod truncation;
mod window;

pub use summary::{Details, Summary};
pub use window::Window;
