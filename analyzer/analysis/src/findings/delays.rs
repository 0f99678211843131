//! Tells what kind of bottleneck a group of causes is, by replaying the remedies that might fit.

use rankscope_format::{Class, Collective};
use rankscope_model::{Pattern, SiteId, WorldRank};

use super::cause_group::CauseGroup;
use super::{Delay, Evidence, Facts, Finding, FindingKind, late_code};
use crate::location::Location;
use crate::profile::Traffic;
use crate::replay::{Changes, Prediction};
use crate::sites::Sites;

/// Trying one takes a replay or two.
const GROUPS_TRIED: usize = 8;
/// A group that costs this many times too little to report may still be one step of a serial chain.
const WORTH_TRYING: f64 = 3.0;
/// A remedy cures if it wins back this share of the time lost.
const CURES: f64 = 1.0 / 3.0;
/// A simpler remedy is preferred if it gains this share of what balancing does.
const AS_GOOD: f64 = 0.7;
/// A master is at one end of this share of all messages.
const STAR: f64 = 0.9;

struct Diagnosis<'a> {
    kind: FindingKind,
    group: CauseGroup<'a>,
    remedy: Remedy,
    /// The cost of other groups that the same remedy makes vanish.
    knock_on: f64,
}

struct Remedy {
    changes: Changes,
    prediction: Prediction,
}

impl Remedy {
    fn new(facts: &Facts, changes: Changes) -> Self {
        Self { prediction: facts.replayer.predict(&changes), changes }
    }
}

/// Whether a gain wins back enough of the time that a group loses.
fn cures(facts: &Facts, group: &CauseGroup, gain_s: f64) -> bool {
    gain_s >= CURES * group.cost() / 1e9 / facts.traced_ranks() as f64
}

pub fn diagnose(facts: &Facts, groups: Vec<CauseGroup>) -> Vec<Finding> {
    let mut diagnoses: Vec<Diagnosis> = Vec::new();
    let mut uncured: Vec<Diagnosis> = Vec::new();
    if !facts.is_worth_reporting(groups.iter().map(CauseGroup::cost).sum()) {
        return Vec::new();
    }
    let is_worth_trying = |group: &CauseGroup| facts.is_worth_reporting(WORTH_TRYING * group.cost());
    let groups: Vec<CauseGroup> = groups.into_iter().take(GROUPS_TRIED).filter(is_worth_trying).collect();
    let remedies = facts.run.workers().map(&groups, |group| try_remedies(facts, group));
    for (group, (kind, remedy)) in groups.into_iter().zip(remedies) {
        match diagnoses.iter_mut().find(|earlier| Some(earlier.kind) == kind && shares_remedy(earlier.kind)) {
            Some(earlier) => earlier.group.absorb(group),
            None => {
                let list = if kind.is_some() { &mut diagnoses } else { &mut uncured };
                list.push(Diagnosis { kind: kind.unwrap_or(FindingKind::Imbalance), group, remedy, knock_on: 0.0 });
            }
        }
    }
    diagnoses.extend(as_chain(facts, uncured));
    let (imbalances, mut diagnoses): (Vec<_>, Vec<_>) =
        diagnoses.into_iter().partition(|diagnosis| diagnosis.kind == FindingKind::Imbalance);
    let others = diagnoses.len();
    for imbalance in imbalances {
        // A rank that was held up starts its work late, and then looks overloaded.
        let makes_it_vanish = |other: &&mut Diagnosis| {
            let both = Changes { balanced: imbalance.remedy.changes.balanced.clone(), ..other.remedy.changes.clone() };
            let is_stall = matches!(
                other.kind,
                FindingKind::NoProgress | FindingKind::LateReceives | FindingKind::NeedlessBarrier
            );
            is_stall
                && !cures(
                    facts,
                    &imbalance.group,
                    other.remedy.prediction.predicted_s - facts.replayer.predict(&both).predicted_s,
                )
        };
        match diagnoses[..others].iter_mut().find(makes_it_vanish) {
            Some(other) => other.knock_on += imbalance.group.cost(),
            None => diagnoses.push(imbalance),
        }
    }
    diagnoses.retain(|diagnosis| facts.is_worth_reporting(diagnosis.group.cost() + diagnosis.knock_on));
    diagnoses.iter().map(|diagnosis| finding(facts, diagnosis)).collect()
}

fn finding(facts: &Facts, Diagnosis { kind, group, remedy, knock_on }: &Diagnosis) -> Finding {
    let (ranks, cost, (site, _)) = (group.ranks(), group.cost() + knock_on, group.felt_most());
    let late = late_code::identify(facts, &group.causes, &ranks);
    Finding {
        kind: *kind,
        evidence: Evidence::Delay(Delay {
            code: late.code,
            ratio: late.ratio,
            moves_between_ranks: facts.is_most_ranks(&ranks),
            sampling: late.sampling,
            felt: facts.where_felt(site, |usage| usage.wait),
        }),
        cost_s: cost / 1e9,
        share: facts.share(cost),
        prediction: remedy.prediction,
        waiting_at: facts.run.caller(site).map(Location::from),
        cause: late.culprit,
        worst: group.causes[0].1.worst(),
        machine_overlap: None,
    }
}

/// Merges the groups that balancing does not cure into one serial chain: their ranks have equal work, and take turns.
fn as_chain<'a>(facts: &Facts, mut uncured: Vec<Diagnosis<'a>>) -> Vec<Diagnosis<'a>> {
    let mut late: Vec<WorldRank> = uncured.iter().flat_map(|step| step.group.ranks()).collect();
    late.dedup();
    if late.len() < 2 || !uncured.iter().any(|step| waits_for_predecessor(step.group.felt_most().1)) {
        return uncured;
    }
    let mut group = uncured.swap_remove(0).group;
    uncured.into_iter().for_each(|step| group.absorb(step.group));
    let removed = Sites::of(facts.run, group.sites_felt(|_, pattern| waits_for_predecessor(pattern)));
    vec![Diagnosis {
        kind: FindingKind::SerialChain,
        group,
        remedy: Remedy::new(facts, Changes { removed, ..Changes::default() }),
        knock_on: 0.0,
    }]
}

fn shares_remedy(kind: FindingKind) -> bool {
    matches!(kind, FindingKind::NeedlessBarrier | FindingKind::LateReceives)
}

fn waits_for_predecessor(pattern: Pattern) -> bool {
    pattern.is_for_message() || matches!(pattern, Pattern::EarlyScan | Pattern::LockContention)
}

/// The kind of bottleneck and its remedy. If no remedy cures it, no kind, and the result of balancing.
fn try_remedies(facts: &Facts, group: &CauseGroup) -> (Option<FindingKind>, Remedy) {
    let run = facts.run;
    let predict = |changes: Changes| Remedy::new(facts, changes);
    let cures = |remedy: &Remedy| cures(facts, group, remedy.prediction.gain_s());
    let (site, pattern) = group.felt_most();
    let everywhere = |wanted: Pattern| {
        let of_rank = |rank: &rankscope_model::Rank, _| {
            let waits = rank.waits.iter().filter(|wait| wait.pattern == wanted);
            waits.map(|wait| rank.arguments_of(wait.row).site).collect::<rustc_hash::FxHashSet<SiteId>>()
        };
        Sites::of(run, run.ranks.map(of_rank).into_iter().flatten())
    };
    if pattern.is_stall() {
        return (
            Some(FindingKind::NoProgress),
            predict(Changes { overlapped: everywhere(pattern), ..Changes::default() }),
        );
    }
    if !group.causes[0].0.is_computation() {
        return (
            Some(FindingKind::SlowCall),
            predict(Changes { instant: Sites::of(run, group.sites()), ..Changes::default() }),
        );
    }
    let balanced = predict(Changes { balanced: Sites::of(run, group.sites()), ..Changes::default() });
    if waits_for_predecessor(pattern) && is_master(facts, &group.ranks()) {
        return (Some(FindingKind::BusyMaster), balanced);
    }
    let is_barrier = |site| run.class(site) == Class::Collective(Collective::Barrier);
    let simpler = match pattern {
        _ if is_barrier(site) => Some((
            FindingKind::NeedlessBarrier,
            Changes { removed: Sites::of(run, group.sites_felt(|site, _| is_barrier(site))), ..Changes::default() },
        )),
        Pattern::LateReceiver => {
            Some((FindingKind::LateReceives, Changes { posted_early: everywhere(pattern), ..Changes::default() }))
        }
        _ => None,
    };
    match simpler.map(|(kind, changes)| (kind, predict(changes))) {
        Some((kind, remedy))
            if cures(&remedy) && remedy.prediction.gain_s() >= AS_GOOD * balanced.prediction.gain_s() =>
        {
            (Some(kind), remedy)
        }
        _ => (cures(&balanced).then_some(FindingKind::Imbalance), balanced),
    }
}

fn is_master(facts: &Facts, late: &[WorldRank]) -> bool {
    let &[master] = late else { return false };
    let traffic = &facts.profile.traffic;
    let (own, others): (Vec<&Traffic>, Vec<&Traffic>) =
        traffic.iter().partition(|pair| pair.sender == master || pair.receiver == master);
    let messages = |traffic: &[&Traffic]| traffic.iter().map(|pair| pair.messages as f64).sum::<f64>();
    let clients = own.iter().filter(|pair| pair.receiver == master && pair.sender != master).count();
    // In a line of three, the middle rank is at one end of every message too.
    let serves_all = clients >= 3 || (clients == 2 && master == WorldRank(0));
    serves_all && messages(&own) >= STAR * (messages(&own) + messages(&others))
}
