//! How much of the delay that a rank causes is due to its waiting for a processor, period by period.

use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, WorldRank, overlap};
use rayon::prelude::*;

use super::{EXPLAINS_ALL, LEAST_STOLEN_NS, stolen};
use crate::sampled::in_window;
use crate::window::Window;

/// The scheduler's counts are read every 100 ms at best.
const SHORTEST_PERIOD: Ns = Ns(500_000_000);
const MOST_PERIODS: u64 = 32;

/// Sharing a core and its caches makes the same work take somewhat more CPU time, but not this much.
const MORE_WORK: f64 = 1.3;

#[derive(Default)]
pub struct Blame {
    periods: Vec<Range<Ns>>,
    /// By rank of this process's share, and period.
    shares: Vec<Vec<f64>>,
}

impl Blame {
    pub(super) fn of(run: &Run, window: &Window) -> Self {
        let Range { start, end } = window.times.clone();
        let count = (end.saturating_sub(start).0 / SHORTEST_PERIOD.0).clamp(1, MOST_PERIODS);
        let bound = |index| if index == count { end } else { start + end.saturating_sub(start) / count * index };
        let periods: Vec<Range<Ns>> = (0..count).map(|index| bound(index)..bound(index + 1)).collect();
        let windows: Vec<Window> = periods.iter().map(|period| window.during(period.clone())).collect();
        // No scheduler explains why one rank needs more CPU time than the others.
        let cpu_time = |rank: &Rank, window| -> f64 {
            let own = in_window(rank, window).filter(|sample| sample.thread == 0);
            let running = own.filter(|sample| run.codes[sample.code as usize].state.uses_processor());
            running.map(|sample| f64::from(sample.weight_ns)).sum()
        };
        let cpu_times: Vec<Vec<f64>> = run.ranks.map(|rank, _| windows.iter().map(|it| cpu_time(rank, it)).collect());
        let totals =
            Vec::from_iter((0..periods.len()).map(|period| cpu_times.iter().map(|own| own[period]).sum::<f64>()));
        let sampled = cpu_times.iter().filter(|own| own.iter().any(|&time| time > 0.0)).count();
        let (caused, others) = (delay_caused(run, &windows), sampled.saturating_sub(1).max(1) as f64);
        let of_rank = |rank: &Rank, number: WorldRank| {
            let share = |(period, window): (usize, &Window)| {
                let (from_work, caused) = (stolen(rank, window).1, caused[run.ranks.own_index(number)][period]);
                let share = match from_work / caused {
                    _ if from_work < LEAST_STOLEN_NS / count as f64 => return 0.0,
                    EXPLAINS_ALL.. => 1.0,
                    share => share,
                };
                let (own, usual) = (cpu_times[number][period], (totals[period] - cpu_times[number][period]) / others);
                let is_overloaded = own > MORE_WORK * usual + LEAST_STOLEN_NS;
                if is_overloaded { share.min(1.0 - (own - usual) / caused).max(0.0) } else { share }
            };
            windows.iter().enumerate().map(share).collect()
        };
        Self { shares: run.ranks.map_own(of_rank), periods }
    }

    /// For a rank of this process's share that was late during `times`.
    #[inline]
    pub fn share(&self, local_index: usize, times: &Range<Ns>) -> f64 {
        let Some(shares) = self.shares.get(local_index) else { return 0.0 };
        let first = self.periods.partition_point(|period| period.end <= times.start).min(self.periods.len() - 1);
        let touched = self.periods.iter().zip(shares).skip(first).take_while(|(period, _)| period.start < times.end);
        let (sum, length) = touched.fold((0.0, 0.0), |(sum, length), (period, share)| {
            let common = overlap(times, period.clone()).as_f64();
            (sum + share * common, length + common)
        });
        if length > 0.0 { sum / length } else { shares[first] }
    }
}

/// By late rank of this process's share, and period. Where several ranks wait for one call, the longest wait counts.
fn delay_caused(run: &Run, periods: &[Window]) -> Vec<Vec<f64>> {
    let ranks = &run.ranks;
    let waits = ranks.own().iter().flat_map(|rank| &rank.waits).map(|wait| (wait.culprit, wait.length(), wait.from));
    let mut delays = run.workers().shuffle(waits, |delay| ranks.owner(delay.0.rank));
    delays.par_sort_unstable();
    let mut caused = vec![vec![0.0; periods.len()]; ranks.own().len()];
    for same in delays.chunk_by(|a, b| a.0 == b.0) {
        let (late, length, from) = same[same.len() - 1];
        let first = periods.partition_point(|period| period.times.end <= from);
        let sums = caused[ranks.own_index(late.rank)].iter_mut().zip(periods).skip(first);
        for (sum, period) in sums.take_while(|(_, period)| period.times.start < from + length) {
            *sum += period.overlap(from..from + length).as_f64();
        }
    }
    caused
}
