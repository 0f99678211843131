//! Tells what kind of bottleneck a group of causes is, by replaying the remedies that might fit.

use rankscope_format::{Class, Collective};
use rankscope_model::{Pattern, Rank, SiteId, WorldRank};
use rustc_hash::FxHashSet;

use super::cause_group::CauseGroup;
use super::ranking::{Candidate, Remedy};
use super::{Culprit, Delay, Evidence, Facts, Finding, FindingKind, late_code, serial_section};
use crate::causes::{late_ranks, on_time};
use crate::replay::{Balance, Changes, Prediction};
use crate::sampled::Contrast;
use crate::sites::Sites;

/// Trying one takes a replay or two.
const GROUPS_TRIED: usize = 8;

/// A group that costs this many times too little to report may still be one step of a serial chain.
const WORTH_TRYING: f64 = 3.0;
/// A remedy cures if it wins back this share of the time lost.
const CURES: f64 = 1.0 / 3.0;
/// A simpler remedy is preferred if it gains this share of what balancing does.
const AS_GOOD: f64 = 0.7;

struct Diagnosis<'a> {
    kind: FindingKind,
    group: CauseGroup<'a>,
    remedy: Remedy,
}

pub struct Delays {
    pub candidates: Vec<Candidate>,
    /// By code: whether it belongs to a serial section.
    pub in_sections: Vec<bool>,
}

/// Whether a gain wins back enough of the time that a group loses.
fn cures(facts: &Facts, group: &CauseGroup, gain_s: f64) -> bool {
    gain_s >= CURES * group.cost() / 1e9 / facts.traced_ranks() as f64
}

pub fn diagnose(facts: &Facts, groups: Vec<CauseGroup>) -> Delays {
    let mut delays = Delays { candidates: Vec::new(), in_sections: vec![false; facts.run.codes.len()] };
    if !facts.is_worth_reporting(groups.iter().map(CauseGroup::cost).sum()) {
        return delays;
    }
    let (mut diagnoses, mut uncured) = (Vec::<Diagnosis>::new(), Vec::new());
    let is_worth_trying = |group: &CauseGroup| facts.is_worth_reporting(WORTH_TRYING * group.cost());
    let groups: Vec<CauseGroup> = groups.into_iter().take(GROUPS_TRIED).filter(is_worth_trying).collect();
    let remedies = facts.run.workers().map(&groups, |group| try_remedies(facts, group));
    for (group, (kind, remedy)) in groups.into_iter().zip(remedies) {
        match diagnoses.iter_mut().find(|earlier| Some(earlier.kind) == kind && shares_remedy(earlier.kind)) {
            Some(earlier) => {
                earlier.group.absorb(group);
                earlier.remedy = Remedy::new(facts, earlier.remedy.changes.and(&remedy.changes));
            }
            None if kind.is_none() && group.are_stalls => {}
            None => {
                let list = if kind.is_some() { &mut diagnoses } else { &mut uncured };
                list.push(Diagnosis { kind: kind.unwrap_or(FindingKind::Imbalance), group, remedy });
            }
        }
    }
    diagnoses.extend(as_chain(facts, uncured));
    let (mut imbalances, mut others): (Vec<_>, Vec<_>) =
        diagnoses.into_iter().partition(|it| it.kind == FindingKind::Imbalance);
    imbalances.retain(|imbalance| {
        let Some(other) = others.iter_mut().find(|other| makes_vanish(facts, other, imbalance)) else { return true };
        other.group.add_knock_on(&imbalance.group);
        false
    });
    if let Some(stalls) = others.iter().position(|it| it.kind == FindingKind::NoProgress) {
        let mut stalls = others.remove(stalls);
        for vanished in
            Vec::from_iter(others.extract_if(.., |it| shares_remedy(it.kind) && makes_vanish(facts, &stalls, it)))
        {
            stalls.group.add_knock_on(&vanished.group);
        }
        others.push(stalls);
    }
    for diagnosis in imbalances.iter().filter(|it| facts.is_worth_reporting(it.group.cost())) {
        add_imbalance(facts, diagnosis, &mut delays);
    }
    for Diagnosis { kind, group, remedy } in
        others.into_iter().filter(|it| facts.is_worth_reporting(it.group.all_cost()))
    {
        let finding =
            finding(facts, kind, &group, (group.ranks(), group.all_cost()), remedy.prediction, &delays.in_sections);
        delays.candidates.push((finding, remedy));
    }
    delays
}

/// A rank that was held up starts its work late, and then seems to be at fault itself.
fn makes_vanish(facts: &Facts, other: &Diagnosis, seeming: &Diagnosis) -> bool {
    use FindingKind::*;
    let both = || facts.replayer.predict(&other.remedy.changes.and(&seeming.remedy.changes));
    matches!(other.kind, NoProgress | LateReceives | NeedlessBarrier)
        && !cures(facts, &seeming.group, other.remedy.prediction.predicted_s - both().predicted_s)
}

/// Whether most ranks are late in turn, without having more work than the rest.
fn moves(facts: &Facts, group: &CauseGroup, late: &[WorldRank], peers: &[WorldRank]) -> bool {
    let others = on_time(late, peers);
    let work = |ranks: &[WorldRank]| {
        ranks.iter().map(|&it| facts.profile.ranks[it].useful.as_f64()).sum::<f64>() / ranks.len() as f64
    };
    others.is_empty()
        || (late.len() > others.len() && (work(late) - work(&others)) * (others.len() as f64) < group.cost() / 2.0)
}

/// Tells apart the work that only the late ranks do from the work of which they have too much.
fn add_imbalance(facts: &Facts, Diagnosis { group, remedy, .. }: &Diagnosis, delays: &mut Delays) {
    let (run, mut costs) = (facts.run, group.costs_by_rank());
    let late = late_ranks(&costs);
    let peers = facts.roles.peers(run, &late);
    let is_role = !moves(facts, group, &late, &peers)
        && peers.iter().all(|&rank| facts.roles.are_alike(rank, late[0]) == late.binary_search(&rank).is_ok());
    let mut without_sections = None::<Changes>;
    for (candidate, codes) in
        if is_role { Vec::new() } else { serial_section::all(facts, group, &peers, &delays.in_sections) }
    {
        let Finding { cause: Culprit { ranks, .. }, cost_s, .. } = &candidate.0;
        for rank in ranks {
            costs.entry(*rank).and_modify(|cost| *cost = (*cost - 1e9 * cost_s / ranks.len() as f64).max(0.0));
        }
        delays.in_sections.iter_mut().zip(codes).for_each(|(any, own)| *any |= own);
        without_sections = Some(without_sections.unwrap_or_default().and(&candidate.1.changes));
        delays.candidates.push(candidate);
    }
    let (late, cost) = (late_ranks(&costs), costs.values().sum());
    if !facts.is_worth_reporting(cost) {
        return;
    }
    let mut prediction = remedy.prediction;
    // Balancing would divide the sections too, which is not this finding's gain.
    if let Some(base) = without_sections {
        let [before, after] = [&base, &base.and(&remedy.changes)].map(|it| facts.replayer.predict(it).predicted_s);
        prediction.predicted_s = prediction.measured_s - (before - after);
    }
    let kind = if is_role { FindingKind::OverloadedRole } else { FindingKind::Imbalance };
    let finding = finding(facts, kind, group, (late, cost), prediction, &delays.in_sections);
    delays.candidates.push((finding, remedy.clone()));
}

/// `cost` is the waiting that `ranks` cause, apart from the codes that are `in_sections`.
fn finding(
    facts: &Facts,
    kind: FindingKind,
    group: &CauseGroup,
    (ranks, cost): (Vec<WorldRank>, f64),
    prediction: Prediction,
    in_sections: &[bool],
) -> Finding {
    use FindingKind::*;
    let (peers, (site, _)) = (facts.roles.peers(facts.run, &ranks), group.felt_most());
    let moves_between_ranks = moves(facts, group, &ranks, &peers);
    // Only these say that the ranks have more of some work than their peers.
    let compares = matches!(kind, Imbalance | OverloadedRole | NeedlessBarrier) && !moves_between_ranks;
    let contrast = compares.then(|| Contrast::of(facts.run, facts.window, &ranks, &peers).without(in_sections));
    let late = late_code::identify(facts, group, (&ranks, &peers), contrast.as_ref(), cost);
    let evidence = Evidence::Delay(Delay {
        code: late.code,
        ratio: late.ratio,
        moves_between_ranks,
        sampling: late.sampling,
        felt: facts.where_felt(site, |usage| usage.wait),
    });
    Finding::new(facts, kind, evidence, cost, prediction, late.culprit).felt_at(facts.run, site, group.worst())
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
    let remedy = Remedy::new(facts, Changes { removed, ..Changes::default() });
    vec![Diagnosis { kind: FindingKind::SerialChain, group, remedy }]
}

fn shares_remedy(kind: FindingKind) -> bool {
    matches!(kind, FindingKind::NeedlessBarrier | FindingKind::LateReceives)
}

fn waits_for_predecessor(pattern: Pattern) -> bool {
    pattern.is_for_message() || matches!(pattern, Pattern::EarlyScan | Pattern::LockContention)
}

/// The kind of bottleneck and its remedy. If no remedy cures it, no kind, and the last remedy tried.
fn try_remedies(facts: &Facts, group: &CauseGroup) -> (Option<FindingKind>, Remedy) {
    let run = facts.run;
    let predict = |changes: Changes| Remedy::new(facts, changes);
    let cures = |remedy: &Remedy| cures(facts, group, remedy.prediction.gain_s());
    let ((site, pattern), late) = (group.felt_most(), group.ranks());
    let everywhere = |wanted: Pattern| {
        let of_rank = |rank: &Rank, _| {
            let waits = rank.waits.iter().filter(|wait| wait.pattern == wanted);
            waits.map(|wait| rank.arguments_of(wait.row).site).collect::<FxHashSet<SiteId>>()
        };
        Sites::of(run, run.ranks.map(of_rank).into_iter().flatten())
    };
    if group.are_stalls {
        let overlapped = predict(Changes { overlapped: everywhere(pattern), ..Changes::default() });
        return (cures(&overlapped).then_some(FindingKind::NoProgress), overlapped);
    }
    let sites = Sites::of(run, group.sites());
    if !group.causes[0].0.is_computation() {
        return (Some(FindingKind::SlowCall), predict(Changes { instant: sites, ..Changes::default() }));
    }
    let is_master = waits_for_predecessor(pattern) && late == facts.roles.master.as_slice();
    let ranks = if is_master { run.ranks.traced().collect() } else { facts.roles.peers(run, &late) };
    let balanced = predict(Changes { balance: Some(Balance { sites, ranks }), ..Changes::default() });
    if is_master {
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
