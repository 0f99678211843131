//! Keeps the findings whose remedies are worth trying, and orders them by their gains.

use super::{Evidence, Facts, Finding, FindingKind, LEAST_COST_S};
use crate::replay::{Changes, Prediction};

/// A finding goes if less than this share of its gain is left after the best one's remedy.
const LEFT: f64 = 1.0 / 3.0;
/// On a real machine, one rank is now and then this much later than another for no reason of its own.
const SCHEDULER_NOISE_S: f64 = 0.05;

/// Some changes, and the run's time with them.
#[derive(Clone)]
pub struct Remedy {
    pub changes: Changes,
    pub prediction: Prediction,
}

impl Remedy {
    pub fn new(facts: &Facts, changes: Changes) -> Self {
        Self { prediction: facts.replayer.predict(&changes), changes }
    }
}

/// A finding with the remedy that leaves nothing of it.
pub type Candidate = (Finding, Remedy);

/// As a share of the run.
fn least_gain(finding: &Finding) -> f64 {
    match (finding.kind, &finding.evidence) {
        // No two processors are equally fast, and none is steady.
        (FindingKind::Imbalance, Evidence::Delay(delay)) if delay.moves_between_ranks => 0.1,
        (_, Evidence::Delay(_) | Evidence::SerialSection(_)) => 0.05,
        _ => 0.03,
    }
}

pub fn rank(facts: &Facts, mut candidates: Vec<Candidate>) -> Vec<Finding> {
    let is_real = facts.run.ranks.all_metadata().any(|rank| rank.busy_threads > 0);
    candidates.retain(|(finding, _)| {
        let least_s = if is_real && finding.kind == FindingKind::Imbalance { SCHEDULER_NOISE_S } else { LEAST_COST_S };
        finding.prediction.gain() >= least_gain(finding) && finding.prediction.gain_s() >= least_s
    });
    candidates.sort_by(|a, b| b.0.prediction.gain_s().total_cmp(&a.0.prediction.gain_s()));
    let Some(((first, best), others)) = candidates.split_first() else { return Vec::new() };
    let remains = |(finding, remedy): &Candidate| {
        let gain_after_s =
            || best.prediction.predicted_s - facts.replayer.predict(&best.changes.and(&remedy.changes)).predicted_s;
        // Balancing leaves the steps of another imbalance alone, and the time that calls take themselves.
        let is_apart = |one: &Remedy, other: &Finding| {
            one.changes.balance.is_some()
                && (other.kind == FindingKind::Imbalance || matches!(other.evidence, Evidence::CostlyCalls(_)))
        };
        is_apart(best, finding) || is_apart(remedy, first) || gain_after_s() >= LEFT * remedy.prediction.gain_s()
    };
    let kept = [true].into_iter().chain(facts.run.workers().map(others, remains));
    candidates.into_iter().zip(kept).filter(|(_, is_kept)| *is_kept).map(|((finding, _), _)| finding).collect()
}
