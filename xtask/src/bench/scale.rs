//! How time and memory grow with calls and ranks, under the usual limit of open files.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};
use rankscope_machine::{Wrap, workspace};

use super::harness::{Harness, least_of};
use super::table::{print_heading, print_line};
use crate::shell;

const MILLION: u64 = 1_000_000;
const POLL_INTERVAL: Duration = Duration::from_millis(5);
const COLUMNS: [&str; 5] = ["ranks", "calls", "seconds", "heap, GiB", "against the row above"];

/// The synthetic job of `format/examples/ring.rs`.
fn ring(harness: &Harness, ranks: u64, calls: u64) -> Result<PathBuf> {
    let trace = harness.folder.join("ring");
    shell::empty_folder(&harness.folder)?;
    let example = ["run", "--release", "--package=rankscope-format", "--example=ring", "--"];
    shell::read(workspace::cargo().args(example).args([ranks, calls].map(|it| it.to_string())).arg(&trace))?;
    Ok(trace)
}

/// The largest anonymous memory, in GiB, of a process or any of its descendants.
fn heap_gib(process: &str) -> f64 {
    let read = |file: &str| fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default();
    let kb = |line: &str| line.strip_prefix("RssAnon:")?.trim().strip_suffix(" kB")?.parse::<f64>().ok();
    let own = read("status").lines().find_map(kb).unwrap_or(0.0) / f64::from(1 << 20);
    read(&format!("task/{process}/children")).split_whitespace().map(heap_gib).fold(own, f64::max)
}

/// Runs the command, and returns its time in seconds and its peak heap in GiB.
fn time_and_peak_heap(command: &Command) -> Result<Vec<f64>> {
    let mut limited = Command::new("sh");
    limited.args(["-c", r#"ulimit -n 1024 && exec "$@""#, "sh"]).wrap(command).stdout(Stdio::null());
    let (start, mut child, mut peak) = (Instant::now(), limited.spawn()?, 0.0f64);
    loop {
        if let Some(status) = child.try_wait()? {
            ensure!(status.success(), "the analysis failed ({status})");
            return Ok(vec![start.elapsed().as_secs_f64(), peak]);
        }
        peak = peak.max(heap_gib(&child.id().to_string()));
        thread::sleep(POLL_INTERVAL);
    }
}

fn summary(harness: &Harness, trace: &Path) -> Command {
    let mut command = harness.analyze();
    command.arg("summary").arg(trace);
    command
}

/// Returns the command's time in seconds.
fn print_row(label: &str, [ranks, calls]: [u64; 2], command: &Command, above_s: Option<f64>) -> Result<f64> {
    let figures = least_of(if calls > 10 * MILLION { 1 } else { 3 }, || time_and_peak_heap(command))?;
    let ratio = above_s.map_or(String::new(), |above_s| format!("{:.1}", figures[0] / above_s));
    let [seconds, heap] = [0, 1].map(|index| format!("{:.2}", figures[index]));
    print_line(label, [ranks.to_string(), format!("{} million", calls as f64 / 1e6), seconds, heap, ratio]);
    Ok(figures[0])
}

pub fn scale(harness: &Harness) -> Result<()> {
    println!("\n`summary` of a ring. Ten times the calls or ranks should cost at most twelve times the time.\n");
    print_heading("", COLUMNS);
    let more_calls = [[64, MILLION], [64, 10 * MILLION], [64, 100 * MILLION]];
    for (label, sizes) in
        [("more calls", more_calls), ("more ranks", [[655, 98_250], [6554, 983_100], [65_536, 9_830_400]])]
    {
        let mut above_s = None;
        for size @ [ranks, calls] in sizes {
            above_s = Some(print_row(label, size, &summary(harness, &ring(harness, ranks, calls)?), above_s)?);
        }
    }
    shell::empty_folder(&harness.folder)
}

pub fn distributed(harness: &Harness) -> Result<()> {
    println!("\n`summary --distributed` of a ring, with one thread a process, and the largest heap of any.\n");
    print_heading("", COLUMNS);
    for size @ [ranks, calls] in [[4096, 10 * MILLION], [16, MILLION]] {
        let (trace, mut above_s) = (ring(harness, ranks, calls)?, None);
        for processes in [1, 2, 8] {
            let mut job = harness.mpi.launch(processes, &harness.trace_analyze);
            job.args(["--distributed", "summary"]).arg(&trace).env("RAYON_NUM_THREADS", "1");
            above_s = Some(print_row(&format!("N = {processes}"), size, &job, above_s)?);
        }
    }
    shell::empty_folder(&harness.folder)
}

/// A real job, recorded here.
pub fn billion(harness: &Harness) -> Result<()> {
    const RANKS: u64 = 10;
    shell::empty_folder(&harness.folder)?;
    let (program, trace) = (harness.compile("tests/benchmarks/self_message.c")?, harness.folder.join("trace"));
    println!("\n`summary` of ranks that each message themselves. The last row needs 60 GB in TMPDIR.\n");
    print_heading("", COLUMNS);
    let mut above_s = None;
    for millions in [10, 100] {
        shell::read(
            &mut harness.traced(harness.mpi.launch(RANKS as usize, &program).arg(millions.to_string()), &trace)?,
        )?;
        above_s = Some(print_row("", [RANKS, RANKS * millions * MILLION], &summary(harness, &trace), above_s)?);
    }
    shell::empty_folder(&harness.folder)
}
