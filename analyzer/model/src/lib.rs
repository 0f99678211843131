//! What a trace consists of. This is data with its accessors; the algorithms are in the crates above.

#![deny(unsafe_code)]

mod anomalies;
mod code;
mod computation;
mod cursor;
mod dependencies;
mod ids;
mod job;
mod operations;
mod prefetch;
mod rank;
mod ranks;
mod samples;
mod scope;
mod stacks;
mod time;
mod trace;
mod tracks;
mod waits;

pub use anomalies::{Anomalies, Anomaly, Detail, Tally};
pub use code::{Code, Place, Region, Site, file_name};
pub use cursor::Cursor;
pub use dependencies::{Arrival, Certainty, Dependency, Prerequisite};
pub use ids::{CallRef, Number, Numbered};
pub use job::{Binding, Job};
pub use operations::{Instance, Kind, Message, Operation, Operations};
pub use prefetch::prefetch;
pub use rank::{Ending, Rank, RankMetadata, Resumed, of_rows};
pub use ranks::Ranks;
pub use samples::Sample;
pub use scope::{PeerGroups, Scope};
pub use stacks::{Stack, Stacks};
pub use time::{Ns, seconds};
pub use trace::{Clocks, Handles, Imported, Trace};
pub use tracks::{Slice, Track, TrackOwner};
pub use waits::{Pattern, Wait};
