//! The finding about a hybrid program whose threads have nothing to do.

use rankscope_model::{Code, WorldRank};

use super::{Culprit, Evidence, Facts, Finding, FindingKind, IdleThreads};
use crate::replay::{Changes, Speedup};

/// Above this, threads are commonly held to be used well enough.
const ACCEPTABLE: f64 = 0.8;

pub fn idle_threads(facts: &Facts) -> Option<Finding> {
    let (run, teams) = (facts.run, facts.teams.filter(|teams| teams.efficiency < ACCEPTABLE)?);
    let spot = teams.least_shared(run, facts.window).filter(|spot| facts.is_worth_reporting(spot.time_ns))?;
    let (cost, function) = (spot.time_ns, run.function_at(spot.place));
    let is_inside = |code: &Code| run.is_inside(code, function);
    let threads = teams.ranks.iter().map(|team| team.threads).max()?;
    let spinning = teams.ranks.iter().map(|team| team.spinning).sum::<f64>() / teams.ranks.len() as f64;
    let speedups = Speedup::of_samples(run, is_inside, threads.into());
    let prediction = facts.replayer.predict(&Changes { speedups, ..Changes::default() });
    let ranks: Vec<WorldRank> = teams.ranks.iter().map(|team| team.rank).collect();
    Some(Finding {
        kind: FindingKind::IdleThreads,
        evidence: Evidence::IdleThreads(IdleThreads { threads, busy: teams.efficiency, spinning }),
        cost_s: cost / 1e9,
        share: facts.share(cost),
        prediction,
        waiting_at: None,
        cause: Culprit::at_spot(run, ranks, spot),
        worst: None,
        machine_overlap: None,
    })
}
