//! One program at several rank counts.

use serde::Serialize;

use super::Forecast;
use super::digest::{Amount, Aspect, Digest, Subject, align};
use crate::efficiency::Efficiency;

/// Of the largest run's time; less growth is not listed.
const WORTH_LISTING: f64 = 0.02;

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
    /// On the rank of the largest run where it takes longest.
    pub slowest_rank_s: f64,
    /// In the largest run, beyond what perfect scaling of the smallest would give.
    pub excess_s: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Scaling {
    pub weak: bool,
    /// By rank count; of several runs at one count, the quickest.
    pub runs: Vec<Point>,
    pub forecast: Option<Forecast>,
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
        // The same work comes before other calls at another rank count, so without samples only its sum is compared.
        let outside_mpi = if runs.iter().all(Digest::has_samples) { Aspect::Code } else { Aspect::State };
        let growth = |(aspect, what, amounts): (Aspect, Subject, Vec<Amount>)| {
            let (small, large, ideal) = (amounts[0], amounts[amounts.len() - 1], work(last) / factor(last));
            let (excess_s, noise_s) = (large.mean_s - small.mean_s * ideal, large.noise_s.hypot(small.noise_s * ideal));
            let times_s = amounts.iter().map(|amount| amount.mean_s).collect();
            ([Aspect::Call, outside_mpi].contains(&aspect) && excess_s >= noise_s.max(WORTH_LISTING * last.duration_s))
                .then_some(Growth { aspect, what, times_s, slowest_rank_s: large.most_s, excess_s })
        };
        let mut growing = Vec::from_iter(align(&Vec::from_iter(&runs)).into_iter().filter_map(growth));
        let forecast = Forecast::of(&Vec::from_iter(runs.iter().map(|run| (run.ranks, run.duration_s))), weak);
        growing.sort_by(|a, b| b.excess_s.total_cmp(&a.excess_s));
        Ok(Self { weak, runs: runs.iter().map(point).collect(), forecast, growing })
    }
}
