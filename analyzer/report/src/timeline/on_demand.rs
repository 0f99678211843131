//! Chunks that the page lists but does not hold: each is encoded when the viewer asks for it.

use std::sync::OnceLock;

use anyhow::Result;
use rankscope_analysis::Summary;
use rankscope_analysis::critical_path::CriticalPath;
use rankscope_graph::Run;
use rankscope_model::Rows;

use super::chunk::{self, MessageEnds};
use super::detail::{self, Kept};
use super::lane::Lane;
use super::{LEAST_BYTES_PER_LANE, Timeline, block};

const CHUNK_CALLS: usize = 4096;

pub struct OnDemand<'a> {
    run: &'a Run,
    lanes: Vec<Lane>,
    /// The numbers of the page's empty blocks, and the lane and rows that each stands for.
    blocks: Vec<usize>,
    chunks: Vec<(usize, Rows)>,
    /// By rank.
    ends: Vec<OnceLock<MessageEnds>>,
}

impl<'a> OnDemand<'a> {
    /// With a timeline of every lane and call, which passes `budget` only if the lanes need more.
    pub fn with_timeline(
        run: &'a Run,
        summary: &Summary,
        path: &CriticalPath,
        budget: usize,
    ) -> Result<(Self, Timeline)> {
        let budget = budget.max(Lane::all(run).len() * LEAST_BYTES_PER_LANE);
        let (mut lanes, mut chunks) = (Vec::new(), Vec::new());
        let timeline = Timeline::with_chunks(run, summary, path, budget, |shown, _, _| {
            (lanes, chunks) = (shown.to_vec(), detail::cut(shown, 0..shown.len(), CHUNK_CALLS).collect());
            chunks.iter().map(|(lane, rows)| Kept::new(run, shown, *lane, rows, String::new())).collect()
        })?;
        let blocks = (0..timeline.blocks.len()).filter(|&block| timeline.blocks[block].is_empty()).collect();
        let ends = run.ranks.all_metadata().map(|_| OnceLock::new()).collect();
        Ok((Self { run, lanes, blocks, chunks, ends }, timeline))
    }

    pub fn block(&self, number: usize) -> Option<String> {
        let (lane, rows) = &self.chunks[self.blocks.binary_search(&number).ok()?];
        let lane = &self.lanes[*lane];
        let ends = self.ends[lane.number].get_or_init(|| MessageEnds::of(lane.rank(self.run)));
        Some(block::pack(&chunk::encode(self.run, lane, ends, rows.clone())))
    }
}
