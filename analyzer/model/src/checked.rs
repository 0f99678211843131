//! What a rank has noted under `run --check`.

use std::collections::BTreeMap;

use rankscope_format::record::check::{Layout, Misuse, Signature, WindowMemory};
use serde::{Deserialize, Serialize};

use crate::ids::SiteId;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checked {
    /// These two are by the numbers that annotations give.
    pub signatures: BTreeMap<u32, Signature>,
    pub layouts: BTreeMap<u32, Layout>,
    /// By window.
    pub windows: BTreeMap<u32, WindowMemory>,
    /// How often each happened, at a site and perhaps with a second.
    pub misuses: BTreeMap<(Misuse, SiteId, Option<SiteId>), u64>,
}

/// What a receive or probe left open.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wildcards {
    pub any_source: bool,
    pub any_tag: bool,
}
