//! Rhythms in a sequence, and in time.
//!
//! If something comes k times an iteration, a constant number of entries lies between each time and the kth next.

use rankscope_model::{Ns, Rank, overlap};

pub const LEAST_ITERATIONS: usize = 3;
const MOST_PER_ITERATION: usize = 64;
/// The share of iterations that must be of one length. Others may also write output, or rebuild a list.
const REGULAR: f64 = 0.6;
/// With this share, the exceptions are occasional work. With less, they are a loop around up to four of the rest.
const MOSTLY: f64 = 0.78;
/// How many positions are tested for regularity.
const TESTED: usize = 1024;

/// How many of the `positions` an iteration has, and how long it is.
/// Unless they `are_apart`, neighbouring positions belong together.
pub fn periodicity(positions: &[u32], are_apart: bool) -> Option<(usize, usize)> {
    let middle = positions.len().saturating_sub(TESTED) / 2;
    let tested = &positions[middle..positions.len().min(middle + TESTED)];
    let regular = |burst: usize| {
        let mut distances: Vec<u32> =
            tested.iter().zip(&tested[burst..]).map(|(earlier, later)| later - earlier).collect();
        distances.sort_unstable();
        let usual = distances.chunk_by(u32::eq).max_by_key(|same| same.len())?;
        Some((usual.len() as f64 / distances.len() as f64, burst, usual[0] as usize))
    };
    let all: Vec<_> = (1..=MOST_PER_ITERATION.min(positions.len() / LEAST_ITERATIONS)).filter_map(regular).collect();
    // Within a burst, entries are regular too. The true period is the first that is about as regular as any.
    let best = all.iter().map(|periodicity| periodicity.0).fold(0.0, f64::max);
    let is_period = |share: f64, period: usize| {
        share >= REGULAR && (share >= 0.9 * best || (period > 1 || are_apart) && share >= MOSTLY)
    };
    all.into_iter().find(|&(share, _, period)| is_period(share, period)).map(|(_, burst, period)| (burst, period))
}

/// An outer loop that makes no call of its own shows only as long pauses between bursts of the inner one.
pub fn outer_loop(inner: &[Ns], rank: &Rank) -> Option<Vec<Ns>> {
    const PAUSE: u64 = 100;
    let mut lengths: Vec<Ns> = inner.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let count = lengths.len();
    let median = *lengths.get_mut(..).filter(|_| count > 2 * LEAST_ITERATIONS)?.select_nth_unstable(count / 2).1;
    let least_pause = *lengths.select_nth_unstable(count - LEAST_ITERATIONS).1 / 2;
    if least_pause <= median * PAUSE {
        return None;
    }
    let is_the_tracers = |pair: &[Ns]| {
        let times = pair[0]..pair[1];
        let own = rank.rows_touching(0, &times).filter(|&row| rank.is_tracer_work(row));
        own.map(|row| overlap(&times, rank.times(row))).sum::<Ns>() * 2 > pair[1] - pair[0]
    };
    let pauses = inner.windows(2).filter(|pair| pair[1] - pair[0] >= least_pause && !is_the_tracers(pair));
    pauses.clone().nth(LEAST_ITERATIONS - 1)?;
    let paused: Ns = pauses.clone().map(|pair| pair[1] - pair[0]).sum();
    let mut outer: Vec<Ns> = [inner[0]].into_iter().chain(pauses.map(|pair| pair[0])).chain([inner[count]]).collect();
    outer.dedup();
    (paused * 3 > inner[count] - inner[0]).then_some(outer)
}
