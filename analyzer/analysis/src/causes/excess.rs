//! Which function made the late ranks late.

use std::collections::BTreeMap;

use rankscope_graph::Run;
use rankscope_model::{Sample, ThreadState};
use serde::{Deserialize, Serialize};

use super::{Cause, Cost};
use crate::activity::Activity;
use crate::sampled::Spot;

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
    /// Takes the late rank's samples and the waiter's, each with the thread that counts.
    #[inline]
    pub(crate) fn add(&mut self, samples: [(&[Sample], u32); 2], excess: Cost) {
        self.expected += excess;
        for (side, (samples, thread)) in samples.into_iter().enumerate() {
            for sample in samples.iter().filter(|sample| sample.thread == thread) {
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
        let (mut times, mut expected, mut samples) = (BTreeMap::<u32, [f64; 3]>::new(), 0.0, 0);
        for (_, Cause { sampled, direct, .. }) in causes {
            // An excess counts as far as anyone waited for it.
            let scale = (direct.ns() / sampled.expected.ns().max(1.0)).min(1.0);
            // The wait for a processor is the machine's part.
            for (&code, more) in
                sampled.times.iter().filter(|it| run.codes[*it.0 as usize].state != ThreadState::Queued)
            {
                let sums = times.entry(code).or_default().iter_mut().zip(more).zip([scale, scale, scale * scale]);
                sums.for_each(|((sum, &more), scale)| *sum += scale * more as f64);
            }
            (expected, samples) = (expected + scale * sampled.expected.ns(), samples + sampled.samples);
        }
        let excess = times.iter().map(|(&code, &[late, waiter, variance])| (code, late - waiter, variance));
        let spot = Spot::of(run, &Vec::from_iter(excess))?;
        let function = run.function_at(spot.place);
        let inside = times.iter().filter(|(code, _)| run.is_inside(run.codes[**code as usize].stack, function));
        let own: f64 = inside.map(|(_, [late, ..])| late).sum();
        (samples >= LEAST_SAMPLES && spot.time_ns >= LEAST_COVERAGE * expected)
            .then_some(Self { spot, ratio: own / (own - spot.time_ns).max(0.0) })
    }
}
