//! Named stretches of time, from any source but MPI's calls.
//!
//! An importer that adds a track to a rank gets it moved onto the common clock, summed in the table of regions,
//! selectable with `--region`, and drawn in the timeline. The exports take only the tracks of threads.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::time::Ns;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Track {
    pub owner: TrackOwner,
    /// In the order begun. Any two are apart, or one lies inside the other.
    pub slices: Vec<Slice>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum TrackOwner {
    /// Indexes the rank's threads. That thread's calls and waits lie inside the slices.
    Thread(u32),
    /// Something that makes no MPI calls, such as a queue of a GPU.
    Named(String),
}

/// One visit to a region.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Slice {
    /// Indexes [`crate::Trace::regions`].
    pub region: u32,
    /// How many slices enclose it.
    pub depth: u32,
    /// Inside another visit to the same region, which counts the time already.
    pub is_recursive: bool,
    pub times: Range<Ns>,
}

impl Track {
    pub fn thread(&self) -> Option<usize> {
        if let TrackOwner::Thread(thread) = self.owner { Some(thread as usize) } else { None }
    }
}
