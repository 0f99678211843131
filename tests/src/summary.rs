//! The output of `summary --json`, declared apart from the product's types so that a renamed key
//! fails the tests.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Place;

/// Warnings that speak of the machine, and may come with any trace.
const MACHINE_WARNINGS: [&str; 5] =
    ["oversubscribed", "shared_cores", "outside_load", "tracer_overhead", "missed_samples"];

#[derive(Debug, Deserialize)]
pub struct Summary {
    pub job: Job,
    pub ranks: usize,
    pub complete: bool,
    pub duration_s: f64,
    pub suspended_s: f64,
    pub time: TimeSplit,
    pub functions: Vec<Function>,
    pub scopes: Vec<Scope>,
    pub messages: Messages,
    pub waits: Vec<Wait>,
    pub findings: Vec<Finding>,
    pub warnings: Vec<Warning>,
    pub clock: Clock,
    pub call_paths: Vec<CallPath>,
    pub code: Vec<Code>,
    pub regions: Vec<Region>,
    pub phases: Vec<Phase>,
    pub threads: Option<Teams>,
}

#[derive(Debug, Deserialize)]
pub struct TimeSplit {
    pub computing_s: f64,
    pub sleep_s: f64,
    pub unknown_s: f64,
    pub outside_mpi_s: f64,
    pub communicating_s: f64,
    pub tracer_s: f64,
}

#[derive(Debug, Deserialize)]
pub struct CallPath {
    pub function: String,
    pub calls: u64,
    /// The innermost first.
    pub path: Vec<Place>,
}

#[derive(Debug, Deserialize)]
pub struct Code {
    #[serde(flatten)]
    pub place: Place,
}

#[derive(Debug, Deserialize)]
pub struct Region {
    pub name: String,
    pub visits: u64,
}

#[derive(Debug, Deserialize)]
pub struct Phase {
    pub name: String,
}

#[derive(Debug, Deserialize)]
pub struct Teams {
    pub ranks: Vec<Team>,
}

#[derive(Debug, Deserialize)]
pub struct Team {
    pub threads: u32,
    pub busy: f64,
    pub spinning: f64,
}

#[derive(Debug, Deserialize)]
pub struct Job {
    pub command: String,
    pub program: String,
    pub mpi: String,
    pub id: String,
    pub batch_job: String,
    pub hosts: Vec<String>,
    pub binding: Vec<Option<Binding>>,
}

#[derive(Debug, Deserialize)]
pub struct Binding {
    pub host: String,
    pub cpus: String,
}

#[derive(Debug, Deserialize)]
pub struct Function {
    pub name: String,
    pub calls: u64,
    pub time_s: f64,
    pub wait_s: f64,
    pub bytes: u64,
}

#[derive(Debug, Deserialize)]
pub struct Scope {
    pub kind: String,
    pub name: String,
    pub ranks: usize,
    pub calls: u64,
    pub bytes: u64,
}

#[derive(Debug, Deserialize)]
pub struct Messages {
    pub matched: u64,
    pub bytes: u64,
    pub unmatched_sends: u64,
    pub unmatched_receives: u64,
}

#[derive(Debug, Deserialize)]
pub struct Wait {
    pub pattern: String,
    pub time_s: f64,
    pub by_rank_s: Vec<f64>,
}

#[derive(Debug, Deserialize)]
pub struct Finding {
    pub kind: String,
    pub evidence: String,
    pub cause: Cause,
    pub title: String,
    pub advice: String,
    pub cost_s: f64,
    pub waiting_at: Option<Place>,
}

#[derive(Debug, Deserialize)]
pub struct Cause {
    pub ranks: Vec<u32>,
    #[serde(flatten)]
    pub place: Place,
    pub after: Option<Place>,
    pub stack: Vec<Place>,
    pub state: String,
    pub io_path: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Warning {
    pub name: String,
    pub message: String,
}

#[derive(Debug, Deserialize)]
pub struct Clock {
    pub error_bound_s: f64,
    pub violations_before_repair: u64,
    pub violations_after_repair: u64,
}

impl Summary {
    /// Calls by function name, over all ranks.
    pub fn calls(&self) -> BTreeMap<&str, u64> {
        self.functions.iter().map(|function| (function.name.as_str(), function.calls)).collect()
    }

    /// Bytes by function name, where there are any.
    pub fn bytes(&self) -> BTreeMap<&str, u64> {
        let moving = self.functions.iter().filter(|function| function.bytes > 0);
        moving.map(|function| (function.name.as_str(), function.bytes)).collect()
    }

    /// The size of a communicator, window or file, and the bytes moved on it.
    #[track_caller]
    pub fn scope(&self, kind: &str, name: &str) -> (usize, u64) {
        let found = self.scopes.iter().find(|scope| scope.kind == kind && scope.name == name);
        let scope = found.unwrap_or_else(|| panic!("no {kind} `{name}` in {:?}", self.scopes));
        (scope.ranks, scope.bytes)
    }

    /// The matched messages, and their bytes.
    pub fn traffic(&self) -> (u64, u64) {
        (self.messages.matched, self.messages.bytes)
    }

    /// Each rank's time in the wait state `pattern`.
    pub fn wait_by_rank_s(&self, pattern: &str) -> Vec<f64> {
        let wait = self.waits.iter().find(|wait| wait.pattern == pattern);
        wait.map_or_else(|| vec![0.0; self.ranks], |wait| wait.by_rank_s.clone())
    }

    /// The names of the warnings that speak of the trace.
    pub fn trace_warnings(&self) -> Vec<&str> {
        let names = self.warnings.iter().map(|warning| warning.name.as_str());
        names.filter(|name| !MACHINE_WARNINGS.contains(name)).collect()
    }

    /// The call paths of one MPI function.
    pub fn paths_to<'a>(&'a self, function: &'a str) -> impl Iterator<Item = &'a CallPath> {
        self.call_paths.iter().filter(move |path| path.function == function)
    }

    pub fn warning(&self, name: &str) -> Option<&str> {
        self.warnings.iter().find(|warning| warning.name == name).map(|warning| warning.message.as_str())
    }

    /// Where the costliest finding is felt.
    #[track_caller]
    pub fn worst_place(&self) -> &Place {
        let finding = self.findings.first().expect("there is a finding");
        finding.waiting_at.as_ref().expect("the first finding has a place")
    }

    /// What holds for the trace of any correct program that ran to its end.
    #[track_caller]
    pub fn assert_sound(&self) {
        assert!(self.complete, "the trace is incomplete");
        for Warning { name, message } in &self.warnings {
            assert!(MACHINE_WARNINGS.contains(&name.as_str()), "{name}: {message}");
        }
        assert_eq!(self.messages.unmatched_sends, 0, "unmatched sends");
        assert_eq!(self.messages.unmatched_receives, 0, "unmatched receives");
        assert_eq!(self.clock.violations_after_repair, 0, "messages received before they were sent");
    }
}
