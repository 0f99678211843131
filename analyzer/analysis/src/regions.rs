//! The application's own regions.

use std::collections::BTreeMap;

use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, WorldRank, overlap, seconds};
use serde::Serialize;

use crate::window::Window;

#[derive(Clone, Debug, Serialize)]
pub struct RegionRow {
    pub name: String,
    pub visits: u64,
    /// With all that runs inside it, summed over ranks.
    pub time_s: f64,
    pub wait_s: f64,
    /// On the rank where it takes longest, less its waiting.
    pub max_s: f64,
    pub max_rank: WorldRank,
    #[serde(skip)]
    pub region: u32,
}

/// The longest first. Throttled functions are left out, since their figures would be wrong.
pub fn profile(run: &Run, window: &Window) -> Vec<RegionRow> {
    let of_rank = |rank: &Rank, _| {
        let mut sums: BTreeMap<u32, (u64, Ns, Ns)> = BTreeMap::new();
        let slices = rank.tracks.iter().flat_map(|track| track.slices.iter().map(|slice| (track.thread(), slice)));
        for (thread, slice) in slices.filter(|(_, slice)| !run.regions[slice.region as usize].is_throttled) {
            let (visits, time, waited) = sums.entry(slice.region).or_default();
            *visits += u64::from(window.counts(slice.times.start));
            if !slice.is_recursive {
                let waits =
                    thread.into_iter().flat_map(|thread| rank.waits_of(rank.rows_touching(thread, &slice.times)));
                *time += window.overlap(slice.times.clone());
                *waited +=
                    waits.map(|wait| overlap(&slice.times, wait.times()).min(window.overlap(wait.times()))).sum::<Ns>();
            }
        }
        sums
    };
    let mut rows: BTreeMap<u32, RegionRow> = BTreeMap::new();
    for (sums, rank) in run.ranks.map(of_rank).into_iter().zip(WorldRank::in_order()) {
        for (region, (visits, time, waited)) in sums {
            let name = || run.regions[region as usize].name.clone();
            let row = rows.entry(region).or_insert_with(|| RegionRow {
                name: name(),
                visits: 0,
                time_s: 0.0,
                wait_s: 0.0,
                max_s: 0.0,
                max_rank: rank,
                region,
            });
            (row.visits, row.time_s, row.wait_s) =
                (row.visits + visits, row.time_s + seconds(time), row.wait_s + seconds(waited));
            if seconds(time.saturating_sub(waited)) > row.max_s {
                (row.max_s, row.max_rank) = (seconds(time - waited), rank);
            }
        }
    }
    let mut rows: Vec<RegionRow> = rows.into_values().filter(|row| row.time_s > 0.0).collect();
    rows.sort_by(|a, b| b.time_s.total_cmp(&a.time_s));
    rows
}
