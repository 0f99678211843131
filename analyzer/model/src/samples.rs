//! Samples of what a thread was running.

use serde::{Deserialize, Serialize};

use crate::ids::SiteId;
use crate::time::Ns;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub time: Ns,
    /// The time that it stands for.
    pub weight_ns: u32,
    /// Indexes [`crate::Trace::codes`].
    pub code: u32,
    /// The call that this computation leads up to.
    pub site: SiteId,
    /// Indexes the rank's threads. Those that never called MPI are numbered on from there.
    pub thread: u32,
}
