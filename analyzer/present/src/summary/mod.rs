//! The summary of a run in words: the verdict, the overview, the tables and `summary --json`.

mod json;
mod overview;
mod tables;

use rankscope_analysis::Summary;
use rankscope_graph::Run;

pub use self::json::SummaryJson;
pub use self::overview::{PartKind, TimePart, efficiencies, facts, iterations, overview, time_parts};
pub use self::tables::tables;
use crate::findings::FindingText;
use crate::status::StatusText;
use crate::warnings::{self, WarningText};

/// From this parallel efficiency, a run without findings is called healthy.
const HEALTHY: f64 = 0.8;

pub struct SummaryText<'a> {
    pub summary: &'a Summary,
    pub status: StatusText<'a>,
    pub findings: Vec<FindingText<'a>>,
    pub warnings: Vec<WarningText>,
}

impl<'a> SummaryText<'a> {
    pub fn of(run: &'a Run, summary: &'a Summary) -> Self {
        Self {
            summary,
            status: StatusText::of(run, &summary.status),
            findings: summary.findings.iter().map(|finding| FindingText::of(run, finding)).collect(),
            warnings: warnings::all(run, &summary.warnings),
        }
    }

    /// What to say in place of findings, if there are none.
    pub fn all_clear(&self) -> Option<&'static str> {
        let time = &self.summary.time;
        let idle_s = time.io_s + time.sleep_s + time.lock_s + time.child_s + time.kernel_s;
        match self.summary.efficiency {
            _ if !self.findings.is_empty() => None,
            None => Some("There are no events to look for bottlenecks in."),
            _ if !self.summary.complete || !self.warnings.is_empty() => {
                Some("No bottleneck found in what the trace holds.")
            }
            _ if idle_s > (1.0 - HEALTHY) * time.total_s() => Some(
                "No rank holds the others up, but they spend much of the run blocked or in the kernel. \
                 `trace-analyze summary --details` shows where.",
            ),
            Some(efficiency) if efficiency.parallel >= HEALTHY => {
                Some("The run is healthy: no bottleneck costs more than 3% of it.")
            }
            Some(_) => Some("No single bottleneck costs more than 3% of the run."),
        }
    }
}
