//! Which function made the late ranks late.

use std::collections::BTreeMap;

use rankscope_graph::Run;
use rankscope_model::{Sample, SiteId, ThreadState};
use serde::{Deserialize, Serialize};

use super::{Cause, Cost};
use crate::activity::Activity;
use crate::sampled::{Spot, codes_inside};

/// A function is named as a cause only on this many samples' evidence.
const LEAST_SAMPLES: u64 = 5;
/// And only if they account for this share of the excess.
const LEAST_COVERAGE: f64 = 0.25;

/// The samples of late ranks beside those of their waiters, over the same intervals.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Comparison {
    /// By code: the time on the late ranks, that on the waiters, and the sum of all their samples' squared weights.
    times: BTreeMap<u32, [u128; 3]>,
    /// The excess that the clock showed, without the machine's part.
    expected: Cost,
    /// How many samples the late ranks gave.
    samples: u64,
}

impl Comparison {
    /// Takes the late thread's samples and the waiter's, as far as they lead up to `site`.
    #[inline]
    pub(crate) fn add(&mut self, site: SiteId, samples: [(&[Sample], u32); 2], excess: Cost) {
        self.expected += excess;
        for (side, (samples, thread)) in samples.into_iter().enumerate() {
            for sample in samples.iter().filter(|sample| sample.site == site && sample.thread == thread) {
                let times = self.times.entry(sample.code).or_default();
                times[side] += u128::from(sample.weight_ns);
                times[2] += u128::from(sample.weight_ns).pow(2);
                self.samples += u64::from(side == 0);
            }
        }
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        for (&code, more) in &other.times {
            self.times.entry(code).or_default().iter_mut().zip(more).for_each(|(time, more)| *time += more);
        }
        self.expected += other.expected;
        self.samples += other.samples;
    }
}

/// The program's own function that holds most of the excess in some causes.
pub struct ExcessFunction {
    pub spot: Spot,
    /// Its time on the late ranks over its time on their waiters.
    pub ratio: f64,
}

impl ExcessFunction {
    pub fn of(run: &Run, causes: &[(Activity, &Cause)]) -> Option<Self> {
        let mut all = Comparison::default();
        causes.iter().for_each(|(_, cause)| all.absorb(&cause.sampled));
        // The wait for a processor is the machine's part.
        all.times.retain(|&code, _| run.codes[code as usize].state != ThreadState::Queued);
        let excess =
            |(&code, &[late, waiter, squares]): (&u32, &[u128; 3])| (code, late as f64 - waiter as f64, squares as f64);
        let spot = Spot::of(run, &Vec::from_iter(all.times.iter().map(excess)))?;
        let is_inside = codes_inside(run, run.function_at(spot.place));
        let own: f64 =
            all.times.iter().filter(|(code, _)| is_inside[**code as usize]).map(|(_, it)| it[0] as f64).sum();
        (all.samples >= LEAST_SAMPLES && spot.time_ns >= LEAST_COVERAGE * all.expected.ns())
            .then_some(Self { spot, ratio: own / (own - spot.time_ns).max(0.0) })
    }
}
