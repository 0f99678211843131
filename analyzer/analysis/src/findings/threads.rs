//! The finding about a hybrid program whose threads have nothing to do.

use rankscope_model::WorldRank;

use super::{Culprit, Evidence, Facts, Finding, FindingKind, IdleThreads};
use crate::location::Location;
use crate::replay::{Changes, Speedup};

/// Above this, threads are commonly held to be used well enough.
const ACCEPTABLE: f64 = 0.8;

pub fn idle_threads(facts: &Facts) -> Option<Finding> {
    let (run, teams) = (facts.run, facts.teams.filter(|teams| teams.efficiency < ACCEPTABLE)?);
    let (code, cost) = teams.least_shared(run, facts.window).filter(|&(_, cost)| facts.is_worth_reporting(cost))?;
    let place = run.sampled_place(&code);
    let threads = teams.ranks.iter().map(|team| team.threads).max()?;
    let spinning = teams.ranks.iter().map(|team| team.spinning).sum::<f64>() / teams.ranks.len() as f64;
    let speedups = Speedup::of_samples(run, |other| other.function == code.function, threads.into());
    let prediction = facts.replayer.predict(&Changes { speedups, ..Changes::default() });
    let ranks: Vec<WorldRank> = teams.ranks.iter().map(|team| team.rank).collect();
    Some(Finding {
        kind: FindingKind::IdleThreads,
        evidence: Evidence::IdleThreads(IdleThreads { threads, busy: teams.efficiency, spinning }),
        cost_s: cost / 1e9,
        share: facts.share(cost),
        prediction,
        waiting_at: None,
        cause: Culprit { ranks, location: Location::from(place), after: None },
        worst: None,
        machine_overlap: None,
    })
}
