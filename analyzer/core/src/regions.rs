//! The application's own regions.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::rank::Rank;
use crate::run::{Ns, Run};
use crate::units::seconds;
use crate::window::{Window, overlap};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub name: String,
    /// An instrumented function that proved too short to record, so that only its first calls are there.
    pub is_throttled: bool,
}

/// One thread's stay in a region.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Visit {
    /// Indexes [`Run::regions`].
    pub region: u32,
    pub thread: u32,
    /// How many visits enclose it.
    pub depth: u32,
    /// Inside another visit to the same region, which counts the time already.
    pub is_recursive: bool,
    pub times: Range<Ns>,
}

/// Pairs one thread's marks: region, whether it is an end, and time. An end closes all that began inside it,
/// an end without a beginning is dropped, and what never ends lasts until `end`.
pub(crate) fn visits(thread: u32, marks: impl Iterator<Item = (u32, bool, Ns)>, end: Ns) -> Vec<Visit> {
    let (mut visits, mut open): (Vec<Visit>, Vec<usize>) = Default::default();
    let mut open_counts: BTreeMap<u32, u32> = BTreeMap::new();
    for (region, is_end, time) in marks {
        if !is_end {
            let count = open_counts.entry(region).or_default();
            visits.push(Visit {
                region,
                thread,
                depth: open.len() as u32,
                is_recursive: *count > 0,
                times: time..end.max(time),
            });
            open.push(visits.len() - 1);
            *count += 1;
            continue;
        }
        while let Some(index) = open.pop_if(|_| open_counts.get(&region).is_some_and(|&count| count > 0)) {
            let visit = &mut visits[index];
            visit.times.end = time.max(visit.times.start);
            open_counts.entry(visit.region).and_modify(|count| *count -= 1);
            if visit.region == region {
                break;
            }
        }
    }
    visits
}

#[derive(Clone, Debug, Serialize)]
pub struct RegionRow {
    pub name: String,
    pub visits: u64,
    /// With all that runs inside it, summed over ranks.
    pub time_s: f64,
    pub wait_s: f64,
    /// On the rank where it takes longest, less its waiting.
    pub max_s: f64,
    pub max_rank: u32,
    #[serde(skip)]
    pub region: u32,
}

/// The longest first. Throttled functions are left out, since their figures would be wrong.
pub fn profile(run: &Run, window: &Window) -> Vec<RegionRow> {
    let of_rank = |rank: &Rank, _| {
        let mut sums: BTreeMap<u32, (u64, Ns, Ns)> = BTreeMap::new();
        for visit in rank.visits.iter().filter(|visit| !run.regions[visit.region as usize].is_throttled) {
            let (visits, time, waited) = sums.entry(visit.region).or_default();
            *visits += u64::from(window.counts(visit.times.start));
            if !visit.is_recursive {
                let waits = rank.waits_of(rank.rows_touching(visit.thread as usize, &visit.times)).iter();
                *time += window.overlap(visit.times.clone());
                *waited +=
                    waits.map(|wait| overlap(&visit.times, wait.times()).min(window.overlap(wait.times()))).sum::<Ns>();
            }
        }
        sums
    };
    let mut rows: BTreeMap<u32, RegionRow> = BTreeMap::new();
    for (sums, rank) in run.ranks.map(of_rank).into_iter().zip(0..) {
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
