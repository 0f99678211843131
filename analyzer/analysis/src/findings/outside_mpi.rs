//! Findings about time outside MPI that is no computing. No rank need wait for another.

use std::collections::BTreeMap;

use rankscope_model::{Rank, WorldRank};

use super::ranking::{Candidate, Remedy};
use super::{Culprit, Delay, Evidence, Facts, Finding, FindingKind, LateCode};
use crate::replay::{Changes, Speedup};
use crate::sampled::{self, CodeKind, Hot, Spot};

/// Every program does some of each, so it is a finding only from this share of all ranks' time.
const KINDS: [(CodeKind, FindingKind, f64); 7] = [
    (CodeKind::Io, FindingKind::SlowIo, 0.1),
    (CodeKind::Sleep, FindingKind::Sleeping, 0.1),
    (CodeKind::Lock, FindingKind::Locks, 0.1),
    (CodeKind::OtherThreads, FindingKind::Locks, 0.1),
    (CodeKind::Child, FindingKind::ChildProcesses, 0.1),
    (CodeKind::Kernel, FindingKind::KernelTime, 0.2),
    (CodeKind::Binding, FindingKind::Pickling, 0.05),
];
/// Shorter runs have too few samples.
const LEAST_NS: f64 = 50e6;
/// A call with buffers spends less than this in mpi4py.
const PICKLES_NS_A_CALL: f64 = 2000.0;
/// A sleep that a finding with this gain blames is not reported again.
const EXPLAINS_SLEEP: f64 = 0.1;

/// `in_sections` says by code what is reported as a serial section.
pub fn all(facts: &Facts, others: &[Candidate], in_sections: &[bool]) -> Vec<Candidate> {
    let run = facts.run;
    let blamed = |(finding, _): &Candidate| match finding.evidence {
        Evidence::Delay(Delay { code: LateCode::Sampled(spot), .. }) if finding.prediction.gain() >= EXPLAINS_SLEEP => {
            Some(run.function_at(spot.place))
        }
        _ => None,
    };
    let blamed = Vec::from_iter(others.iter().filter_map(blamed));
    let kind_of = |(code, &kind): (usize, &CodeKind)| match kind {
        CodeKind::Sleep if blamed.iter().any(|&function| run.is_inside(run.codes[code].stack, function)) => None,
        // The thread waits for the work of its team.
        CodeKind::OtherThreads if facts.teams.is_some() => None,
        CodeKind::Computing => None,
        _ => (!in_sections[code]).then_some(kind),
    };
    let kinds = Vec::from_iter(facts.kinds.iter().enumerate().map(kind_of));
    let of_rank = |rank: &Rank, _| {
        let samples = sampled::in_window(rank, facts.window);
        Hot::of_all_states(samples.filter(|sample| sample.thread == 0 && kinds[sample.code as usize].is_some()))
    };
    let by_rank = run.ranks.map(of_rank);
    let candidate = |(code_kind, kind, least_share): (CodeKind, FindingKind, f64)| {
        let is_chosen = Vec::from_iter(kinds.iter().map(|&it| it == Some(code_kind)));
        let (mut by_code, mut totals) = (BTreeMap::new(), vec![0.0; by_rank.len()]);
        for (hot, total) in by_rank.iter().zip(&mut totals) {
            for (&code, time) in hot.0.iter().filter(|it| is_chosen[*it.0 as usize]) {
                *by_code.entry(code).or_default() += time;
                *total += time;
            }
        }
        let (cost, most) = (totals.iter().sum::<f64>(), totals.iter().copied().fold(0.0, f64::max));
        (facts.share(cost) >= least_share && cost >= LEAST_NS).then_some(())?;
        let spot =
            Spot::of_times(run, &by_code).filter(|spot| kind != FindingKind::Pickling || pickles(facts, spot))?;
        let ranks = WorldRank::in_order().zip(totals).filter(|&(_, time)| time > most / 4.0).map(|(rank, _)| rank);
        let speedups = Speedup::of_samples(run, facts.window, &is_chosen, f64::INFINITY);
        let remedy = Remedy::new(facts, Changes { speedups, ..Changes::default() });
        let cause = Culprit::at_spot(run, ranks.collect(), spot);
        Some((Finding::new(facts, kind, Evidence::OutsideMpi(spot), cost, remedy.prediction, cause), remedy))
    };
    KINDS.into_iter().filter_map(candidate).collect()
}

fn pickles(facts: &Facts, spot: &Spot) -> bool {
    let (run, function) = (facts.run, facts.run.function_at(spot.place));
    let sites = run.sites.iter().zip(&facts.profile.by_site);
    let inside = sites.filter(|(site, _)| run.is_inside(site.stack, function));
    spot.time_ns >= PICKLES_NS_A_CALL * inside.map(|(_, usage)| usage.calls as f64).sum::<f64>()
}
