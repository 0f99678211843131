//! COMB's two methods. The work is a count of steps and not a time, so that whatever the MPI steals from it shows.

use std::hint::black_box;

use rankscope_abi::Traffic;
use rankscope_analysis::machine_profile::{Overlap, Phases, Polling};

use crate::harness::Harness;
use crate::statistics::median;

const SMALLEST_BYTES: usize = 1024;
const SIZE_STEP: usize = 4;
/// Both in multiples of the transfer's own time.
const WORK: [f64; 3] = [0.5, 1.0, 3.0];
const INTERVALS: [f64; 5] = [1.0 / 64.0, 1.0 / 16.0, 0.25, 1.0, 4.0];
const CALIBRATION_STEPS: u64 = 20_000;

/// Touches no memory, so that it leaves the caches to the transfer.
#[inline(never)]
fn work(steps: u64) {
    black_box((0..black_box(steps)).fold(1u64, |state, step| (state ^ (state >> 7) ^ step).wrapping_mul(0x9e37_79b9)));
}

fn step_ns(harness: &Harness) -> f64 {
    let once = |_| {
        let start = harness.clock.now();
        work(CALIBRATION_STEPS);
        (harness.clock.now() - start) / CALIBRATION_STEPS as f64
    };
    median((0..9).map(once)).unwrap_or(1.0)
}

/// Repeats `once` on the ranks that have traffic, and gives the median of each of its numbers. The first decides when to stop.
fn medians<const N: usize>(
    harness: &mut Harness,
    traffic: Option<Traffic>,
    mut once: impl FnMut(&mut Harness, Traffic) -> [f64; N],
) -> [f64; N] {
    let mut samples: Vec<[f64; N]> = Vec::new();
    let batch = |harness: &mut Harness, calls: usize| {
        (0..calls).flat_map(|_| traffic.map_or([f64::NAN; N], |traffic| once(harness, traffic))).collect()
    };
    harness.repeat(batch, |all| {
        let before = samples.len();
        samples.extend(all.iter().flat_map(|own| own.as_chunks::<N>().0).filter(|sample| !sample[0].is_nan()));
        median(samples[before..].iter().map(|sample| sample[0]))
    });
    std::array::from_fn(|index| median(samples.iter().map(|sample| sample[index])).unwrap_or(0.0))
}

fn post_work_wait(harness: &mut Harness, traffic: Option<Traffic>, bytes: usize, work_ns: f64) -> Phases {
    let steps = (work_ns / step_ns(harness)) as u64;
    let [_, post_s, work_s, wait_s] = medians(harness, traffic, |harness, traffic| {
        let start = harness.clock.now();
        let (posted, worked) = harness.during(traffic, bytes, |clock, _| {
            let posted = clock.now();
            work(steps);
            (posted, clock.now())
        });
        let end = harness.clock.now();
        [end - start, posted - start, worked - posted, end - worked].map(|ns| ns / 1e9)
    });
    Phases { post_s, work_s, wait_s }
}

fn polling(harness: &mut Harness, traffic: Option<Traffic>, bytes: usize, interval_ns: f64) -> Polling {
    let steps = (interval_ns / step_ns(harness)) as u64;
    let [took_ns, availability] = medians(harness, traffic, |harness, traffic| {
        let start = harness.clock.now();
        let polls = harness.during(traffic, bytes, |_, pending| {
            let is_done_after_work = |_: &u64| {
                work(steps);
                pending.is_done()
            };
            (1..).find(is_done_after_work).unwrap_or(0)
        });
        let took_ns = harness.clock.now() - start;
        [took_ns, (polls as f64 * interval_ns / took_ns).min(1.0)]
    });
    Polling { interval_s: interval_ns / 1e9, bytes_per_s: 1e9 * bytes as f64 / took_ns.max(1.0), availability }
}

/// `traffic` is `None` on a rank that only stands by.
pub fn by_size(
    harness: &mut Harness,
    traffic: Option<Traffic>,
    largest: usize,
    progress: &dyn Fn(f64),
) -> Vec<Overlap> {
    let sizes: Vec<usize> = std::iter::successors(Some(SMALLEST_BYTES), |bytes| Some(bytes * SIZE_STEP))
        .take_while(|&bytes| bytes <= largest)
        .collect();
    let measure = |(index, &bytes): (usize, &usize)| {
        let alone = post_work_wait(harness, traffic, bytes, 0.0);
        let alone_ns = 1e9 * alone.inside_mpi_s();
        let with_work = WORK.map(|times| post_work_wait(harness, traffic, bytes, times * alone_ns));
        let polling = INTERVALS.map(|times| polling(harness, traffic, bytes, times * alone_ns)).into();
        progress((index + 1) as f64 / sizes.len() as f64);
        Overlap { bytes: bytes as u64, post_work_wait: [&[alone][..], &with_work].concat(), polling }
    };
    sizes.iter().enumerate().map(measure).collect()
}
