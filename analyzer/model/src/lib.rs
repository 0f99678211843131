//! What a trace consists of. This is data with its accessors; the algorithms are in the crates above.

#![deny(unsafe_code)]

mod anomalies;
mod calls;
mod checked;
mod code;
mod comm;
mod computation;
mod cursor;
mod dependencies;
mod ids;
mod job;
mod operations;
mod prefetch;
mod rank;
mod ranks;
mod resources;
mod samples;
mod stacks;
mod time;
mod trace;
mod tracks;
mod waits;

pub use anomalies::{Anomalies, Anomaly, Detail, Tally};
pub use calls::{Arguments, LastCall, Operand, Peer, Polls, Total};
pub use checked::{Checked, Wildcards};
pub use code::{Code, Owner, Place, Region, Role, Site, file_name, own_places};
pub use comm::{Communicator, PeerGroups};
pub use cursor::Cursor;
pub use dependencies::{Arrival, Certainty, Dependency, Prerequisite};
pub use ids::{CallRef, Number, Numbered, Row, Rows, SiteId, WorldRank};
pub use job::{Binding, Job};
pub use operations::{Instance, Kind, Message, Operation, Operations};
pub use prefetch::prefetch;
pub use rank::{Crash, Ending, Life, Rank, RankMetadata, Resumed, of_rows};
pub use ranks::Ranks;
pub use rankscope_format::record::samples::ThreadState;
pub use resources::Resources;
pub use samples::Sample;
pub use stacks::{Stack, Stacks};
pub use time::{Ns, overlap, seconds};
pub use trace::{Clocks, Handles, Imported, Trace};
pub use tracks::{Slice, Track, TrackOwner};
pub use waits::{Pattern, Wait};
