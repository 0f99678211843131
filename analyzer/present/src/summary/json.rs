//! What `summary --json` prints. `docs/reference.md` describes the fields.

use rankscope_analysis::activity::LocatedActivity;
use rankscope_analysis::distributions::Distributions;
use rankscope_analysis::efficiency::Efficiency;
use rankscope_analysis::iterations::Iterations;
use rankscope_analysis::memory::Memory;
use rankscope_analysis::overlap::OverlapRow;
use rankscope_analysis::phases::Phase;
use rankscope_analysis::regions::RegionRow;
use rankscope_analysis::sampled::{CallTrees, FunctionTime, ThreadTeams};
use rankscope_analysis::slow_transfers::SlowTransfer;
use rankscope_analysis::summary::{
    CallPathRow, CauseRow, CommunicatorRow, FunctionRow, Messages, PathRow, RankRow, TimeSplit, TrafficRow,
    UsageColumns, WaitRow,
};
use rankscope_analysis::{Details, Summary};
use rankscope_format::record::CommunicatorKind;
use rankscope_graph::{ClockReport, Run};
use rankscope_model::Job;
use serde::Serialize;

use super::SummaryText;
use crate::describe;
use crate::findings::FindingText;
use crate::status::StatusText;
use crate::warnings::WarningText;

#[derive(Serialize)]
pub struct SummaryJson<'a> {
    ranks: usize,
    complete: bool,
    duration_s: f64,
    suspended_s: f64,
    from_s: f64,
    job: &'a Job,
    status: StatusText<'a>,
    misuse: Option<String>,
    time: &'a TimeSplit,
    efficiency: Option<Efficiency>,
    phases: Vec<PhaseJson<'a>>,
    iterations: &'a Option<Iterations>,
    regions: &'a [RegionRow],
    threads: &'a Option<ThreadTeams>,
    findings: Vec<FindingText<'a>>,
    warnings: Vec<WarningText>,
    slow_transfers: &'a Option<Vec<SlowTransfer>>,
    clock: &'a ClockReport,
    messages: &'a Messages,
    waits: &'a [WaitRow],
    functions: &'a [FunctionRow],
    causes: CausesJson<'a>,
    critical_path: PathJson<'a>,
    code: &'a [FunctionTime],
    call_trees: &'a CallTrees,
    memory: &'a Option<Memory>,
    call_paths: &'a [CallPathRow],
    #[serde(rename = "scopes")]
    comms: Vec<CommunicatorJson>,
    by_rank: &'a [RankRow],
    rank_matrix: &'a [TrafficRow],
    host_matrix: &'a [TrafficRow<u32>],
    overlap: &'a [OverlapRow],
    distributions: &'a Distributions,
}

#[derive(Serialize)]
struct PhaseJson<'a> {
    name: &'a str,
    #[serde(flatten)]
    phase: &'a Phase,
}

#[derive(Serialize)]
struct CausesJson<'a> {
    by_rank_s: &'a [f64],
    unexplained_s: f64,
    machine_s: f64,
    slower_processors_s: f64,
    activities: Vec<ActivityJson<'a, CauseRow>>,
}

#[derive(Serialize)]
struct PathJson<'a> {
    length_s: f64,
    by_rank_s: &'a [f64],
    activities: Vec<ActivityJson<'a, PathRow>>,
    code: &'a [FunctionTime],
}

#[derive(Serialize)]
struct ActivityJson<'a, Row> {
    activity: String,
    #[serde(flatten)]
    row: &'a Row,
}

#[derive(Serialize)]
struct CommunicatorJson {
    kind: CommunicatorKind,
    name: String,
    ranks: usize,
    #[serde(flatten)]
    usage: UsageColumns,
}

fn activities<Row>(rows: &[Row], what: fn(&Row) -> &LocatedActivity) -> Vec<ActivityJson<'_, Row>> {
    rows.iter().map(|row| ActivityJson { activity: describe::activity(what(row)), row }).collect()
}

impl<'a> SummaryJson<'a> {
    pub fn of(run: &'a Run, summary: &'a Summary, details: &'a Details) -> Self {
        let SummaryText { status, misuse, findings, warnings, .. } = SummaryText::of(run, summary);
        let Details { causes, critical_path: path, .. } = details;
        let phase = |phase: &'a Phase| PhaseJson { name: describe::phase(run, phase.kind), phase };
        let comm = |&CommunicatorRow { kind, comm, ranks, usage }| CommunicatorJson {
            kind,
            name: describe::comm(run, comm),
            ranks,
            usage,
        };
        Self {
            ranks: summary.ranks,
            complete: summary.complete,
            duration_s: summary.duration_s,
            suspended_s: summary.suspended_s,
            from_s: summary.from_s,
            job: &summary.job,
            status,
            misuse,
            time: &summary.time,
            efficiency: summary.efficiency,
            phases: summary.phases.iter().map(phase).collect(),
            iterations: &summary.iterations,
            regions: &summary.regions,
            threads: &summary.threads,
            findings,
            warnings,
            slow_transfers: &summary.slow_transfers,
            clock: &summary.clock,
            messages: &summary.messages,
            waits: &summary.waits,
            functions: &summary.functions,
            causes: CausesJson {
                by_rank_s: &causes.by_rank_s,
                unexplained_s: causes.unexplained_s,
                machine_s: causes.machine_s,
                slower_processors_s: causes.slower_processors_s,
                activities: activities(&causes.activities, |row| &row.what),
            },
            critical_path: PathJson {
                length_s: path.length_s,
                by_rank_s: &path.by_rank_s,
                activities: activities(&path.activities, |row| &row.what),
                code: &path.code,
            },
            code: &details.code,
            call_trees: &details.call_trees,
            memory: &details.memory,
            call_paths: &details.call_paths,
            comms: details.comms.iter().map(comm).collect(),
            by_rank: &details.by_rank,
            rank_matrix: &details.rank_matrix,
            host_matrix: &details.host_matrix,
            overlap: &details.overlap,
            distributions: &details.distributions,
        }
    }
}
