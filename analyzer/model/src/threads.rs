//! What is known of a thread besides its calls.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::time::Ns;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sample {
    pub time: Ns,
    /// The CPU time that it stands for.
    pub weight: u32,
    /// Indexes [`crate::Trace::codes`].
    pub code: u32,
    /// The call that this computation leads up to.
    pub site: u32,
    /// The thread's number among the rank's, from 0 for the one that started MPI.
    pub thread: u32,
}

/// One thread's stay in a region.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    /// Indexes [`crate::Trace::regions`].
    pub region: u32,
    pub thread: u32,
    /// How many visits enclose it.
    pub depth: u32,
    /// Inside another visit to the same region, which counts the time already.
    pub is_recursive: bool,
    pub times: Range<Ns>,
}
