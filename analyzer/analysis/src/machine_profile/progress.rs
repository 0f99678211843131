//! Whether transfers go on while a rank computes, from the two methods of COMB (Lawry et al., 2002).

use serde::{Deserialize, Serialize};

/// Less time than this inside MPI is the cost of the calls, and not worth hiding.
const NEGLIGIBLE_S: f64 = 5e-6;
/// A transfer stalls if this share of it is left after ample work.
const MOSTLY_LEFT: f64 = 0.5;
/// Polls are frequent enough if they keep this share of the best bandwidth.
const ENOUGH_BANDWIDTH: f64 = 0.7;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Overlap {
    pub bytes: u64,
    /// From no work to the most.
    pub post_work_wait: Vec<Phases>,
    /// The shortest interval first.
    pub polling: Vec<Polling>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Phases {
    pub post_s: f64,
    pub work_s: f64,
    pub wait_s: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Polling {
    /// The work between two calls of `MPI_Test`.
    pub interval_s: f64,
    pub bytes_per_s: f64,
    /// The share of the time that was left for work.
    pub availability: f64,
}

/// Whether an operation's transfers go on while the rank computes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Progress {
    StallsFrom { bytes: u64 },
    TooQuickToTell,
    Asynchronous,
}

impl Phases {
    pub fn inside_mpi_s(&self) -> f64 {
        self.post_s + self.wait_s
    }
}

impl Overlap {
    /// The time inside MPI with no work, and with the most.
    pub fn exposed_s(&self) -> [f64; 2] {
        [self.post_work_wait.first(), self.post_work_wait.last()].map(|phases| phases.map_or(0.0, Phases::inside_mpi_s))
    }

    pub fn stalls(&self) -> bool {
        let [alone, with_work] = self.exposed_s();
        with_work > NEGLIGIBLE_S.max(MOSTLY_LEFT * alone)
    }

    /// The rarest polls that keep the transfer going.
    pub fn best_polling(&self) -> Option<&Polling> {
        let best = self.polling.iter().map(|polling| polling.bytes_per_s).fold(0.0, f64::max);
        self.polling.iter().rfind(|polling| polling.bytes_per_s >= ENOUGH_BANDWIDTH * best)
    }

    /// The measurement at the size nearest by ratio.
    pub fn nearest(all: &[Self], bytes: u64) -> Option<&Self> {
        let distance = |overlap: &&Self| (overlap.bytes.max(1) as f64 / bytes.max(1) as f64).ln().abs();
        all.iter().min_by(|a, b| distance(a).total_cmp(&distance(b)))
    }

    /// From one operation's sizes, smallest first.
    pub fn progress(all: &[Self]) -> Option<Progress> {
        let largest = all.last()?;
        Some(match all.iter().rev().take_while(|overlap| overlap.stalls()).last() {
            Some(smallest) => Progress::StallsFrom { bytes: smallest.bytes },
            None if largest.exposed_s()[0] <= NEGLIGIBLE_S / MOSTLY_LEFT => Progress::TooQuickToTell,
            None => Progress::Asynchronous,
        })
    }
}
