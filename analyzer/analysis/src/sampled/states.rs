//! Splits a rank's time outside MPI by what its main thread was doing.

use std::ops::{AddAssign, Index};

use rankscope_format::record::SamplingState;
use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, ThreadState};
use serde::{Deserialize, Serialize};

use super::in_window;
use crate::window::Window;

/// Samples that cover less of the time than this say nothing of the rest.
const REPRESENTATIVE: f64 = 0.5;

/// In seconds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct StateTimes([f64; ThreadState::ALL.len()]);

impl StateTimes {
    /// The calls give the sum, `outside_mpi`, exactly, and the samples its parts.
    pub(crate) fn of(run: &Run, rank: &Rank, window: &Window, outside_mpi: Ns) -> Self {
        let (mut times, whole_s) = (Self::default(), outside_mpi.as_f64() / 1e9);
        if !rank.has_thread_states() {
            // Another tool's trace, or one of format 1, has always called it all computing.
            let is_off = rank.sampling == Some(SamplingState::Off);
            times.0[if is_off { ThreadState::Unknown } else { ThreadState::Computing } as usize] = whole_s;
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
