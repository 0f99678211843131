//! Running one workload untraced, under Rankscope and under EZTrace.
//!
//! The three are interleaved, so that a slow period of the machine affects them alike. The minimum of each
//! figure is kept, since noise only adds time.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use super::harness::{Harness, bytes_in, decode_ms, remove_stored_names, wall_ms};
use super::workloads::{Metric, WORKLOADS, Workload};
use crate::shell;

pub const REPEATS: usize = 7;
/// Between two ranks, latency varies by more than a tracer adds.
const RANKS: usize = 1;

/// One metric, side by side.
#[derive(Clone, Copy)]
pub struct Row {
    pub metric: Metric,
    pub untraced: Option<f64>,
    pub rankscope: f64,
    /// EZTrace's figure or, for a variant, ours on the plain workload.
    pub baseline: Option<f64>,
}

/// What one tracer cost.
#[derive(Clone, Copy)]
struct Costs {
    call_ns: f64,
    bytes_per_call: f64,
    summary_ms: f64,
    report_ms: f64,
}

/// The line that a workload prints.
struct Timing {
    calls: f64,
    call_ns: f64,
}

impl Harness {
    pub fn measure(&self, workload: &Workload) -> Result<Vec<Row>> {
        shell::empty_folder(&self.folder)?;
        let compile = |workload: &Workload| self.compile(&format!("tests/benchmarks/{}", workload.source));
        let (plain, program) = (&compile(&WORKLOADS[0])?, &compile(workload)?);
        let untraced = |program: &Path| anyhow::Ok(Timing::of(&mut self.mpi.launch(RANKS, program))?.call_ns);
        let (mut untraced_ns, mut baseline_untraced_ns) = (f64::INFINITY, f64::INFINITY);
        let (mut ours, mut baseline) = (Costs::WORST, Costs::WORST);
        for _ in 0..REPEATS {
            untraced_ns = untraced_ns.min(untraced(program)?);
            ours = ours.least(self.under_rankscope(program)?);
            if workload.is_variant() {
                baseline_untraced_ns = baseline_untraced_ns.min(untraced(plain)?);
                baseline = baseline.least(self.under_rankscope(plain)?);
            } else {
                baseline_untraced_ns = untraced_ns;
                baseline = baseline.least(self.under_eztrace(program)?);
            }
        }
        let added_mib = self.added_mib(program)?;
        shell::empty_folder(&self.folder)?;

        let row = |metric, rankscope, baseline| Row { metric, untraced: None, rankscope, baseline: Some(baseline) };
        Ok(vec![
            Row { untraced: Some(untraced_ns), ..row(Metric::CallNs, ours.call_ns, baseline.call_ns) },
            row(Metric::AddedNs, ours.call_ns - untraced_ns, baseline.call_ns - baseline_untraced_ns),
            row(Metric::BytesPerCall, ours.bytes_per_call, baseline.bytes_per_call),
            row(Metric::SummaryMs, ours.summary_ms, baseline.summary_ms),
            row(Metric::ReportMs, ours.report_ms, baseline.report_ms),
            Row { baseline: None, ..row(Metric::AddedMib, added_mib, 0.0) },
        ])
    }

    fn added_mib(&self, program: &Path) -> Result<f64> {
        let peak = self.folder.join("peak");
        let mut job = self.mpi.launch(RANKS, "time");
        job.args(["--format=%M", "--output"]).arg(&peak).arg(program).arg("10");
        let peak_mib = |command: &mut Command| {
            shell::read(command)?;
            anyhow::Ok(std::fs::read_to_string(&peak)?.trim().parse::<f64>()? / 1024.0)
        };
        Ok(peak_mib(&mut self.traced(&job, &self.folder.join("trace"))?)? - peak_mib(&mut job)?)
    }

    fn under_rankscope(&self, program: &Path) -> Result<Costs> {
        let trace = self.folder.join("trace");
        let timing = Timing::of(&mut self.traced(&self.mpi.launch(RANKS, program), &trace)?)?;
        let bytes_per_call = bytes_in(&trace)? as f64 / timing.calls;
        let summary_ms = wall_ms(self.analyze().arg("summary").arg(&trace))?;
        remove_stored_names(&trace)?;
        let report_ms = wall_ms(self.analyze().arg(&trace).arg("report.html"))?;
        Ok(Costs { call_ns: timing.call_ns, bytes_per_call, summary_ms, report_ms })
    }

    /// EZTrace has no analysis, so the time to decode its trace is the baseline for both `summary` and the report.
    fn under_eztrace(&self, program: &Path) -> Result<Costs> {
        let output = self.folder.join("trace");
        let timing = Timing::of(&mut self.eztraced(RANKS, program, &output)?)?;
        let decode_ms = decode_ms(&output)?;
        Ok(Costs {
            call_ns: timing.call_ns,
            bytes_per_call: bytes_in(&output)? as f64 / timing.calls,
            summary_ms: decode_ms,
            report_ms: decode_ms,
        })
    }
}

impl Costs {
    const WORST: Self = Self {
        call_ns: f64::INFINITY,
        bytes_per_call: f64::INFINITY,
        summary_ms: f64::INFINITY,
        report_ms: f64::INFINITY,
    };

    fn least(self, other: Self) -> Self {
        Self {
            call_ns: self.call_ns.min(other.call_ns),
            bytes_per_call: self.bytes_per_call.min(other.bytes_per_call),
            summary_ms: self.summary_ms.min(other.summary_ms),
            report_ms: self.report_ms.min(other.report_ms),
        }
    }
}

impl Timing {
    fn of(job: &mut Command) -> Result<Self> {
        let output = shell::read(job)?;
        let parse = |line: &str| {
            let (calls, call_ns) = line.strip_suffix(" ns each")?.split_once(" calls, ")?;
            Some(Self { calls: calls.parse().ok()?, call_ns: call_ns.parse().ok()? })
        };
        output.lines().find_map(parse).with_context(|| format!("no timing in:\n{output}"))
    }
}
