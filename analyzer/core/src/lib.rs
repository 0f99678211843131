//! Traces in, results out. No terminal, HTML or MPI.
//!
//! [`Run::load`] reads the ranks, matches them, puts them on one clock and finds the waits.
//! [`Summary::of`] explains a [`Window`] of that run. Each number is computed once, here.

#![deny(unsafe_code)]

mod anonymous;
pub mod bins;
pub mod causes;
pub mod clock;
pub mod compare;
mod computation;
pub mod critical_path;
mod cursor;
pub mod distributions;
pub mod efficiency;
pub mod findings;
mod gates;
mod interner;
mod job;
mod load;
mod machine;
pub mod matching;
pub mod names;
pub mod needs;
pub mod overlap;
pub mod phases;
mod prefetch;
pub mod profile;
pub mod programs;
pub mod quality;
mod rank;
mod ranks;
pub mod regions;
pub mod replay;
mod run;
pub mod sampled;
mod schedule;
mod spins;
pub mod status;
pub mod summary;
pub mod team;
pub mod units;
pub mod waits;
mod window;
pub mod yardstick;

pub use job::{Binding, Job};
pub use load::{LoadError, LoadOptions, Progress, Source};
pub use rank::{Ending, Outline, Rank, of_rows};
pub use ranks::Ranks;
pub use rankscope_format as format;
pub use run::{CallRef, Ns, Run, Scope, Site};
pub use summary::{Details, Summary};
pub use window::Window;
