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
mod scope;
mod threads;
mod time;
mod trace;
mod waits;

pub use anomalies::{Anomaly, Detail, Quality, Tally};
pub use code::{Code, Place, Region, Site, file_name};
pub use cursor::Cursor;
pub use dependencies::{Certainty, Entry, Need, Source};
pub use ids::{CallRef, Number, Numbered};
pub use job::{Binding, Job};
pub use operations::{Instance, Kind, Message, Operation, Operations};
pub use prefetch::prefetch;
pub use rank::{Ending, Outline, Rank, Resumed, of_rows};
pub use ranks::Ranks;
pub use scope::{PeerGroups, Scope};
pub use threads::{Sample, Visit};
pub use time::{Ns, seconds};
pub use trace::{Clocks, Handles, Imported, Trace};
pub use waits::{Pattern, Wait};
