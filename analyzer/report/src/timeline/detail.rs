//! Which calls the page holds exactly: as many chunks as fit, nearest to the findings' worst calls first.

use std::ops::Range;
use std::sync::OnceLock;

use rankscope_graph::Run;
use rankscope_model::{Ns, Rows};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::chunk::{self, MessageEnds};
use super::lane::Lane;
use super::{WaitChain, block, manifest};

/// Over all lanes. Where not all calls fit, more lanes get shorter chunks, so that a moment can be kept on every one.
const CALLS_PER_MOMENT: usize = 1 << 18;
const CHUNK_CALLS: Range<usize> = 64..4096;
/// Few traces need more.
const BYTES_PER_CALL: usize = 16;
/// Encoded at once. At most one batch is wasted.
const BATCH_CALLS: usize = 1 << 19;

#[derive(Serialize, Deserialize)]
pub struct Kept {
    pub lane: usize,
    pub rows: Rows,
    pub times: Range<Ns>,
    pub block: String,
}

impl Kept {
    pub fn new(run: &Run, lanes: &[Lane], lane: usize, rows: &Rows, block: String) -> Self {
        Self { lane, rows: rows.clone(), times: lanes[lane].times_of(lanes[lane].rank(run), rows), block }
    }
}

/// In order of lanes and rows. Without `worst` calls, the detail starts at `start`.
pub fn keep(run: &Run, lanes: &[Lane], worst: &[&WaitChain], start: Ns, mut budget: usize) -> Vec<Kept> {
    let (chunk_calls, own, workers) = (chunk_calls(lanes, budget), Lane::own(run, lanes), run.workers());
    let ends: Vec<OnceLock<MessageEnds>> = run.ranks.all_metadata().map(|_| OnceLock::new()).collect();
    let encode = |(_, index, rows): &(_, usize, Rows)| {
        let lane = &lanes[*index];
        let ends = ends[lane.number].get_or_init(|| MessageEnds::of(lane.rank(run)));
        Kept::new(run, lanes, *index, rows, block::pack(&chunk::encode(run, lane, ends, rows.clone())))
    };
    let most = budget / manifest::MOST_BYTES_PER_CHUNK;
    let nearest = |all: &mut Vec<((Ns, u32), usize, Rows)>, more| {
        all.extend::<Vec<_>>(more);
        all.par_sort_unstable_by_key(|(remoteness, lane, rows)| (*remoteness, *lane, rows.start));
        all.truncate(most);
    };
    let rate = |(lane, rows): (usize, Rows)| (remoteness(run, &lanes[lane], &rows, worst, start), lane, rows);
    let mut candidates = Vec::new();
    nearest(&mut candidates, cut(lanes, own.clone(), chunk_calls).map(rate).collect());
    let candidates = workers.merge(candidates, nearest);

    let encode_batch = |batch: &[(_, usize, _)]| {
        let owned = batch.par_iter().enumerate().filter(|(_, chunk)| own.contains(&chunk.1));
        let mut encoded = workers.gather(owned.map(|(position, chunk)| (position, encode(chunk))).collect());
        encoded.sort_unstable_by_key(|chunk| chunk.0);
        encoded.into_iter().map(|(_, chunk)| chunk)
    };
    let fits = |chunk: &Kept| {
        let left = budget.checked_sub(block::size([&chunk.block]) + manifest::MOST_BYTES_PER_CHUNK);
        left.inspect(|&left| budget = left).is_some()
    };
    let mut kept: Vec<Kept> =
        candidates.chunks(BATCH_CALLS / chunk_calls).flat_map(encode_batch).take_while(fits).collect();
    kept.sort_unstable_by_key(|chunk| (chunk.lane, chunk.rows.start));
    kept
}

fn chunk_calls(lanes: &[Lane], budget: usize) -> usize {
    let calls: usize = lanes.iter().map(|lane| lane.rows.len()).sum();
    if calls * BYTES_PER_CALL <= budget {
        return CHUNK_CALLS.end;
    }
    (CALLS_PER_MOMENT / lanes.len()).clamp(CHUNK_CALLS.start, CHUNK_CALLS.end)
}

/// The chunks of the `chosen` lanes.
pub fn cut(lanes: &[Lane], chosen: Range<usize>, chunk_calls: usize) -> impl Iterator<Item = (usize, Rows)> {
    let chunks_of = move |index: usize| {
        let lane = &lanes[index];
        let end = lane.rows.end;
        lane.rows
            .clone()
            .step_by(chunk_calls)
            .map(move |row| (index, Rows::new(row, end.min(row + chunk_calls as u32))))
    };
    chosen.flat_map(chunks_of)
}

/// In time, then in ranks. A call's end comes before its start, since that is where the late rank arrives.
fn remoteness(run: &Run, lane: &Lane, rows: &Rows, worst: &[&WaitChain], start: Ns) -> (Ns, u32) {
    let times = lane.times_of(lane.rank(run), rows);
    let distance = |time: Ns| times.start.saturating_sub(time).max(time.saturating_sub(times.end));
    let from_call = |&&WaitChain { call, times: Range { start, end }, .. }: &&WaitChain| {
        (distance(end).min(distance(start) + Ns(1)), call.rank.0.abs_diff(lane.number.0))
    };
    worst.iter().map(from_call).min().unwrap_or((distance(start), lane.number.0))
}
