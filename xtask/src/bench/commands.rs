//! Every command on every job's trace, beside `otf2-print --silent` on EZTrace's trace of the same job.

use std::path::Path;

use anyhow::{Context, Result};
use rankscope_machine::workspace;

use super::harness::{Harness, bytes_in, decode_ms, least_of, remove_stored_names, wall_ms};
use super::jobs::{self, Job};
use super::serve;
use super::table::{print_heading, print_line};
use crate::shell;

const ROUNDS: usize = 3;
const TRACE: &str = "TRACE";
const SQL: &str = "SELECT function, caller, SUM(wait_ns) FROM calls GROUP BY function, caller";

/// Each command's label and arguments. They write into the folder `out`.
const COMMANDS: &[(&str, &[&str])] = &[
    ("`summary`", &["summary", TRACE]),
    ("the report", &[TRACE, "out/report.html"]),
    ("`status`", &["status", TRACE]),
    ("`whatif`", &["whatif", TRACE]),
    ("`diff` with itself", &["diff", TRACE, TRACE]),
    ("`query`, waits by caller", &["query", TRACE, SQL]),
    ("`export`, Parquet", &["export", TRACE, "--format=parquet", "--output=out/parquet"]),
    ("`export`, CSV", &["export", TRACE, "--format=csv", "--output=out/csv"]),
    ("`export`, Perfetto", &["export", TRACE, "--format=perfetto", "--output=out/perfetto"]),
    ("`export`, OTF2", &["export", TRACE, "--format=otf2", "--output=out/otf2"]),
    ("`summary` of that OTF2", &["summary", "out/otf2/traces.otf2"]),
];

pub fn commands(harness: &Harness) -> Result<()> {
    // This overwrites the harness's `trace-analyze` with a build that has `query`.
    workspace::build_trace_analyze_with_tables()?;
    shell::empty_folder(&harness.folder)?;
    let jobs = jobs::all(harness)?;
    let columns = jobs.iter().map(|job| column(harness, job)).collect::<Result<Vec<_>>>()?;
    println!("\nIn ms, the least of {ROUNDS} runs in turn, each with nothing stored. In brackets, the ratio to");
    println!("the untraced job, or to `otf2-print --silent` decoding EZTrace's trace of the same job.\n");
    print_heading("", jobs.iter().map(|job| job.name));
    for (row, (label, _)) in columns[0].iter().enumerate() {
        print_line(label, columns.iter().map(|column| &column[row].1));
    }
    shell::empty_folder(&harness.folder)
}

/// Each cell with its row's label. The trace is kept, to profile with.
fn column(harness: &Harness, job: &Job) -> Result<Vec<(&'static str, String)>> {
    let (trace, eztrace_trace) =
        (workspace::target().join("bench-traces").join(job.name), harness.folder.join("eztrace"));
    let recording = least_of(ROUNDS, || {
        let runs = [
            job.untraced(harness),
            harness.traced(&job.untraced(harness), &trace)?,
            job.eztraced(harness, &eztrace_trace)?,
        ];
        runs.into_iter().map(|mut run| wall_ms(&mut run)).collect()
    })?;
    let (bytes, eztrace_bytes, calls) = (bytes_in(&trace)?, bytes_in(&eztrace_trace)?, calls_in(harness, &trace)?);
    let reading =
        least_of(ROUNDS, || Ok([vec![decode_ms(&eztrace_trace)?], command_times(harness, &trace)?].concat()))?;

    let per_call = |bytes| format!("{:.1}", bytes as f64 / calls as f64);
    let mut cells = vec![
        ("ranks", job.ranks.to_string()),
        ("calls", calls.to_string()),
        ("bytes a call", per_call(bytes)),
        ("bytes a call, EZTrace", per_call(eztrace_bytes)),
    ];
    cells.extend(
        ["the job, untraced", "`run --no-report`", "the job under EZTrace"].into_iter().zip(ratios(&recording)),
    );
    let readers = ["`otf2-print --silent`"].into_iter().chain(COMMANDS.iter().map(|command| command.0));
    cells.extend(readers.chain(["`serve`, to the page", "`serve`, to a chunk"]).zip(ratios(&reading)));
    Ok(cells)
}

/// Formats the times, each after the first with its ratio to the first.
fn ratios(times: &[f64]) -> impl Iterator<Item = String> {
    let others = times[1..].iter().map(|ms| format!("{ms:.0} ({:.2})", ms / times[0]));
    [format!("{:.0}", times[0])].into_iter().chain(others)
}

fn command_times(harness: &Harness, trace: &Path) -> Result<Vec<f64>> {
    shell::empty_folder(&harness.folder.join("out"))?;
    let mut times = Vec::new();
    for (_, words) in COMMANDS {
        remove_stored_names(trace)?;
        let arguments = words.iter().map(|&word| if word == TRACE { trace } else { Path::new(word) });
        times.push(wall_ms(harness.analyze().args(arguments))?);
    }
    remove_stored_names(trace)?;
    times.extend(serve::page_and_chunk_ms(harness, trace)?);
    Ok(times)
}

fn calls_in(harness: &Harness, trace: &Path) -> Result<u64> {
    let json = shell::read(harness.analyze().args(["summary", "--json"]).arg(trace))?;
    let summary: serde_json::Value = serde_json::from_str(&json)?;
    let ranks = summary["by_rank"].as_array();
    ranks.and_then(|ranks| ranks.iter().map(|rank| rank["calls"].as_u64()).sum()).context("the summary counts no calls")
}
