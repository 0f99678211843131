//! How much slower the network could answer before the run notices.

use rankscope_model::{Ns, seconds};
use serde::Serialize;

use super::{Changes, Replayer};

const LOSSES: [f64; 2] = [0.01, 0.05];
/// The search ends when its bounds are within this factor.
const PRECISION: f64 = 1.03;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct LatencyTolerance {
    /// A share of the run's time.
    pub loss: f64,
    /// What each message may take beyond its measured time before the run loses that.
    pub added_latency_s: f64,
}

impl Replayer<'_> {
    /// Empty if no call depends on another rank.
    pub fn latency_tolerance(&self) -> Vec<LatencyTolerance> {
        let length = |added_ns: f64| {
            let changes = Changes { added_latency: Ns::from_f64(added_ns), ..Changes::default() };
            self.replay(&changes).length_of(self.window).as_f64()
        };
        let unchanged = length(0.0);
        let lost_at_most = length(unchanged) - unchanged;
        let tolerance = |loss: f64| {
            // The loss is convex in the latency, so a chord gives a lower bound, and a line through two lower bounds an upper one.
            let allowed = loss * unchanged;
            let (mut low, mut high) = ((0.0, 0.0), (unchanged, lost_at_most));
            let at =
                |(a, lost_a): (f64, f64), (b, lost_b): (f64, f64)| a + (allowed - lost_a) * (b - a) / (lost_b - lost_a);
            let mut upper = high.0;
            loop {
                let lower = at(low, high);
                if upper <= (PRECISION * lower).max(lower + 2.0) {
                    return LatencyTolerance { loss, added_latency_s: seconds(Ns::from_f64(lower)) };
                }
                let tried = (lower.max(1.0) * upper.min(16.0 * lower.max(1.0))).sqrt();
                let found = (tried, length(tried) - unchanged);
                if found.1 > allowed {
                    (high, upper) = (found, tried);
                } else {
                    upper = if found.1 > low.1 { upper.min(at(low, found)) } else { upper };
                    low = found;
                }
            }
        };
        let reached = Vec::from_iter(LOSSES.into_iter().filter(|loss| lost_at_most > loss * unchanged));
        self.run.workers().map(&reached, |&loss| tolerance(loss))
    }
}
