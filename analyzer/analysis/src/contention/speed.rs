//! How much of a rank's lateness is due to a slower processor.

use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::{Code, Ns, Rank, ThreadState};
use serde::{Deserialize, Serialize};

use super::EXPLAINS_ALL;

/// Probes of equal processors differ by less.
const SLOWER: f64 = 1.08;
/// Parts of the names of functions that read the clock. A loop around one lasts as long on any processor.
const CLOCK_FUNCTIONS: &[&str] = &["clock_gettime", "gettimeofday", "Wtime", "wtime"];

/// A rank's processor during some time. The default is unknown.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Speed {
    /// How long the tracer's fixed piece of work took.
    probe_ns: f64,
    /// The share of the time outside MPI that a faster processor would shorten: not sleep or I/O, for example.
    scaling: f64,
}

impl Speed {
    /// The share of a late rank's extra work that it would not have had on the waiter's processor.
    #[inline]
    pub fn slowness_share((late, late_work): (Self, Ns), (waiter, waiter_work): (Self, Ns)) -> f64 {
        if waiter.probe_ns == 0.0 || late.probe_ns < SLOWER * waiter.probe_ns {
            return 0.0;
        }
        // Only work that both have is excused, measured on the waiter's processor.
        let ratio = late.probe_ns / waiter.probe_ns;
        let common = (waiter_work.as_f64() * waiter.scaling).min(late_work.as_f64() * late.scaling / ratio);
        match common * (ratio - 1.0) / late_work.saturating_sub(waiter_work).max(Ns(1)).as_f64() {
            EXPLAINS_ALL.. => 1.0,
            share => share,
        }
    }
}

/// By rank of this process's share: the end of each period, and the speed in it.
pub struct Speeds(Vec<Vec<(Ns, Speed)>>);

impl Speeds {
    pub(super) fn of(run: &Run) -> Self {
        let is_clock =
            Vec::from_iter(run.places.iter().map(|it| CLOCK_FUNCTIONS.iter().any(|part| it.function.contains(part))));
        let scales = |code: &Code| {
            code.state == ThreadState::Computing && !run.stacks.places(code.stack).any(|it| is_clock[it as usize])
        };
        let scales = Vec::from_iter(run.codes.iter().map(scales));
        Self(run.ranks.map_own(|rank, _| periods(rank, &scales)))
    }

    #[inline]
    pub fn during(&self, local_index: usize, times: &Range<Ns>) -> Speed {
        let periods = &self.0[local_index];
        let later = &periods[periods.partition_point(|period| period.0 <= times.start)..];
        let covering = &later[..later.len().min(1 + later.iter().take_while(|period| period.0 < times.end).count())];
        let mean = |part: fn(&Speed) -> f64| {
            covering.iter().map(|period| part(&period.1)).sum::<f64>() / covering.len().max(1) as f64
        };
        Speed { probe_ns: mean(|it| it.probe_ns), scaling: mean(|it| it.scaling) }
    }
}

/// Each probe stands for the time before it, and the last for the rest of the run too. `scales` is by code.
fn periods(rank: &Rank, scales: &[bool]) -> Vec<(Ns, Speed)> {
    let mut start = Ns::ZERO;
    let period = |(index, &(time, probe)): (usize, &(Ns, Ns))| {
        let end = if index + 1 == rank.probes.len() { Ns::MAX } else { time };
        let (mut all, mut scaling) = (0.0, 0.0);
        for sample in rank.samples_in(&(std::mem::replace(&mut start, end)..end)).iter().filter(|it| it.thread == 0) {
            all += f64::from(sample.weight_ns);
            scaling += if scales[sample.code as usize] { f64::from(sample.weight_ns) } else { 0.0 };
        }
        (end, Speed { probe_ns: probe.as_f64(), scaling: scaling / f64::max(all, 1.0) })
    };
    rank.probes.iter().enumerate().map(period).collect()
}
