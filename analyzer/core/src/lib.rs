//! Traces in, results out. Results are typed values with their numbers; `rankscope_present` words them.
//!
//! [`Run::load`] reads the ranks, matches them, puts them on one clock and finds the waits.
//! [`Summary::of`] explains a [`Window`] of that run. Each number is computed once, here.

#![deny(unsafe_code)]

pub mod activity;
pub mod bins;
pub mod causes;
pub mod compare;
mod computation;
mod contention;
pub mod critical_path;
pub mod distributions;
pub mod efficiency;
pub mod findings;
pub mod location;
pub mod machine_profile;
mod main_loop;
pub mod overlap;
pub mod phases;
pub mod profile;
pub mod regions;
pub mod replay;
pub mod sampled;
pub mod sites;
pub mod slow_transfers;
pub mod status;
pub mod summary;
mod window;

pub use rankscope_format as format;
pub use rankscope_graph::Run;
pub use rankscope_import::{LoadError, LoadOptions, Progress, Source, programs};
pub use rankscope_model::{Binding, CallRef, Ending, Job, Ns, Outline, Rank, Ranks, Scope, Site, of_rows};
pub use summary::{Details, Summary};
pub use window::Window;
pub use {
    rankscope_exec as team, rankscope_model as matching, rankscope_model as names, rankscope_model as quality,
    rankscope_model as waits,
};
use {
    rankscope_graph::schedule, rankscope_model as cursor, rankscope_model as gates, rankscope_model as job,
    rankscope_model as prefetch, rankscope_model as rank,
};

pub mod clock {
    pub use rankscope_graph::ClockReport;
    pub use rankscope_graph::clock::offset;
}

pub mod needs {
    pub use rankscope_graph::{is_buffered, is_synchronous};
    pub use rankscope_model::{Certainty, Need};
}

mod run {
    pub use rankscope_graph::Run;
    pub use rankscope_model::{CallRef, Ns};
}
