//! A lane seen from afar: each activity's share of the time in equal bins, at several resolutions.
//!
//! A level is cut into tiles of [`TILE_BINS`] bins. A tile has a row of bytes for each activity; 255 is all the time.

use std::ops::Range;

use rankscope_analysis::profile::unsampled_state;
use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, WorldRank};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::lane::Lane;
use super::{block, states};
use crate::activity::Activity;

pub const TILE_BINS: usize = 4096;
/// About a screen's width, so no level need be coarser.
const SCREEN_BINS: usize = 2048;
const FEWEST_BINS: usize = 64;
/// Closer in than this, a screen holds few enough calls to draw them one by one.
/// The start applies up to [`SCREEN_BINS`], so that the first view of many lanes needs no chunks.
const CALLS_PER_BIN: Range<usize> = 4..16;
const BINS_MERGED: usize = 4;
/// Over all lanes. It bounds the work on a trace whose shares deflate well.
const MOST_BINS: usize = 1 << 21;

#[derive(Serialize, Deserialize)]
pub struct Level {
    pub bin_ns: Ns,
    pub tiles: Vec<String>,
}

/// Each lane's levels, finest first, as fine as `budget` bytes allow.
pub fn build(run: &Run, lanes: &[Lane], site_activities: &[Activity], budget: usize) -> Vec<Vec<Level>> {
    let wanted = |lane: &Lane| {
        let calls = lane.rows.len();
        // States change between calls too.
        let fewest = if run.ranks.metadata(lane.number).has_thread_states() { SCREEN_BINS / 2 } else { FEWEST_BINS };
        (calls / CALLS_PER_BIN.start).clamp(fewest, SCREEN_BINS).max(calls / CALLS_PER_BIN.end)
    };
    let mut fraction = (MOST_BINS as f64 / lanes.iter().map(wanted).sum::<usize>() as f64).min(1.0);
    loop {
        let bins = |lane: &Lane| (wanted(lane) as f64 * fraction).ceil() as usize;
        let own = lanes[Lane::own(run, lanes)].par_iter().map(|lane| levels(run, lane, site_activities, bins(lane)));
        let pyramids = run.workers().gather(own.collect());
        let size = block::size(pyramids.iter().flatten().flat_map(|level| &level.tiles));
        if size <= budget || lanes.iter().all(|lane| bins(lane) == 1) {
            return pyramids;
        }
        fraction *= 0.9 * budget.max(1) as f64 / size as f64;
    }
}

fn levels(run: &Run, lane: &Lane, site_activities: &[Activity], bins: usize) -> Vec<Level> {
    if lane.times.is_empty() {
        return Vec::new();
    }
    let mut bins = Bins::covering(lane.times.clone(), bins);
    bins.add(run, lane.rank(run), lane, site_activities);
    bins.levels()
}

/// The levels of groups of ranks, each summing their first threads, where all the time is that of them all.
pub fn summed(
    run: &Run,
    groups: &[&[WorldRank]],
    site_activities: &[Activity],
    times: &Range<Ns>,
    bins: usize,
) -> Vec<Vec<Level>> {
    let mut group_of = vec![0; run.ranks.count()];
    groups.iter().enumerate().for_each(|(group, ranks)| ranks.iter().for_each(|&rank| group_of[rank] = group));
    let empty =
        || groups.iter().map(|ranks| Bins { lanes: ranks.len(), ..Bins::covering(times.clone(), bins) }).collect();
    let add = |all: &mut Vec<Bins>, rank: &Rank, number: WorldRank| {
        all[group_of[number]].add(run, rank, &Lane::new(rank, number, 0), site_activities)
    };
    let absorb = |all: &mut Vec<Bins>, more: Vec<Bins>| {
        for (all, more) in all.iter_mut().zip(more) {
            let pairs = all.times.as_flattened_mut().iter_mut().zip(more.times.as_flattened());
            pairs.for_each(|(all, more)| *all = all.saturating_add(*more));
        }
    };
    run.ranks.fold(empty, add, absorb).into_par_iter().map(Bins::levels).collect()
}

/// The time of each activity.
type Times = [Ns; Activity::ALL.len()];

#[derive(Serialize, Deserialize)]
struct Bins {
    start: Ns,
    end: Ns,
    /// How many are summed.
    lanes: usize,
    bin_ns: Ns,
    times: Vec<Times>,
    /// How far the bins are filled, and the bin that holds that instant.
    filled: Ns,
    current: usize,
}

impl Bins {
    fn covering(times: Range<Ns>, most_bins: usize) -> Self {
        let Ns(length) = times.end - times.start;
        let bin_ns = Ns(length.div_ceil(most_bins as u64));
        let bins = length.div_ceil(bin_ns.0) as usize;
        Self {
            start: times.start,
            end: times.end,
            lanes: 1,
            bin_ns,
            times: vec![Times::default(); bins],
            filled: times.start,
            current: 0,
        }
    }

    fn add(&mut self, run: &Run, rank: &Rank, lane: &Lane, site_activities: &[Activity]) {
        self.filled = lane.times.start.max(self.start);
        self.current = ((self.filled - self.start).0 / self.bin_ns.0) as usize;
        let unsampled = Activity::of_state(unsampled_state(rank));
        let mut stretches = states::stretches(rank, lane.thread).into_iter().peekable();
        Activity::in_calls(rank, lane.rows.clone(), site_activities, |_, activity, times| {
            while self.filled < times.start
                && let Some(stretch) = stretches.peek().filter(|stretch| stretch.times.start < times.start)
            {
                let state = run.codes[stretch.code as usize].state;
                self.fill(unsampled, stretch.times.start);
                self.fill(Activity::of_state(state), stretch.times.end.min(times.start));
                if stretches.next_if(|stretch| stretch.times.end <= times.start).is_none() {
                    break;
                }
            }
            self.fill(unsampled, times.start);
            self.fill(activity, times.end);
        });
    }

    /// Gives an activity the time from where the last one ended.
    #[inline]
    fn fill(&mut self, activity: Activity, until: Ns) {
        while self.filled < until
            && let Some(bin) = self.times.get_mut(self.current)
        {
            let bin_end = self.start.saturating_add(Ns((self.current as u64 + 1).saturating_mul(self.bin_ns.0)));
            let reached = until.min(bin_end);
            bin[activity as usize] = bin[activity as usize].saturating_add(reached - self.filled);
            self.filled = reached;
            self.current += usize::from(reached == bin_end);
        }
    }

    fn merged(&self) -> Self {
        let sum = |bins: &[Times]| {
            std::array::from_fn(|activity| bins.iter().map(|bin| bin[activity]).fold(Ns::ZERO, Ns::saturating_add))
        };
        let times = self.times.chunks(BINS_MERGED).map(sum).collect();
        Self { bin_ns: self.bin_ns * BINS_MERGED as u64, times, ..*self }
    }

    fn levels(mut self) -> Vec<Level> {
        let mut levels = vec![self.level()];
        while self.times.len() > SCREEN_BINS {
            self = self.merged();
            levels.push(self.level());
        }
        levels
    }

    fn level(&self) -> Level {
        let firsts = (0..self.times.len()).step_by(TILE_BINS);
        Level { bin_ns: self.bin_ns, tiles: firsts.map(|first| block::pack(&self.tile(first))).collect() }
    }

    fn tile(&self, first: usize) -> Vec<u8> {
        let bins = &self.times[first..self.times.len().min(first + TILE_BINS)];
        let mut shares = vec![0; Activity::ALL.len() * bins.len()];
        for (index, bin) in bins.iter().enumerate() {
            let length = self.bin_ns.min(self.end - self.start - self.bin_ns * (first + index) as u64);
            let scale = 255.0 / (length.0 as f32 * self.lanes as f32);
            for (activity, &time) in bin.iter().enumerate().filter(|(_, time)| **time > Ns::ZERO) {
                shares[activity * bins.len() + index] = (time.0 as f32 * scale + 0.5) as u8;
            }
        }
        shares
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn bins_equal_a_count_of_every_nanosecond(
            stretches in prop::collection::vec((0..Activity::ALL.len(), 1..40usize), 1..60),
            most_bins in 1..50usize,
        ) {
            let instants: Vec<usize> = stretches.iter().flat_map(|&(activity, length)| vec![activity; length]).collect();
            let mut bins = Bins::covering(Ns(7)..Ns(7 + instants.len() as u64), most_bins);
            for &(activity, length) in &stretches {
                bins.fill(Activity::ALL[activity], bins.filled + Ns(length as u64));
            }
            prop_assert!(bins.times.len() <= most_bins);
            for level in [&bins, &bins.merged()] {
                let count = |bin: &[usize]| -> Times {
                    std::array::from_fn(|activity| Ns(bin.iter().filter(|&&at| at == activity).count() as u64))
                };
                prop_assert_eq!(&level.times, &instants.chunks(level.bin_ns.0 as usize).map(count).collect::<Vec<_>>());
            }
        }
    }
}
