//! What changed between two sets of runs.

use serde::Serialize;

use super::digest::{Aspect, Digest, Subject, align};
use super::statistics::Difference;

/// Of the run's time; smaller changes are not listed.
const WORTH_LISTING: f64 = 0.005;

#[derive(Clone, Debug)]
pub struct Change {
    pub aspect: Aspect,
    pub what: Subject,
    /// As means over the ranks.
    pub difference: Difference,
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
        let is_listed = |change: &Change| {
            !change.difference.is_noise() && change.difference.change_s.abs() >= WORTH_LISTING * whole.before_s
        };
        let changes =
            align(&runs).into_iter().map(|(aspect, what, times)| Change { aspect, what, difference: between(&times) });
        let mut changes: Vec<Change> = changes.filter(is_listed).collect();
        changes.sort_by(|a, b| b.difference.change_s.abs().total_cmp(&a.difference.change_s.abs()));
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
