//! A rank's memory, and its input and output.

use serde::{Deserialize, Serialize};

use crate::time::Ns;

/// In bytes, as in [`rankscope_format::record::Resources`].
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Resources {
    pub time: Ns,
    pub resident: u64,
    pub peak_resident: u64,
    /// Of the host or the control group. 0 if unknown.
    pub memory_limit: u64,
    pub is_limited_by_cgroup: bool,
    pub memory_available: u64,
    /// Since the trace began.
    pub read: u64,
    pub written: u64,
}
