//! One program at several rank counts.

use serde::Serialize;

use super::digest::{Aspect, Digest, Subject, align};
use crate::efficiency::Efficiency;

/// Of the largest run's time; less growth is not listed.
const WORTH_LISTING: f64 = 0.005;

#[derive(Debug, thiserror::Error)]
pub enum ScalingError {
    #[error(
        "all these traces have the same number of ranks. Give runs at two or more rank counts, or use `trace-analyze diff`"
    )]
    OneRankCount,
}

#[derive(Clone, Debug, Serialize)]
pub struct Point {
    pub ranks: usize,
    pub duration_s: f64,
    /// Against the smallest run. In weak scaling it counts the larger problem.
    pub speedup: f64,
    pub efficiency: Option<Efficiency>,
    /// The smallest run's computation over this one's, for the same amount of work.
    pub computation_scalability: Option<f64>,
    /// Parallel efficiency × computation scalability.
    pub global_efficiency: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Growth {
    pub aspect: Aspect,
    pub what: Subject,
    /// The mean over ranks, in each run.
    pub times_s: Vec<f64>,
    /// In the largest run, beyond what perfect scaling of the smallest would give.
    pub excess_s: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Scaling {
    pub weak: bool,
    /// By rank count; of several runs at one count, the quickest.
    pub runs: Vec<Point>,
    /// The worst first.
    #[serde(skip)]
    pub growing: Vec<Growth>,
}

impl Scaling {
    /// `weak` says that the problem grows with the ranks.
    pub fn of(mut runs: Vec<Digest>, weak: bool) -> Result<Self, ScalingError> {
        runs.sort_by(|a, b| a.ranks.cmp(&b.ranks).then(a.duration_s.total_cmp(&b.duration_s)));
        runs.dedup_by_key(|run| run.ranks);
        let [first, .., last] = &runs[..] else { return Err(ScalingError::OneRankCount) };
        let factor = |run: &Digest| run.ranks as f64 / first.ranks as f64;
        let work = |run: &Digest| if weak { factor(run) } else { 1.0 };
        let point = |run: &Digest| {
            let computation_scalability = (first.computing_s > 0.0 && run.computing_s > 0.0)
                .then(|| work(run) * first.computing_s / run.computing_s);
            Point {
                ranks: run.ranks,
                duration_s: run.duration_s,
                speedup: work(run) * first.duration_s / run.duration_s,
                efficiency: run.efficiency,
                computation_scalability,
                global_efficiency: run
                    .efficiency
                    .zip(computation_scalability)
                    .map(|(figures, scalability)| figures.parallel * scalability),
            }
        };
        let growth = |(aspect, what, times_s): (Aspect, Subject, Vec<f64>)| Growth {
            aspect,
            what,
            excess_s: times_s[times_s.len() - 1] - times_s[0] * work(last) / factor(last),
            times_s,
        };
        let is_listed = |growth: &Growth| {
            matches!(growth.aspect, Aspect::Call | Aspect::Computation)
                && growth.excess_s >= WORTH_LISTING * last.duration_s
        };
        let mut growing: Vec<Growth> =
            align(&runs.iter().collect::<Vec<_>>()).into_iter().map(growth).filter(is_listed).collect();
        growing.sort_by(|a, b| b.excess_s.total_cmp(&a.excess_s));
        Ok(Self { weak, runs: runs.iter().map(point).collect(), growing })
    }
}
