//! Which function made the late ranks late.

use std::collections::BTreeMap;

use rankscope_graph::Run;
use rankscope_model::{Code, Sample, SiteId};
use serde::{Deserialize, Serialize};

use super::{Cause, Cost};
use crate::activity::Activity;
use crate::sampled::Hot;

/// A function is named as a cause only on this many samples' evidence.
const LEAST_SAMPLES: f64 = 5.0;
/// And only if the samples account for this share of the excess. A thread that sleeps leaves none.
const LEAST_COVERAGE: f64 = 0.3;

/// The samples of late ranks beside those of their waiters, over the same intervals.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Comparison {
    /// By code: the CPU time on the late ranks, and on the waiters.
    times: BTreeMap<u32, [u128; 2]>,
    /// The excess that the clock showed, without the machine's part.
    expected: Cost,
    /// Of the heaviest sample on a late rank.
    weight_ns: u32,
}

impl Comparison {
    /// Takes the late rank's samples and the waiter's, as far as they lead up to `site`.
    #[inline]
    pub(crate) fn add(&mut self, site: SiteId, samples: [&[Sample]; 2], excess: Cost) {
        self.expected += excess;
        for (side, samples) in samples.into_iter().enumerate() {
            for sample in samples.iter().filter(|sample| sample.site == site) {
                self.times.entry(sample.code).or_default()[side] += u128::from(sample.weight_ns);
                self.weight_ns = self.weight_ns.max(if side == 0 { sample.weight_ns } else { 0 });
            }
        }
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        for (&code, more) in &other.times {
            self.times.entry(code).or_default().iter_mut().zip(more).for_each(|(time, more)| *time += more);
        }
        self.expected += other.expected;
        self.weight_ns = self.weight_ns.max(other.weight_ns);
    }

    fn hot(&self, run: &Run, time: impl Fn([f64; 2]) -> f64) -> Hot {
        let working = self.times.iter().filter(|&(&code, _)| !run.codes[code as usize].is_spinning);
        Hot(working.map(|(&code, times)| (code, time(times.map(|time| time as f64)))).collect())
    }
}

/// The function with the greatest excess in some causes.
pub struct ExcessFunction {
    pub code: Code,
    /// Its time on the late ranks over its time on their waiters.
    pub ratio: f64,
}

impl ExcessFunction {
    pub fn of(run: &Run, causes: &[(Activity, &Cause)]) -> Option<Self> {
        let mut all = Comparison::default();
        causes.iter().for_each(|(_, cause)| all.absorb(&cause.sampled));
        let functions = all.hot(run, |[late, waiter]| late - waiter).functions(run);
        let &(code, most) = functions.first()?;
        let sampled: f64 = functions.iter().map(|function| function.1).sum();
        let on_late = all.hot(run, |[late, _]| late).functions(run);
        let own = on_late.into_iter().find(|function| function.0.function == code.function)?.1;
        (most > 0.0
            && most >= LEAST_SAMPLES * f64::from(all.weight_ns)
            && sampled >= LEAST_COVERAGE * all.expected.ns())
        .then_some(Self { code, ratio: own / (own - most) })
    }
}
