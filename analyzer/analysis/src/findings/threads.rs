//! Findings about a hybrid program whose threads have no work, or no processors.

use std::collections::BTreeSet;

use rankscope_model::{Rank, SiteId, WorldRank};

use super::ranking::{Candidate, Remedy};
use super::{BoundThreads, Culprit, Evidence, Facts, Finding, FindingKind, IdleThreads};
use crate::replay::{Changes, Speedup};
use crate::sampled::{Hot, Spot, in_window};

/// Above this, threads are commonly held to be used well enough.
const ACCEPTABLE: f64 = 0.8;

pub fn idle_threads(facts: &Facts) -> Option<Candidate> {
    let (run, teams) = (facts.run, facts.teams.filter(|teams| teams.efficiency < ACCEPTABLE)?);
    let spot = teams.least_shared(run, facts.window).filter(|spot| facts.is_worth_reporting(spot.time_ns))?;
    let is_inside = Vec::from_iter(run.codes.iter().map(|code| run.is_inside(code.stack, run.function_at(spot.place))));
    let threads = teams.ranks.iter().map(|team| team.threads).max()?;
    let spinning = teams.ranks.iter().map(|team| team.spinning).sum::<f64>() / teams.ranks.len() as f64;
    let speedups = Speedup::of_samples(run, facts.window, &is_inside, threads.into());
    let remedy = Remedy::new(facts, Changes { speedups, ..Changes::default() });
    let cause = Culprit::at_spot(run, teams.ranks.iter().map(|team| team.rank).collect(), spot);
    let evidence = Evidence::IdleThreads(IdleThreads { threads, busy: teams.efficiency, spinning });
    Some((Finding::new(facts, FindingKind::IdleThreads, evidence, spot.time_ns, remedy.prediction, cause), remedy))
}

/// Ranks whose threads take turns on the CPUs that they are bound to, while the host has others.
pub fn bound_threads(facts: &Facts) -> Option<Candidate> {
    let run = facts.run;
    let mut hosts = vec![(0, BTreeSet::new()); run.job.hosts.len()];
    for rank in run.ranks.traced().map(|rank| run.ranks.metadata(rank)) {
        let (ranks, cpus) = hosts.get_mut(rank.host as usize)?;
        *ranks += 1;
        cpus.extend(rank.header.cpus.iter());
    }
    let binding = |number: WorldRank| {
        let rank = run.ranks.metadata(number);
        let ((ranks, used), cpus) = (&hosts[rank.host as usize], rank.header.cpus.len() as u32);
        let usable = rank.busy_threads.min(rank.header.host_cpus / ranks);
        (facts.contention.is_disturbed_on(number)
            && cpus > 0
            && usable > cpus
            && used.len() < rank.header.host_cpus as usize)
            .then_some(BoundThreads { threads: rank.busy_threads, cpus, usable })
    };
    let bound = Vec::from_iter(run.ranks.traced().filter_map(|rank| Some((rank, binding(rank)?))));
    let evidence = Evidence::BoundThreads(bound.first()?.1);
    let work = |rank: &Rank, _| {
        [true, false].map(|is_main| {
            let mut hot = Hot::default();
            hot.add(run, in_window(rank, facts.window).filter(|sample| (sample.thread == 0) == is_main), 1.0);
            hot
        })
    };
    let (by_rank, mut all, mut speedups, mut cost) = (run.ranks.map(work), Hot::default(), Vec::new(), 0.0);
    for &(rank, BoundThreads { usable, .. }) in &bound {
        let ([main, others], profile) = (&by_rank[rank], &facts.profile.ranks[rank]);
        let needed = main.total().max((main.total() + others.total()) / f64::from(usable)).min(profile.useful.as_f64());
        let speedup = |&site: &SiteId| Speedup { site, rank: Some(rank), remaining: needed / profile.useful.as_f64() };
        speedups.extend(profile.before_site.keys().map(speedup));
        cost += profile.useful.as_f64() - needed;
        [main, others].into_iter().for_each(|hot| all.absorb(hot));
    }
    let cause = Culprit::at_spot(run, bound.iter().map(|it| it.0).collect(), Spot::innermost(run, &all.0)?);
    let remedy = Remedy::new(facts, Changes { speedups, ..Changes::default() });
    Some((Finding::new(facts, FindingKind::BoundThreads, evidence, cost, remedy.prediction, cause), remedy))
}
