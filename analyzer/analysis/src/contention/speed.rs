//! How much of a rank's lateness is due to a slower processor.

use std::ops::Range;

use rankscope_model::{Ns, Rank};

use super::EXPLAINS_ALL;

/// Probes of equal processors differ by less.
const SLOWER: f64 = 1.08;

/// How long the tracer's fixed piece of work took around some times, or 0 if that is unknown.
#[inline]
pub fn probe_ns(rank: &Rank, times: &Range<Ns>) -> f64 {
    // Each probe stands for the time before it.
    let first = rank.probes.partition_point(|probe| probe.0 <= times.start).min(rank.probes.len().saturating_sub(1));
    let later = &rank.probes[first..];
    let covering = &later[..later.len().min(1 + later.iter().take_while(|probe| probe.0 < times.end).count())];
    covering.iter().map(|probe| probe.1.as_f64()).sum::<f64>() / covering.len().max(1) as f64
}

/// The share of the late rank's `more_work` that the waiter's own work would have taken longer on its processor.
#[inline]
pub fn slowness_share([late_probe, waiter_probe]: [f64; 2], waiter_work: Ns, more_work: Ns) -> f64 {
    if waiter_probe == 0.0 || late_probe < SLOWER * waiter_probe {
        return 0.0;
    }
    match waiter_work.as_f64() * (late_probe / waiter_probe - 1.0) / more_work.max(Ns(1)).as_f64() {
        EXPLAINS_ALL.. => 1.0,
        share => share,
    }
}
