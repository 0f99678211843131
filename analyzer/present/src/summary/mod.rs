//! The summary of a run in words: the verdict, the overview, the tables and `summary --json`.

mod json;
mod overview;
mod tables;

use rankscope_analysis::Summary;
use rankscope_graph::Run;

pub use self::json::SummaryJson;
pub use self::overview::{
    PartKind, TimePart, efficiencies, facts, iterations, overview, slower_processors, time_parts,
};
pub use self::tables::tables;
use crate::findings::FindingText;
use crate::status::StatusText;
use crate::units::percent;
use crate::warnings::{self, WarningText};
use crate::{check, stacks};

/// From this parallel efficiency, a run without findings is called healthy.
const HEALTHY: f64 = 0.8;

pub struct SummaryText<'a> {
    pub summary: &'a Summary,
    pub status: StatusText<'a>,
    /// One line on the errors that `check` finds.
    pub misuse: Option<String>,
    pub findings: Vec<FindingText<'a>>,
    pub warnings: Vec<WarningText>,
    /// As in "62% in relax (solver.c:16)".
    pub hottest: Option<String>,
}

impl<'a> SummaryText<'a> {
    pub fn of(run: &'a Run, summary: &'a Summary) -> Self {
        Self {
            summary,
            status: StatusText::of(run, &summary.status),
            misuse: check::errors_line(run, &summary.errors),
            findings: summary.findings.iter().map(|finding| FindingText::of(run, finding)).collect(),
            warnings: warnings::all(run, &summary.warnings),
            hottest: summary.hottest.map(|spot| {
                format!("{} in {}", percent(spot.time_ns / 1e9 / summary.time.total_s()), stacks::spot(run, spot))
            }),
        }
    }

    /// What to say in place of findings, if there are none.
    pub fn all_clear(&self) -> Option<String> {
        let Summary { time, efficiency, disturbance, complete, .. } = self.summary;
        let unknown = time.unknown_s / time.total_s();
        let blocked = (time.io_s + time.sleep_s + time.lock_s + time.child_s + time.kernel_s) / time.total_s();
        Some(match (efficiency, disturbance) {
            _ if !self.findings.is_empty() => return None,
            (None, _) => "There are no events to look for bottlenecks in.".into(),
            (_, Some(share)) => format!(
                "Cannot tell whether the program has a bottleneck: ranks had no processor for up to {} of the run. \
                 Record it again with a free core for each.",
                percent(*share)
            ),
            _ if !complete || !self.warnings.is_empty() => "No bottleneck found in what the trace holds.".into(),
            _ if unknown > 1.0 - HEALTHY => {
                format!(
                    "No bottleneck found in MPI. What the ranks do for {} of the run was not sampled.",
                    percent(unknown)
                )
            }
            (Some(efficiency), _) if efficiency.parallel >= HEALTHY && blocked <= 1.0 - HEALTHY => {
                "The run is healthy: little is lost to waiting, MPI, I/O, sleeping, locks or the kernel.".into()
            }
            _ => "The ranks do not compute all the time, but no single fix would gain much. \
                  `trace-analyze summary --details` shows where the time goes."
                .into(),
        })
    }

    /// Why the findings' figures do not add up, if there are several.
    pub fn overlap_note(&self) -> Option<&'static str> {
        (self.findings.len() > 1)
            .then_some("Each gain is for that remedy alone. Findings can overlap, so their shares do not add up.")
    }
}
