//! The finding about input and output outside MPI that all ranks do alike, so that none waits for another.

use rankscope_model::{Code, Rank, Sample, WorldRank};

use super::{Culprit, Evidence, Facts, Finding, FindingKind};
use crate::replay::{Changes, Speedup};
use crate::sampled::{self, Hot, Spot};

/// Every program reads and writes something, so it is a finding only from this share of the run.
const HEAVY_SHARE: f64 = 0.1;
/// Shorter runs have too few samples.
const LEAST_NS: f64 = 50e6;

/// `None` also if one of `others` blames the same function already.
pub fn blocking_io(facts: &Facts, others: &[Finding]) -> Option<Finding> {
    let run = facts.run;
    let is_wanted = |sample: &&Sample| sample.thread == 0 && run.codes[sample.code as usize].is_io();
    let of_rank = |rank: &Rank, _| Hot::of_all_states(sampled::in_window(rank, facts.window).filter(is_wanted));
    let (by_rank, mut all) = (run.ranks.map(of_rank), Hot::default());
    by_rank.iter().for_each(|hot| all.absorb(hot));
    let cost = all.total();
    let spot = Spot::of_times(run, &all.0).filter(|_| facts.share(cost) >= HEAVY_SHARE && cost >= LEAST_NS)?;
    let most = by_rank.iter().map(Hot::total).fold(0.0, f64::max);
    let ranks = WorldRank::in_order().zip(&by_rank).filter(|(_, hot)| hot.total() > most / 4.0).map(|(rank, _)| rank);
    let cause = Culprit::at_spot(run, ranks.collect(), spot);
    let is_blamed =
        |other: &Finding| other.cause.location.function == cause.location.function && other.cause.ranks == cause.ranks;
    (!others.iter().any(is_blamed)).then(|| Finding {
        kind: FindingKind::SlowIo,
        evidence: Evidence::BlockingIo(spot),
        cost_s: cost / 1e9,
        share: facts.share(cost),
        prediction: facts
            .replayer
            .predict(&Changes { speedups: Speedup::of_samples(run, Code::is_io, f64::INFINITY), ..Changes::default() }),
        waiting_at: None,
        cause,
        worst: None,
        machine_overlap: None,
    })
}
