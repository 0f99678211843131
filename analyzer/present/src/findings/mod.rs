//! Words a finding as a colleague would: the number, the place and the next step.

mod costly_calls;
mod delay;
mod outside_mpi;

use rankscope_analysis::findings::{Culprit, Evidence, Felt, Finding, FindingKind};
use rankscope_analysis::location::Location;
use rankscope_analysis::replay::Prediction;
use rankscope_graph::Run;
use rankscope_model::CallRef;
use serde::Serialize;

use crate::units::{self, duration, percent};
use crate::{describe, machine_profile};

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
    /// For a serial section, the run's time with it divided among the ranks, and without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    divided_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    removed_s: Option<f64>,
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
            Evidence::SerialSection(section) => outside_mpi::serial_section(run, finding, section),
            Evidence::IdleThreads(threads) => outside_mpi::idle_threads(run, finding, threads),
            Evidence::BoundThreads(threads) => outside_mpi::bound_threads(run, finding, threads),
            &Evidence::OutsideMpi(spot) => outside_mpi::shared(run, finding, spot),
        };
        let on_machine = finding.machine_overlap.as_ref().map_or(String::new(), |overlap| {
            format!(". On this machine, {}", machine_profile::overlap_advice(overlap))
        });
        let section = if let Evidence::SerialSection(section) = &finding.evidence { Some(section) } else { None };
        let predicted = match section {
            Some(section) => outside_mpi::section_predictions(run, section),
            None => format!(
                "replay predicts {}{}",
                if finding.is_best_case() { "at best " } else { "" },
                gain(finding.prediction)
            ),
        };
        let advice = format!("{remedy}; {predicted}{on_machine}");
        let (divided_s, removed_s) = section.map(|it| (it.divided.predicted_s, it.removed.predicted_s)).unzip();
        let Finding { kind, cost_s, share, prediction, ref waiting_at, ref cause, worst, .. } = *finding;
        Self {
            kind,
            title,
            evidence,
            felt,
            advice,
            cost_s,
            share,
            prediction,
            divided_s,
            removed_s,
            waiting_at,
            cause,
            worst,
        }
    }

    /// What stands under the title, with its labels.
    pub fn lines(&self) -> [(&'static str, &str); 3] {
        [("cause", &self.evidence), ("felt at", &self.felt), ("try", &self.advice)]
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

/// As in "30.0 s → 17.7 s (gains 41%)".
fn gain(prediction: Prediction) -> String {
    let [measured, predicted] = [prediction.measured_s, prediction.predicted_s].map(duration);
    let error = match prediction.replay_error_s {
        error if error > NOTABLE_REPLAY_ERROR * prediction.measured_s => format!("; replay error {}", duration(error)),
        _ => String::new(),
    };
    format!("{measured} → {predicted} (gains {}{error})", percent(prediction.gain()))
}
