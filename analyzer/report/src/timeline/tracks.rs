//! The rows that a rank unfolds to: for each thread, its sampled functions and its regions by depth; then the rank's
//! other tracks.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, TrackOwner, WorldRank};
use rayon::prelude::*;
use serde::Serialize;

use super::lane::Lane;
use super::sample_labels::SampleLabels;
use super::spans::{Packed, Spans, SpansEntry};
use super::states::{self, Stretch};

const DEEPEST: u32 = 12;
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

/// Of the ranks that have a lane, in about `budget` bytes. Also says whether any track is left out.
pub fn add(
    run: &Run,
    lanes: &[Lane],
    labels: &SampleLabels,
    focus: &[Ns],
    budget: usize,
    blocks: &mut Vec<String>,
) -> (Vec<TrackEntry>, bool) {
    let of_lane = |lane: &Lane| {
        let rank = lane.number;
        of_rank(lane.rank(run), labels).into_iter().map(move |(key, spans)| (rank, key, spans))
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

/// A span's number is that of a sample's label, or a region's counted on from those.
fn of_rank(rank: &Rank, labels: &SampleLabels) -> BTreeMap<(TrackOwner, Option<u32>), Spans> {
    let mut tracks: BTreeMap<_, Spans> = BTreeMap::new();
    for track in &rank.tracks {
        for slice in &track.slices {
            tracks
                .entry((track.owner.clone(), Some(slice.depth)))
                .or_default()
                .push((slice.times.clone(), labels.functions.len() as u32 + slice.region));
        }
    }
    for thread in BTreeSet::from_iter(rank.samples.iter().map(|sample| sample.thread)) {
        tracks.insert((TrackOwner::Thread(thread), None), sampled(rank, thread as usize, labels));
    }
    tracks
}

/// Equal neighbours are joined, also across short calls, so that the bytes do not grow with the number of calls.
fn sampled(rank: &Rank, thread: usize, labels: &SampleLabels) -> Spans {
    let mut spans = Spans::new();
    for Stretch { times, code, follows_on } in states::stretches(rank, thread) {
        let label = labels.by_code[code as usize];
        match spans.last_mut() {
            Some((last, its_label)) if follows_on && *its_label == label => last.end = times.end,
            _ => spans.push((times, label)),
        }
    }
    spans
}
