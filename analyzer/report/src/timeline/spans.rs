//! Stretches of time that each carry a number: regions, sampled functions, the critical path, iterations.
//!
//! Their block is one table as in `chunk`: gap since the last span, length, number. `viewer/spans.js` reads it.

use std::ops::Range;

use rankscope_model::Ns;
use serde::{Deserialize, Serialize};

use super::block;
use super::chunk::Table;

/// Few spans need more.
const BYTES_PER_SPAN: usize = 12;

pub type Spans = Vec<(Range<Ns>, u32)>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SpansEntry {
    pub block: usize,
    pub is_partial: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Packed {
    pub block: String,
    is_partial: bool,
}

impl Packed {
    /// In about `budget` bytes. If not all fit, it keeps those that look largest from the `focus` times.
    pub fn new(mut spans: Spans, focus: &[Ns], budget: usize) -> Self {
        let (most, mut last_end) = (budget / BYTES_PER_SPAN, Ns::ZERO);
        let is_partial = spans.len() > most;
        if is_partial {
            let smallness = |times: &Range<Ns>| {
                let distance = focus.iter().map(|time| time.abs_diff(times.start)).min().unwrap_or(times.start);
                distance.0 as f32 / (times.end - times.start + Ns(1)).0 as f32
            };
            let mut ranked: Vec<_> = spans.into_iter().map(|span| (smallness(&span.0), span)).collect();
            ranked.select_nth_unstable_by(most, |one, other| one.0.total_cmp(&other.0));
            spans = ranked.into_iter().take(most).map(|(_, span)| span).collect();
            spans.sort_unstable_by_key(|(times, _)| (times.start, times.end));
        }
        let (mut table, mut bytes) = (Table::new(spans.len()), Vec::new());
        for (Range { start, end }, number) in spans {
            table.push([start.signed_since(last_end), (end - start).0 as i64, number.into()]);
            last_end = end;
        }
        table.write(&mut bytes);
        Self { block: block::pack(&bytes), is_partial }
    }

    pub fn add_to(self, blocks: &mut Vec<String>) -> SpansEntry {
        blocks.push(self.block);
        SpansEntry { block: blocks.len() - 1, is_partial: self.is_partial }
    }
}
