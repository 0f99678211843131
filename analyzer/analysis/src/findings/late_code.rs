//! Finds the code that makes ranks late: a sampled function, or else what lies between two MPI calls.

use std::collections::BTreeMap;

use rankscope_format::record::SamplingState;
use rankscope_model::{Code, Ns, Rank, SiteId, ThreadState, WorldRank};

use super::{Culprit, Facts, LateCode};
use crate::activity::Activity;
use crate::causes::{Cause, ExcessFunction};
use crate::location::Location;
use crate::profile::RankProfile;
use crate::sampled;

/// The parts of a finding about a [`Delay`](super::Delay) that are about code.
pub struct Identified {
    pub code: LateCode,
    pub culprit: Culprit,
    pub ratio: f64,
    pub sampling: Option<SamplingState>,
}

/// `causes` come costliest first.
pub fn identify(facts: &Facts, causes: &[(Activity, &Cause)], late: &[WorldRank]) -> Identified {
    let (activity, cause) = causes[0];
    let (run, site) = (facts.run, activity.site());
    let location = |site| run.caller(site).map(Location::from);
    let latest =
        cause.by_rank.iter().max_by(|a, b| a.1.cmp(b.1).then(b.0.cmp(a.0))).map_or(WorldRank(0), |(&rank, _)| rank);
    let after = activity.is_computation().then(|| run.ranks.on(latest, |rank| usual_predecessor(rank, site))).flatten();
    let with_after = |culprit: Culprit| Culprit { after: after.and_then(location), ..culprit };
    // The noise of many small causes can point at a function that is equal on all ranks. Then the costliest decides.
    let mut tried = [causes, &causes[..1]].into_iter().take(causes.len()).filter_map(|causes| {
        let ExcessFunction { spot, ratio: in_intervals } = ExcessFunction::of(run, causes)?;
        let overall = function_ratio(facts, late, run.function_at(spot.place));
        Some((spot, overall.or((causes.len() == 1 || facts.is_most_ranks(late)).then_some(in_intervals))?))
    });
    if let Some((spot, ratio)) = tried.next() {
        let culprit = with_after(Culprit::at_spot(run, late.into(), spot));
        return Identified { code: LateCode::Sampled(spot), culprit, ratio, sampling: None };
    }
    let code = after.map_or(LateCode::Activity(activity), |after| LateCode::Between { after, before: site });
    let mut states = run.ranks.all_metadata().filter_map(|rank| rank.sampling.as_ref());
    let sampling = states
        .find(|state| activity.is_computation() && matches!(state, SamplingState::Off | SamplingState::Refused(_)))
        .cloned();
    let own_time = |rank: &RankProfile| match activity.is_computation() {
        true => rank.before_site.get(&site).copied().unwrap_or(Ns::ZERO),
        false => rank.by_site.get(&site).map_or(Ns::ZERO, |usage| usage.time.saturating_sub(usage.wait)),
    };
    let ratio = ratio(facts, late, |rank| own_time(&facts.profile.ranks[rank]).as_f64())
        .unwrap_or(cause.late_time as f64 / cause.waiter_time as f64);
    let state = activity.is_computation().then_some(ThreadState::Unknown);
    Identified {
        code,
        culprit: with_after(Culprit { state, ..Culprit::at_site(run, late.into(), site) }),
        ratio,
        sampling,
    }
}

/// The calls give the time before each site exactly, and the samples only the function's share of it.
fn function_ratio(facts: &Facts, late: &[WorldRank], function: u32) -> Option<f64> {
    let run = facts.run;
    let counts = |code: &Code| code.state != ThreadState::Queued && run.is_inside(code, function);
    let counts: Vec<bool> = run.codes.iter().map(counts).collect();
    let times: Vec<f64> = run.ranks.map(|rank, number| {
        let mut by_site: BTreeMap<SiteId, [f64; 2]> = BTreeMap::new();
        for sample in sampled::in_window(rank, facts.window).filter(|it| (it.thread as usize) < rank.threads.len()) {
            by_site.entry(sample.site).or_default()[usize::from(counts[sample.code as usize])] +=
                f64::from(sample.weight_ns);
        }
        let exact = |site| facts.profile.ranks[number].before_site.get(&site).filter(|_| rank.has_thread_states());
        let time = |(site, [other, own]): (SiteId, [f64; 2])| {
            exact(site).map_or(own, |time| time.as_f64() * own / (own + other).max(1.0))
        };
        by_site.into_iter().map(time).sum()
    });
    ratio(facts, late, |rank| times[rank])
}

/// The late ranks' mean time over the others'. `None` if it is about 1, as when the overload moves between ranks.
fn ratio(facts: &Facts, late: &[WorldRank], time_on: impl Fn(WorldRank) -> f64) -> Option<f64> {
    let (late, others): (Vec<WorldRank>, Vec<WorldRank>) =
        facts.run.ranks.traced().partition(|rank| late.binary_search(rank).is_ok());
    let mean = |ranks: &[WorldRank]| ranks.iter().map(|&rank| time_on(rank)).sum::<f64>() / ranks.len() as f64;
    Some(mean(&late) / mean(&others)).filter(|&ratio| ratio > 1.05)
}

/// The site after which most of the computation before `site` begins.
fn usual_predecessor(rank: &Rank, site: SiteId) -> Option<SiteId> {
    let mut times: BTreeMap<SiteId, Ns> = BTreeMap::new();
    for rows in &rank.threads {
        let mut calls = rows.clone().filter(|&row| !rank.is_tracer_work(row));
        let mut previous = calls.next()?;
        for row in calls {
            if rank.arguments_of(row).site == site {
                *times.entry(rank.arguments_of(previous).site).or_default() +=
                    rank.times(row).start - rank.times(previous).end;
            }
            previous = row;
        }
    }
    times.into_iter().max_by_key(|&(_, time)| time).map(|(site, _)| site)
}
