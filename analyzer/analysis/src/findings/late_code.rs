//! Finds the code that makes ranks late: a sampled function, or else what lies between two MPI calls.

use std::collections::BTreeMap;

use rankscope_format::record::SamplingState;
use rankscope_model::{Ns, Rank, SiteId, ThreadState, WorldRank};

use super::cause_group::CauseGroup;
use super::{Culprit, Facts, LateCode};
use crate::causes::{ExcessFunction, on_time};
use crate::location::Location;
use crate::sampled::{Contrast, Spot};

/// The parts of a finding about a [`Delay`](super::Delay) that are about code.
pub struct Identified {
    pub code: LateCode,
    pub culprit: Culprit,
    pub ratio: f64,
    pub sampling: Option<SamplingState>,
}

/// A function is named only if it accounts for this share of the delay.
const LEAST_COVERAGE: f64 = 0.25;

/// The late ranks, and all that they are compared with, themselves included.
type Sides<'a> = (&'a [WorldRank], &'a [WorldRank]);

/// Without a `contrast`, only the intervals in which ranks were late are compared. `cost` is the waiting to explain.
pub fn identify(
    facts: &Facts,
    group: &CauseGroup,
    sides @ (late, _): Sides,
    contrast: Option<&Contrast>,
    cost: f64,
) -> Identified {
    let (activity, cause) = group.causes[0];
    let (run, site) = (facts.run, activity.site());
    let location = |site| run.caller(site).map(Location::from);
    let latest =
        cause.by_rank.iter().max_by(|a, b| a.1.cmp(b.1).then(b.0.cmp(a.0))).map_or(WorldRank(0), |(&rank, _)| rank);
    let after = activity.is_computation().then(|| run.ranks.on(latest, |rank| usual_predecessor(rank, site))).flatten();
    let with_after = |culprit: Culprit| Culprit { after: after.and_then(location), ..culprit };
    let in_intervals = ExcessFunction::of(run, &group.causes).map(|excess| (excess.spot, excess.ratio));
    let sampled = match contrast {
        _ if !activity.is_computation() => None,
        Some(contrast) => {
            let waiting_ranks = facts.traced_ranks() - late.len();
            let covers = |(spot, _): &(Spot, f64)| spot.time_ns >= LEAST_COVERAGE * cost / waiting_ranks as f64;
            // The intervals point at what was waited for, and the whole window must bear that out.
            let waited_for =
                in_intervals.map(|(spot, _)| spot.place).filter(|&place| !run.roles[place as usize].is_entry);
            let confirmed = waited_for.and_then(|place| contrast.excess(|function| function == run.function_at(place)));
            confirmed.filter(covers).or_else(|| contrast.excess(|_| true).filter(covers))
        }
        None => in_intervals,
    };
    if let Some((spot, ratio)) = sampled {
        let culprit = with_after(Culprit::at_spot(run, late.into(), spot));
        return Identified { code: LateCode::Sampled(spot), culprit, ratio, sampling: None };
    }
    let code = after.map_or(LateCode::Activity(activity), |after| LateCode::Between { after, before: site });
    let mut states = run.ranks.all_metadata().filter_map(|rank| rank.sampling.as_ref());
    let sampling = states
        .find(|state| activity.is_computation() && matches!(state, SamplingState::Off | SamplingState::Refused(_)))
        .cloned();
    let own_time = |rank: WorldRank| match (&facts.profile.ranks[rank], activity.is_computation()) {
        (profile, true) => profile.before_site.get(&site).map_or(0.0, |time| time.as_f64()),
        (profile, false) => profile.by_site.get(&site).map_or(0.0, |usage| usage.own_time().as_f64()),
    };
    // The intervals allow for peers that do the same work before another call, but a master is no peer.
    let is_by_site = !activity.is_computation() || facts.roles.idle_master.is_some();
    let ratio = is_by_site
        .then(|| ratio(sides, own_time))
        .flatten()
        .unwrap_or(cause.late_time as f64 / cause.waiter_time as f64);
    let state = activity.is_computation().then_some(ThreadState::Unknown);
    Identified {
        code,
        culprit: with_after(Culprit { state, ..Culprit::at_site(run, late.into(), site) }),
        ratio,
        sampling,
    }
}

/// The late ranks' mean time over the others'. `None` if it is about 1, as when the overload moves between ranks.
fn ratio((late, peers): Sides, time_on: impl Fn(WorldRank) -> f64) -> Option<f64> {
    let others = on_time(late, peers);
    let mean = |ranks: &[WorldRank]| ranks.iter().map(|&rank| time_on(rank)).sum::<f64>() / ranks.len() as f64;
    Some(mean(late) / mean(&others)).filter(|&ratio| ratio > 1.05)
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
