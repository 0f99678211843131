//! What it means for the time between calls if some code runs faster.

use std::collections::BTreeMap;
use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, SiteId, WorldRank, overlap};
use serde::{Deserialize, Serialize};

use crate::window::{Window, in_window};

/// Makes the computation before a site's calls shorter, on one rank or on all.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Speedup {
    pub site: SiteId,
    pub rank: Option<WorldRank>,
    /// The share of the time that remains.
    pub remaining: f64,
}

/// By site, in nanoseconds.
type SiteTimes = BTreeMap<SiteId, f64>;

fn time_before_calls(rank: &Rank, length: impl Fn(Range<Ns>) -> Ns) -> SiteTimes {
    let mut times = SiteTimes::new();
    for rows in &rank.threads {
        rank.for_each_gap(rows.clone(), |row, gap| {
            *times.entry(rank.arguments_of(row).site).or_default() += length(gap).as_f64()
        });
    }
    times
}

impl Speedup {
    /// Makes some sampled code `factor` times as fast, wherever a thread that calls MPI runs it. `is_chosen` is by code.
    pub fn of_samples(run: &Run, window: &Window, is_chosen: &[bool], factor: f64) -> Vec<Self> {
        let of_rank = |rank: &Rank, number: WorldRank| {
            let (mut chosen, mut all) = (SiteTimes::new(), SiteTimes::new());
            for sample in in_window(rank, window).filter(|sample| (sample.thread as usize) < rank.threads.len()) {
                *all.entry(sample.site).or_default() += f64::from(sample.weight_ns);
                if is_chosen[sample.code as usize] {
                    *chosen.entry(sample.site).or_default() += f64::from(sample.weight_ns);
                }
            }
            // In such a trace, time off the processor left no samples, and does not shrink.
            if !rank.has_thread_states() && !chosen.is_empty() {
                time_before_calls(rank, |gap| window.overlap(gap)).into_iter().for_each(|(site, time)| {
                    all.entry(site).and_modify(|sampled| *sampled = sampled.max(time));
                });
            }
            Self::of_parts(number, chosen, &all, factor)
        };
        run.ranks.map(of_rank).concat()
    }

    /// The same for what threads do inside a region, between their calls.
    pub fn of_region(run: &Run, region: u32, factor: f64) -> Vec<Self> {
        let of_rank = |rank: &Rank, number: WorldRank| {
            let mut chosen = SiteTimes::new();
            for (track, thread) in rank.tracks.iter().filter_map(|track| Some((track, track.thread()?))) {
                let visits = track.slices.iter().filter(|slice| slice.region == region && !slice.is_recursive);
                let visits = Vec::from_iter(visits.map(|slice| slice.times.clone()));
                rank.for_each_gap(rank.threads[thread].clone(), |row, gap| {
                    let later = visits[visits.partition_point(|visit| visit.end <= gap.start)..].iter();
                    let inside: Ns =
                        later.take_while(|it| it.start < gap.end).map(|it| overlap(&gap, it.clone())).sum();
                    *chosen.entry(rank.arguments_of(row).site).or_default() += inside.as_f64();
                });
            }
            Self::of_parts(number, chosen, &time_before_calls(rank, |gap| gap.end - gap.start), factor)
        };
        run.ranks.map(of_rank).concat()
    }

    fn of_parts(rank: WorldRank, chosen: SiteTimes, all: &SiteTimes, factor: f64) -> Vec<Self> {
        let speedup = |(site, time): (SiteId, f64)| Self {
            site,
            rank: Some(rank),
            remaining: 1.0 - time / all[&site] * (1.0 - 1.0 / factor),
        };
        chosen.into_iter().filter(|&(_, time)| time > 0.0).map(speedup).collect()
    }
}
