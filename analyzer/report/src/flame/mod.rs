//! The flame graph's data, as one block for `viewer/flame.js` to sum over a range of time.
//!
//! The `tree` has the call paths that matter most. `times` has their time in bins, for all ranks together and for
//! each of a few.

#[cfg(test)]
mod tests;
mod times;
mod tree;

use anyhow::Result;
use askama::Template;
use rankscope_analysis::Summary;
use rankscope_analysis::bins::Grid;
use rankscope_graph::Run;
use rankscope_model::{Ns, WorldRank};
use rankscope_present::units;
use rankscope_present::views::Row;
use serde::Serialize;

use self::tree::{Frame, Tree};
use crate::activity::{Activity, ActivityEntry};
use crate::timeline::block;

const MOST_FRAMES: usize = 2000;
const MOST_SINGLE_RANKS: usize = 32;
const MOST_BINS: usize = 500;
/// Of a frame, a bin and a rank. Most are empty.
const CELLS: usize = 2_000_000;
/// With one bin there is no more to save, but frames and ranks are bounded.
const MOST_BYTES: usize = 2_000_000;

#[derive(Template)]
#[template(path = "flame.html")]
struct Section {
    block: String,
    has_samples: bool,
    frames_left_out: u64,
    single_ranks: usize,
    traced_ranks: usize,
}

/// `viewer/stacks.js` has the same type.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Stacks<'a> {
    origin: Ns,
    edges: Vec<Ns>,
    activities: Vec<ActivityEntry>,
    frames: &'a [Frame],
    traced_ranks: usize,
    all: Vec<Row>,
    single: Vec<(WorldRank, Vec<Row>)>,
}

/// Empty if there is nothing to show.
pub fn html(run: &Run, summary: &Summary) -> Result<String> {
    let traced = Vec::from_iter(run.ranks.traced());
    let single = single_ranks(summary, &traced);
    let tree = Tree::of(run, summary, &single, MOST_FRAMES);
    if tree.frames.len() == 1 {
        return Ok(String::new());
    }
    let mut bins = (CELLS / tree.frames.len() / (single.len() + 1)).clamp(1, MOST_BINS);
    loop {
        let grid = Grid::new(run.span.start, &summary.window, bins);
        let (all, by_rank) = times::binned(run, &tree, &grid, &single);
        let block = block::pack(&serde_json::to_vec(&Stacks {
            origin: run.span.start,
            edges: grid.edges(),
            activities: Activity::entries(),
            frames: &tree.frames,
            traced_ranks: traced.len(),
            all,
            single: single.iter().copied().zip(by_rank).collect(),
        })?);
        if block.len() <= MOST_BYTES || bins == 1 {
            let (has_samples, frames_left_out) = (!run.codes.is_empty(), tree.left_out as u64);
            let (single_ranks, traced_ranks) = (single.len(), traced.len());
            return Ok(Section { block, has_samples, frames_left_out, single_ranks, traced_ranks }.render()?);
        }
        bins = bins.div_ceil(3);
    }
}

/// The ranks that can be set against the others, in order: some that the findings blame, then others from the most
/// time outside MPI to the least.
fn single_ranks(summary: &Summary, traced: &[WorldRank]) -> Vec<WorldRank> {
    const BLAMED_PER_FINDING: usize = 4;
    if traced.len() <= MOST_SINGLE_RANKS {
        return if traced.len() > 1 { traced.into() } else { Vec::new() };
    }
    let blamed = summary.findings.iter().flat_map(|finding| finding.cause.ranks.iter().take(BLAMED_PER_FINDING));
    let mut chosen = Vec::from_iter(blamed.copied().take(MOST_SINGLE_RANKS / 2));
    let mut by_time = traced.to_vec();
    by_time.sort_by_key(|&rank| summary.profile.ranks[rank].useful);
    let steps = MOST_SINGLE_RANKS - chosen.len() - 1;
    chosen.extend((0..=steps).map(|step| by_time[step * (by_time.len() - 1) / steps]));
    chosen.sort_unstable();
    chosen.dedup();
    chosen
}
