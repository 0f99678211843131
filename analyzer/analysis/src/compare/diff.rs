//! What changed between two sets of runs.

use serde::Serialize;

use super::digest::{Amount, Aspect, Digest, Subject, align};
use super::statistics::Difference;

/// Of the run's time; smaller changes are not listed.
const WORTH_LISTING: f64 = 0.005;

#[derive(Clone, Debug)]
pub struct Change {
    pub aspect: Aspect,
    pub what: Subject,
    /// As means over the ranks.
    pub difference: Difference,
    /// On the rank where it takes longest, in each run.
    pub slowest_rank: Difference,
}

#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    pub runs_before: usize,
    pub runs_after: usize,
    #[serde(flatten)]
    pub duration: Difference,
    pub change_percent: f64,
    pub is_noise: bool,
    /// Those beyond noise, the largest first.
    #[serde(skip)]
    pub changes: Vec<Change>,
}

impl Diff {
    /// Each side has at least one run.
    pub fn of(before: &[Digest], after: &[Digest]) -> Self {
        let runs: Vec<&Digest> = before.iter().chain(after).collect();
        let between = |times: &[f64]| Difference::of(&times[..before.len()], &times[before.len()..]);
        let whole = between(&runs.iter().map(|run| run.duration_s).collect::<Vec<_>>());
        let change = |(aspect, what, amounts): (Aspect, Subject, Vec<Amount>)| {
            let of = |figure: fn(&Amount) -> f64| between(&Vec::from_iter(amounts.iter().map(figure)));
            let (difference, slowest_rank, noise) = (of(|it| it.mean_s), of(|it| it.most_s), of(|it| it.noise_s));
            let noise_s =
                (noise.before_s / (before.len() as f64).sqrt()).hypot(noise.after_s / (after.len() as f64).sqrt());
            let counts = |it: Difference, noise_s: f64| {
                !it.is_noise() && it.change_s.abs() >= noise_s.max(WORTH_LISTING * whole.before_s)
            };
            // One rank has fewer samples than all, and the greatest of many is further off still.
            let is_listed =
                counts(difference, noise_s) || counts(slowest_rank, noise_s * (runs[0].ranks as f64).sqrt());
            is_listed.then_some(Change { aspect, what, difference, slowest_rank })
        };
        let mut changes = Vec::from_iter(align(&runs).into_iter().filter_map(change));
        let size = |change: &Change| change.difference.change_s.abs().max(change.slowest_rank.change_s.abs());
        changes.sort_by(|a, b| size(b).total_cmp(&size(a)));
        Self {
            runs_before: before.len(),
            runs_after: after.len(),
            duration: whole,
            change_percent: whole.percent(),
            is_noise: whole.is_noise(),
            changes,
        }
    }

    pub fn is_slower_by(&self, percent: f64) -> bool {
        !self.is_noise && self.change_percent > percent
    }
}
