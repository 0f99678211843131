//! The bottlenecks worth telling of, costliest first.
//!
//! `delays` explains time lost waiting, and `expenses` time spent in MPI itself.

mod delays;
mod expenses;
mod stretch;
mod suspect;
mod threads;
mod wording;

use serde::Serialize;

use crate::causes::Causes;
use crate::describe::Describe;
use crate::machine::Machine;
use crate::names::Place;
use crate::profile::Profile;
use crate::replay::{Prediction, Replayer};
use crate::run::{CallRef, Run};
use crate::sampled::Teams;
use crate::units;
use crate::window::Window;

/// Of all ranks' time.
const WORTH_TELLING: f64 = 0.03;
/// Runs shorter than this are all start-up noise.
const LEAST_COST_S: f64 = 100e-6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    Imbalance,
    SerialChain,
    BusyMaster,
    NeedlessBarrier,
    LateReceives,
    NoProgress,
    NoOverlap,
    SlowCall,
    TinyMessages,
    Polling,
    HeavyTransfers,
    SlowIo,
    IdleThreads,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub title: String,
    /// The cause, with its numbers.
    pub evidence: String,
    /// Where the time is lost.
    pub felt: String,
    /// What to try, and what replay predicts for it.
    pub advice: String,
    /// Summed over ranks.
    pub cost_s: f64,
    /// Of all ranks' time.
    pub share: f64,
    pub prediction: Prediction,
    pub waiting_at: Option<Location>,
    pub cause: Culprit,
    /// The call in which it was felt most.
    pub worst: Option<CallRef>,
}

/// `None` where unknown.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Location {
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// The file as the compiler knew it.
    pub path: Option<String>,
    #[serde(skip)]
    pub text: String,
}

impl From<&Place> for Location {
    fn from(place: &Place) -> Self {
        let known = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let (function, file, path) = (known(&place.function), known(place.file()), known(&place.path));
        Self { function, file, line: (place.line > 0).then_some(place.line), path, text: place.to_string() }
    }
}

/// For computation whose function is unknown, the place is that of the MPI call that ends it.
#[derive(Clone, Debug, Serialize)]
pub struct Culprit {
    pub ranks: Vec<u32>,
    #[serde(flatten)]
    pub location: Location,
    /// The MPI call with which that computation begins.
    pub after: Option<Location>,
}

/// What findings are drawn from.
pub(crate) struct Facts<'a> {
    pub run: &'a Run,
    pub window: &'a Window,
    pub profile: &'a Profile,
    pub causes: &'a Causes,
    pub replayer: &'a Replayer<'a>,
    pub machine: &'a Machine,
    pub teams: Option<&'a Teams>,
}

impl Facts<'_> {
    fn traced_ranks(&self) -> usize {
        self.run.ranks.traced().count().max(1)
    }

    /// Of all ranks' time.
    fn share(&self, cost_ns: f64) -> f64 {
        cost_ns / (self.window.length().max(1) as f64 * self.traced_ranks() as f64)
    }

    fn is_worth_telling(&self, cost_ns: f64) -> bool {
        self.share(cost_ns) >= WORTH_TELLING && cost_ns / 1e9 >= LEAST_COST_S
    }

    /// As in "41% of the run (12.3 s)".
    fn amount(&self, cost_ns: f64) -> String {
        format!(
            "{} of the run ({})",
            units::percent(self.share(cost_ns).min(1.0)),
            units::duration(cost_ns / 1e9 / self.traced_ranks() as f64)
        )
    }

    /// As in "MPI_Recv in halo (halo.c:41), on 63 ranks".
    fn where_felt(&self, site: u32, feels: impl Fn(&crate::profile::Usage) -> u64) -> String {
        let most = self.profile.ranks.iter().filter_map(|rank| rank.by_site.get(&site)).map(&feels).max().unwrap_or(0);
        let feeling = self
            .profile
            .ranks
            .iter()
            .zip(0..)
            .filter(|(rank, _)| rank.by_site.get(&site).is_some_and(|usage| feels(usage) >= most / 10));
        let ranks: Vec<u32> = feeling.map(|(_, number)| number).collect();
        let on = if ranks.len() > 2 { units::counted(ranks.len() as u64, "rank") } else { units::ranks(&ranks) };
        format!("{}, on {on}", self.run.describe_site(site))
    }
}

/// `is_bound` says that the replay leaves out what the fix itself would cost.
fn with_prediction(advice: &str, prediction: &Prediction, is_bound: bool) -> String {
    let [measured, predicted] = [prediction.measured_s, prediction.predicted_s].map(units::duration);
    let gain = units::percent(prediction.gain_s().max(0.0) / prediction.measured_s);
    let error = match prediction.replay_error_s {
        error if error > 0.005 * prediction.measured_s => format!("; replay error {}", units::duration(error)),
        _ => String::new(),
    };
    format!(
        "{advice}; replay predicts {}{measured} → {predicted} (gains {gain}{error})",
        if is_bound { "at best " } else { "" }
    )
}

pub(crate) fn find(facts: &Facts) -> Vec<Finding> {
    let expenses = expenses::gather(facts);
    let suspects = suspect::gather(facts, |site| expenses.iter().any(|expense| expense.sites.contains(&site)));
    let tell = || expenses.into_iter().map(|expense| expenses::tell(facts, expense)).collect::<Vec<_>>();
    let (mut findings, delays) = facts.run.team().join(tell, || delays::diagnose(facts, suspects));
    findings.extend(delays);
    findings.extend(threads::idle_threads(facts));
    findings.sort_by(|a, b| b.cost_s.total_cmp(&a.cost_s));
    findings
}
