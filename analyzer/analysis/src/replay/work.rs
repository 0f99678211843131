//! The computation between calls, as some changes make it.

use rankscope_graph::Run;
use rankscope_model::{Arguments, Ns, Rank, SiteId, WorldRank};
use rustc_hash::FxHashMap;

use super::Changes;

use crate::window::Window;

/// The new computation before each row of each rank of this process's share, or `None` if it is as measured.
pub fn changed_gaps(run: &Run, window: &Window, changes: &Changes) -> Option<Vec<Vec<Ns>>> {
    if changes.balance.is_none() && changes.speedups.is_empty() {
        return None;
    }
    let remaining: FxHashMap<(SiteId, Option<WorldRank>), f64> =
        changes.speedups.iter().fold(FxHashMap::default(), |mut remaining, speedup| {
            // Two functions in one stretch each save their own share of it.
            *remaining.entry((speedup.site, speedup.rank)).or_insert(1.0) += speedup.remaining - 1.0;
            remaining
        });
    let of_rank = |rank: &Rank, number: WorldRank| {
        let mut gaps = vec![Ns::ZERO; rank.start.len()];
        let share_saved = |arguments: &Arguments| {
            let remaining = remaining.get(&(arguments.site, Some(number))).or(remaining.get(&(arguments.site, None)));
            remaining.map(|remaining| 1.0 - remaining.max(0.0))
        };
        let shares_saved: Vec<Option<f64>> = rank.argument_sets.iter().map(share_saved).collect();
        for rows in &rank.threads {
            rank.for_each_gap(rows.clone(), |row, gap| {
                let (length, share) = (gap.end - gap.start, shares_saved[rank.arguments[row] as usize]);
                gaps[row] +=
                    share.map_or(length, |share| Ns::from_f64(length.as_f64() - window.overlap(gap).as_f64() * share));
            });
        }
        gaps
    };
    let mut gaps: Vec<Vec<Ns>> = run.ranks.map_own(of_rank);
    changes.balance.iter().for_each(|balance| balance.apply(run, window, &mut gaps));
    Some(gaps)
}
