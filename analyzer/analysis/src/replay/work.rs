//! The computation between calls, as some changes make it.

use rankscope_format::Signature;
use rankscope_graph::Run;
use rankscope_model::{Ns, Rank};
use rustc_hash::FxHashMap;

use super::Changes;
use super::balance::balance;
use crate::sites::Sites;
use crate::window::Window;

/// The new computation before each row of each rank of this process's share, or `None` if it is as measured.
pub fn changed_gaps(run: &Run, window: &Window, changes: &Changes) -> Option<Vec<Vec<Ns>>> {
    if matches!(changes.balanced, Sites::None) && changes.speedups.is_empty() {
        return None;
    }
    let remaining: FxHashMap<(u32, Option<u32>), f64> =
        changes.speedups.iter().fold(FxHashMap::default(), |mut remaining, speedup| {
            // Two functions in one stretch each save their own share of it.
            *remaining.entry((speedup.site, speedup.rank)).or_insert(1.0) += speedup.remaining - 1.0;
            remaining
        });
    let of_rank = |rank: &Rank, number: u32| {
        let mut gaps = vec![0; rank.start.len()];
        let share_saved = |signature: &Signature| {
            let remaining = remaining.get(&(signature.site, Some(number))).or(remaining.get(&(signature.site, None)));
            remaining.map(|remaining| 1.0 - remaining)
        };
        let shares_saved: Vec<Option<f64>> = rank.signatures.iter().map(share_saved).collect();
        for rows in &rank.threads {
            rank.for_each_gap(rows.clone(), |row, gap| {
                let (length, share) = (gap.end - gap.start, shares_saved[rank.signature[row as usize] as usize]);
                gaps[row as usize] +=
                    share.map_or(length, |share| (length as f64 - window.overlap(gap) as f64 * share) as Ns);
            });
        }
        gaps
    };
    let mut gaps: Vec<Vec<Ns>> = run.ranks.map_own(of_rank);
    if !matches!(changes.balanced, Sites::None) {
        balance(run, window, &changes.balanced, &mut gaps);
    }
    Some(gaps)
}
