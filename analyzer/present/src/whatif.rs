//! What `whatif` says.

use rankscope_analysis::replay::{LatencyTolerance, Prediction, Scenario};
use serde::Serialize;

use crate::units;

#[derive(Serialize)]
pub struct AnswerText {
    pub change: String,
    #[serde(flatten)]
    pub prediction: Prediction,
    /// Only when no change was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub alternatives: Vec<AnswerText>,
    /// Likewise.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub latency_tolerance: Vec<LatencyTolerance>,
}

impl AnswerText {
    pub fn of(scenario: &Scenario, prediction: Prediction) -> Self {
        Self { change: change(scenario), prediction, alternatives: Vec::new(), latency_tolerance: Vec::new() }
    }

    pub fn tolerance(&self) -> Option<String> {
        let part =
            |it: &LatencyTolerance| format!("{} with {}", units::percent(it.loss), units::duration(it.added_latency_s));
        let parts = Vec::from_iter(self.latency_tolerance.iter().map(part));
        (!parts.is_empty()).then(|| {
            format!("If each message had more latency, the run would lose {} more.", parts.join(" more, and "))
        })
    }
}

fn change(scenario: &Scenario) -> String {
    let flags = [
        (scenario.ideal_network, "an ideal network"),
        (scenario.balance, "balanced work"),
        (scenario.overlap, "full overlap"),
    ];
    let mut parts: Vec<String> = flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1.into()).collect();
    parts.extend(scenario.machine.iter().map(|machine| match machine.on_host {
        Some(_) => "the measured machine".into(),
        None => "the measured machine, a host for each rank".into(),
    }));
    parts.extend(scenario.latency.map(|ns| format!("a latency of {}", units::duration(units::seconds(ns)))));
    parts.extend(scenario.bytes_per_s.map(|rate| format!("a bandwidth of {}", units::rate(rate))));
    parts.extend(scenario.faster.iter().map(|(name, factor)| format!("{name} {factor}× as fast")));
    parts.extend(
        scenario
            .removed_barriers
            .iter()
            .map(|name| if name.is_empty() { "no barriers".into() } else { format!("no barrier at {name}") }),
    );
    if parts.is_empty() { "nothing changed".into() } else { parts.join(" and ") }
}
