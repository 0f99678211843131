//! Words a finding as a colleague would: the number, the place and the next step.

mod costly_calls;
mod delay;

use rankscope_analysis::findings::{Culprit, Evidence, Felt, Finding, FindingKind, IdleThreads};
use rankscope_analysis::location::Location;
use rankscope_analysis::replay::Prediction;
use rankscope_graph::Run;
use rankscope_model::CallRef;
use serde::Serialize;

use crate::units::{self, duration, percent};
use crate::{describe, machine_profile, stacks};

/// A smaller share of the measured time is not mentioned.
const NOTABLE_REPLAY_ERROR: f64 = 0.005;

#[derive(Debug, Serialize)]
pub struct FindingText<'a> {
    pub kind: FindingKind,
    pub title: String,
    /// The cause, with its numbers.
    pub evidence: String,
    /// Where the time is lost.
    pub felt: String,
    /// What to try, and what replay predicts for it.
    pub advice: String,
    cost_s: f64,
    share: f64,
    prediction: Prediction,
    waiting_at: &'a Option<Location>,
    cause: &'a Culprit,
    pub worst: Option<CallRef>,
}

/// The parts that differ by kind.
struct Wording {
    title: String,
    evidence: String,
    felt: String,
    remedy: &'static str,
}

impl<'a> FindingText<'a> {
    pub fn of(run: &Run, finding: &'a Finding) -> Self {
        let Wording { title, evidence, felt, remedy } = match &finding.evidence {
            Evidence::Delay(delay) => delay::wording(run, finding, delay),
            Evidence::CostlyCalls(calls) => costly_calls::wording(run, finding, calls),
            Evidence::IdleThreads(threads) => idle_threads(run, finding, threads),
            &Evidence::BlockingIo(spot) => Wording {
                title: format!("Input and output outside MPI take {}", amount(run, finding)),
                evidence: stacks::spot(run, spot),
                felt: units::ranks(&finding.cause.ranks),
                remedy: "writing or syncing less often, in larger pieces, or to a faster file system",
            },
        };
        let on_machine = finding.machine_overlap.as_ref().map_or(String::new(), |overlap| {
            format!(". On this machine, {}", machine_profile::overlap_advice(overlap))
        });
        let advice = format!("{remedy}; {}{on_machine}", prediction(finding));
        let Finding { kind, cost_s, share, prediction, ref waiting_at, ref cause, worst, .. } = *finding;
        Self { kind, title, evidence, felt, advice, cost_s, share, prediction, waiting_at, cause, worst }
    }

    /// What stands under the title, with its labels.
    pub fn lines(&self) -> [(&'static str, &str); 3] {
        [("cause", &self.evidence), ("felt at", &self.felt), ("try", &self.advice)]
    }
}

fn idle_threads(run: &Run, finding: &Finding, &IdleThreads { threads, busy, spinning }: &IdleThreads) -> Wording {
    let Culprit { ranks, location, .. } = &finding.cause;
    Wording {
        title: format!("Threads stand idle: {} is lost while one of them works", amount(run, finding)),
        evidence: format!("{} runs mostly on one of {threads} threads", describe::location(location)),
        felt: format!(
            "{}, whose threads are {} busy and {} spinning",
            units::ranks(ranks),
            percent(busy),
            percent(spinning)
        ),
        remedy: "sharing that work among the threads, or running more ranks with fewer threads",
    }
}

/// As in "41% of the run (12.3 s)".
fn amount(run: &Run, finding: &Finding) -> String {
    let per_rank_s = finding.cost_s / run.ranks.traced().count().max(1) as f64;
    format!("{} of the run ({})", percent(finding.share.min(1.0)), duration(per_rank_s))
}

/// As in "MPI_Recv in halo (halo.c:41), on 63 ranks".
fn felt(run: &Run, Felt { site, ranks }: &Felt) -> String {
    let on = if ranks.len() > 2 { units::counted(ranks.len() as u64, "rank") } else { units::ranks(ranks) };
    format!("{}, on {on}", describe::site(run, *site))
}

fn prediction(finding: &Finding) -> String {
    let prediction = finding.prediction;
    let [measured, predicted] = [prediction.measured_s, prediction.predicted_s].map(duration);
    let gain = percent(prediction.gain_s().max(0.0) / prediction.measured_s);
    let error = match prediction.replay_error_s {
        error if error > NOTABLE_REPLAY_ERROR * prediction.measured_s => format!("; replay error {}", duration(error)),
        _ => String::new(),
    };
    let at_best = if finding.is_best_case() { "at best " } else { "" };
    format!("replay predicts {at_best}{measured} → {predicted} (gains {gain}{error})")
}
