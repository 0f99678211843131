//! The rows that a rank unfolds to: for each thread, its sampled functions and its regions by depth; then the rank's
//! other tracks.

use std::collections::BTreeMap;

use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, Sample, TrackOwner, WorldRank};
use rayon::prelude::*;
use serde::Serialize;

use super::lane::Lane;
use super::spans::{Packed, Spans, SpansEntry};

const DEEPEST: u32 = 12;
/// A thread that loses its processor for a moment stays in its function.
const SAMPLES_BRIDGED: u64 = 8;
/// Its entry in the manifest, and a few spans.
const LEAST_BYTES_PER_TRACK: usize = 200;

#[derive(Serialize)]
pub struct TrackEntry {
    rank: WorldRank,
    thread: u32,
    /// Of a track that is no thread's.
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// Of regions; `None` for sampled functions.
    depth: Option<u32>,
    #[serde(flatten)]
    spans: SpansEntry,
}

/// What the spans' numbers stand for: the regions, then the sampled functions.
pub fn names(run: &Run) -> Vec<String> {
    let mut names: Vec<String> = run.regions.iter().map(|region| region.name.clone()).collect();
    for code in &run.codes {
        let number = run.regions.len() + run.function_at(code.leaf) as usize;
        names.resize(names.len().max(number + 1), String::new());
        names[number].clone_from(&run.sampled_place(code).function);
    }
    names
}

/// Of the ranks that have a lane, in about `budget` bytes. Also says whether any track is left out.
pub fn add(
    run: &Run,
    lanes: &[Lane],
    focus: &[Ns],
    budget: usize,
    blocks: &mut Vec<String>,
) -> (Vec<TrackEntry>, bool) {
    let of_lane = |lane: &Lane| {
        let rank = lane.number;
        of_rank(run, lane.rank(run)).into_iter().map(move |(key, spans)| (rank, key, spans))
    };
    let own = lanes[Lane::own(run, lanes)].par_iter().filter(|lane| lane.thread == 0);
    let mut tracks: Vec<_> = own.flat_map_iter(of_lane).collect();
    let (workers, found) = (run.workers(), tracks.len());
    tracks.retain(|(_, (_, depth), _)| *depth < Some(DEEPEST));
    let (found, shallow): (Vec<usize>, Vec<usize>) = workers.gather(vec![(found, tracks.len())]).into_iter().unzip();
    let (all, kept) = (found.iter().sum(), shallow.iter().sum::<usize>().min(budget / LEAST_BYTES_PER_TRACK));
    tracks.truncate(kept.saturating_sub(shallow[..workers.me].iter().sum()));
    let share = budget / kept.max(1);
    let pack = |(rank, key, spans)| (rank, key, Packed::new(spans, focus, share));
    let packed = workers.gather(tracks.into_par_iter().map(pack).collect());
    let is_partial = packed.len() < all;
    let entry = |(rank, (owner, depth), packed): (_, _, Packed)| {
        let (thread, name) = match owner {
            TrackOwner::Thread(thread) => (thread, None),
            TrackOwner::Named(name) => (0, Some(name)),
        };
        TrackEntry { rank, thread, name, depth, spans: packed.add_to(blocks) }
    };
    (packed.into_iter().map(entry).collect(), is_partial)
}

fn of_rank(run: &Run, rank: &Rank) -> BTreeMap<(TrackOwner, Option<u32>), Spans> {
    let mut tracks: BTreeMap<_, Spans> = BTreeMap::new();
    for track in &rank.tracks {
        for slice in &track.slices {
            tracks
                .entry((track.owner.clone(), Some(slice.depth)))
                .or_default()
                .push((slice.times.clone(), slice.region));
        }
    }
    for sample in &rank.samples {
        let name = run.regions.len() as u32 + run.function_at(run.codes[sample.code as usize].leaf);
        add_sample(tracks.entry((TrackOwner::Thread(sample.thread), None)).or_default(), rank, sample, name);
    }
    tracks
}

/// A sample covers the CPU time around it, but never a call.
fn add_sample(spans: &mut Spans, rank: &Rank, sample: &Sample, name: u32) {
    let (time, reach) = (sample.time, Ns(sample.weight_ns.into()) / 2);
    let bridged = Ns(sample.weight_ns.into()) * SAMPLES_BRIDGED;
    let mut gap = Ns::ZERO..Ns::MAX;
    if let Some(rows) = rank.threads.get(sample.thread as usize) {
        let rows = rows.indices();
        let (starts, ends) = (&rank.start[rows.clone()], &rank.end[rows]);
        let next = starts.partition_point(|&start| start < time);
        gap = next.checked_sub(1).map_or(Ns::ZERO, |last| ends[last])..starts.get(next).copied().unwrap_or(Ns::MAX);
    }
    let (from, until) = (time.saturating_sub(reach).max(gap.start), time.saturating_add(reach).min(gap.end));
    match spans.last_mut() {
        Some((last, its_name)) if *its_name == name && last.start >= gap.start && from <= last.end + bridged => {
            last.end = until.max(last.end);
        }
        last => {
            let from = last.map_or(from, |(last, _)| from.max(last.end));
            spans.extend((from < until).then_some((from..until, name)));
        }
    }
}
