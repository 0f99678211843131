//! The texts that events refer to by number. All are given first, so that any stretch can be encoded on its own.

use rankscope_graph::Run;
use rankscope_model::Pattern;
use rustc_hash::FxHashMap;

use super::messages::{DebugAnnotation, InternedData, Name, SourceLocation};

/// The instant at which a message's flow ends.
pub const ARRIVAL: &str = "message";

#[derive(Clone, Copy)]
pub enum Detail {
    Bytes = 1,
    Tag,
    Sender,
    LateRank,
    Polls,
}

/// In the order of [`Detail`].
const DETAILS: [&str; 5] = ["bytes", "tag", "sender", "late_rank", "failed_polls"];

impl Detail {
    pub fn of(self, uint_value: u64) -> DebugAnnotation {
        DebugAnnotation { name_iid: self as u64, uint_value }
    }
}

pub struct Names<'a>(FxHashMap<&'a str, u64>);

impl<'a> Names<'a> {
    /// With what tells a reader of them.
    pub fn of(run: &'a Run) -> (Self, InternedData) {
        let mut events = vec![ARRIVAL];
        events.extend(run.sites.iter().map(|site| site.function.name()));
        events.extend(run.regions.iter().map(|region| region.name.as_str()));
        events.extend(Pattern::ALL.iter().map(|pattern| pattern.label()));
        events.sort_unstable();
        events.dedup();
        let numbered =
            |names: &[&str]| names.iter().zip(1..).map(|(&name, iid)| Name { iid, name: name.into() }).collect();
        let places = run.places.iter().zip(1..).map(|(place, iid)| SourceLocation {
            iid,
            file_name: place.path.clone(),
            function_name: place.function.clone(),
            line_number: place.line,
        });
        let interned = InternedData {
            event_names: numbered(&events),
            debug_annotation_names: numbered(&DETAILS),
            source_locations: places.collect(),
        };
        (Self(events.into_iter().zip(1..).collect()), interned)
    }

    pub fn iid(&self, event: &str) -> u64 {
        self.0[event]
    }
}
