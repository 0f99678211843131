//! Tells what kind of bottleneck a suspect is, by replaying the remedies that might fit.

use rankscope_format::{Class, Collective};

use super::suspect::Suspect;
use super::wording::tell;
use super::{Facts, Finding, FindingKind};
use crate::profile::Link;
use crate::replay::{Changes, Prediction, Sites};
use crate::waits::Pattern;

/// Each costs a replay or two.
const SUSPECTS_TRIED: usize = 8;
/// A suspect with this share of what is worth telling may still be a link of a chain.
const WORTH_TRYING: f64 = 3.0;
/// A remedy cures if it wins back this share of the time lost.
const CURES: f64 = 1.0 / 3.0;
/// A simpler remedy is preferred if it gains this share of what balancing does.
const AS_GOOD: f64 = 0.7;
/// A master is at one end of this share of all messages.
const STAR: f64 = 0.9;

pub struct Diagnosis<'a> {
    pub kind: FindingKind,
    pub suspect: Suspect<'a>,
    pub remedy: Remedy,
    /// The cost of other suspects that the same remedy makes vanish.
    pub knock_on: f64,
}

pub struct Remedy {
    changes: Changes,
    pub prediction: Prediction,
}

impl Remedy {
    fn new(facts: &Facts, changes: Changes) -> Self {
        Self { prediction: facts.replayer.predict(&changes), changes }
    }
}

/// Whether a gain wins back enough of the time that a suspect loses.
fn cures(facts: &Facts, suspect: &Suspect, gain_s: f64) -> bool {
    gain_s >= CURES * suspect.cost() / 1e9 / facts.traced_ranks() as f64
}

pub fn diagnose(facts: &Facts, suspects: Vec<Suspect>) -> Vec<Finding> {
    let mut diagnoses: Vec<Diagnosis> = Vec::new();
    let mut uncured: Vec<Diagnosis> = Vec::new();
    if !facts.is_worth_telling(suspects.iter().map(Suspect::cost).sum()) {
        return Vec::new();
    }
    let is_worth_trying = |suspect: &Suspect| facts.is_worth_telling(WORTH_TRYING * suspect.cost());
    let suspects: Vec<Suspect> = suspects.into_iter().take(SUSPECTS_TRIED).filter(is_worth_trying).collect();
    let remedies = facts.run.team().map(&suspects, |suspect| try_remedies(facts, suspect));
    for (suspect, (kind, remedy)) in suspects.into_iter().zip(remedies) {
        match diagnoses.iter_mut().find(|earlier| Some(earlier.kind) == kind && shares_remedy(earlier.kind)) {
            Some(earlier) => earlier.suspect.absorb(suspect),
            None => {
                let list = if kind.is_some() { &mut diagnoses } else { &mut uncured };
                list.push(Diagnosis { kind: kind.unwrap_or(FindingKind::Imbalance), suspect, remedy, knock_on: 0.0 });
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
                    &imbalance.suspect,
                    other.remedy.prediction.predicted_s - facts.replayer.predict(&both).predicted_s,
                )
        };
        match diagnoses[..others].iter_mut().find(makes_it_vanish) {
            Some(other) => other.knock_on += imbalance.suspect.cost(),
            None => diagnoses.push(imbalance),
        }
    }
    diagnoses.retain(|diagnosis| facts.is_worth_telling(diagnosis.suspect.cost() + diagnosis.knock_on));
    diagnoses.iter().map(|diagnosis| tell(facts, diagnosis)).collect()
}

/// Work that is even and still waited for is done in turns.
fn as_chain<'a>(facts: &Facts, mut uncured: Vec<Diagnosis<'a>>) -> Vec<Diagnosis<'a>> {
    let mut late: Vec<u32> = uncured.iter().flat_map(|link| link.suspect.ranks()).collect();
    late.dedup();
    if late.len() < 2 || !uncured.iter().any(|link| is_handed_on(link.suspect.felt_most().1)) {
        return uncured;
    }
    let mut suspect = uncured.swap_remove(0).suspect;
    uncured.into_iter().for_each(|link| suspect.absorb(link.suspect));
    let removed = Sites::of(facts.run, suspect.sites_felt(|_, pattern| is_handed_on(pattern)));
    vec![Diagnosis {
        kind: FindingKind::SerialChain,
        suspect,
        remedy: Remedy::new(facts, Changes { removed, ..Changes::default() }),
        knock_on: 0.0,
    }]
}

fn shares_remedy(kind: FindingKind) -> bool {
    matches!(kind, FindingKind::NeedlessBarrier | FindingKind::LateReceives)
}

fn is_handed_on(pattern: Pattern) -> bool {
    matches!(pattern, Pattern::LateSender | Pattern::LateReceiver | Pattern::EarlyScan | Pattern::LockContention)
}

/// `None` if no remedy cures it, with what balancing would give.
fn try_remedies(facts: &Facts, suspect: &Suspect) -> (Option<FindingKind>, Remedy) {
    let run = facts.run;
    let predict = |changes: Changes| Remedy::new(facts, changes);
    let cures = |remedy: &Remedy| cures(facts, suspect, remedy.prediction.gain_s());
    let (site, pattern) = suspect.felt_most();
    let everywhere = |wanted: Pattern| {
        let of_rank = |rank: &crate::Rank, _| {
            let waits = rank.waits.iter().filter(|wait| wait.pattern == wanted);
            waits.map(|wait| rank.signature_of(wait.row).site).collect::<rustc_hash::FxHashSet<u32>>()
        };
        Sites::of(run, run.ranks.map(of_rank).into_iter().flatten())
    };
    if pattern == Pattern::NoProgress {
        return (
            Some(FindingKind::NoProgress),
            predict(Changes { overlapped: everywhere(pattern), ..Changes::default() }),
        );
    }
    if !suspect.causes[0].0.is_computation() {
        return (
            Some(FindingKind::SlowCall),
            predict(Changes { instant: Sites::of(run, suspect.sites()), ..Changes::default() }),
        );
    }
    let balanced = predict(Changes { balanced: Sites::of(run, suspect.sites()), ..Changes::default() });
    if is_handed_on(pattern) && is_master(facts, &suspect.ranks()) {
        return (Some(FindingKind::BusyMaster), balanced);
    }
    let is_barrier = |site| run.class(site) == Class::Collective(Collective::Barrier);
    let simpler = match pattern {
        _ if is_barrier(site) => Some((
            FindingKind::NeedlessBarrier,
            Changes { removed: Sites::of(run, suspect.sites_felt(|site, _| is_barrier(site))), ..Changes::default() },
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

fn is_master(facts: &Facts, late: &[u32]) -> bool {
    let &[master] = late else { return false };
    let links = &facts.profile.links;
    let (own, others): (Vec<&Link>, Vec<&Link>) =
        links.iter().partition(|link| link.sender == master || link.receiver == master);
    let messages = |links: &[&Link]| links.iter().map(|link| link.messages as f64).sum::<f64>();
    let clients = own.iter().filter(|link| link.receiver == master && link.sender != master).count();
    // In a line of three, the middle rank is at one end of every message too.
    let serves_all = clients >= 3 || (clients == 2 && master == 0);
    serves_all && messages(&own) >= STAR * (messages(&own) + messages(&others))
}
