//! Splits a rank's time outside MPI by what its main thread was doing.

use std::ops::{AddAssign, Index};

use rankscope_format::record::SamplingState;
use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, RankMetadata, ThreadState};
use serde::{Deserialize, Serialize};

use crate::window::{Window, in_window};

/// Samples that cover less of the time than this say nothing of the rest.
const REPRESENTATIVE: f64 = 0.5;

/// Of time that no sample covers. Another tool's trace, or one of format 1, has no states and calls it all computing.
pub fn unsampled_state(rank: &RankMetadata) -> ThreadState {
    let is_known = rank.has_thread_states() || rank.sampling == Some(SamplingState::Off);
    if is_known { ThreadState::Unknown } else { ThreadState::Computing }
}

/// In seconds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct StateTimes([f64; ThreadState::ALL.len()]);

impl StateTimes {
    /// The calls give the sum, `outside_mpi`, exactly, and the samples its parts.
    pub(crate) fn of(run: &Run, rank: &Rank, window: &Window, outside_mpi: Ns) -> Self {
        let (mut times, whole_s) = (Self::default(), outside_mpi.as_f64() / 1e9);
        if !rank.has_thread_states() {
            times.0[unsampled_state(rank) as usize] = whole_s;
            return times;
        }
        for sample in in_window(rank, window).filter(|sample| sample.thread == 0) {
            times.0[run.codes[sample.code as usize].state as usize] += f64::from(sample.weight_ns) / 1e9;
        }
        match times.total_s() {
            sampled_s if sampled_s > REPRESENTATIVE * whole_s => times.0 = times.0.map(|it| it * whole_s / sampled_s),
            sampled_s => times.0[ThreadState::Unknown as usize] += whole_s - sampled_s,
        }
        times
    }

    pub fn total_s(&self) -> f64 {
        self.0.iter().sum()
    }
}

impl Index<ThreadState> for StateTimes {
    type Output = f64;

    fn index(&self, state: ThreadState) -> &f64 {
        &self.0[state as usize]
    }
}

impl AddAssign for StateTimes {
    fn add_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(time, more)| *time += more);
    }
}
