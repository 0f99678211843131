//! How long a tracer holds the application up: in `MPI_Init`, in `MPI_Finalize`, and at worst in between.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::harness::{Harness, least_of};
use super::jobs::{self, Job};
use super::table::{print_heading, print_line};
use crate::shell;

const ROUNDS: usize = 9;
const APPLICATION_ROUNDS: usize = 3;
const RANKS: usize = 2;
/// In the order in which `pauses.c` prints them.
const MOMENTS: [&str; 4] = ["`MPI_Init`", "the first call", "the longest of a million calls", "`MPI_Finalize`"];

pub fn pauses(harness: &Harness) -> Result<()> {
    shell::empty_folder(&harness.folder)?;
    print_call_times(harness)?;
    println!("\nThe pauses that the tracer records of itself, the least of {APPLICATION_ROUNDS} runs.\n");
    print_heading("", ["pauses", "all together, ms", "the longest, ms"]);
    for job in jobs::applications(harness)? {
        let least = least_of(APPLICATION_ROUNDS, || {
            let pauses = recorded_ms(harness, &job)?;
            Ok(vec![pauses.len() as f64, pauses.iter().sum(), pauses.into_iter().fold(0.0, f64::max)])
        })?;
        print_line(job.name, [least[0].to_string(), format!("{:.2}", least[1]), format!("{:.2}", least[2])]);
    }
    shell::empty_folder(&harness.folder)
}

fn print_call_times(harness: &Harness) -> Result<()> {
    let (program, output) = (harness.compile("tests/benchmarks/pauses.c")?, harness.folder.join("trace"));
    let untraced = || harness.mpi.launch(RANKS, &program);
    let least = least_of(ROUNDS, || {
        let plain = call_times_ms(untraced())?;
        let ours = call_times_ms(harness.traced(&untraced(), &output)?)?;
        Ok([plain, ours, call_times_ms(harness.eztraced(RANKS, &program, &output)?)?].concat())
    })?;
    println!("\nIn ms, as the first of {RANKS} ranks feels them: the least of {ROUNDS} runs in turn.\n");
    print_heading("", ["untraced", "Rankscope", "EZTrace"]);
    for (index, moment) in MOMENTS.into_iter().enumerate() {
        let [plain, ours, eztrace] = [0, 1, 2].map(|side| least[side * MOMENTS.len() + index]);
        let traced = |ms: f64| format!("{ms:.2} ({:+.2})", ms - plain);
        print_line(moment, [format!("{plain:.2}"), traced(ours), traced(eztrace)]);
    }
    Ok(())
}

fn call_times_ms(mut job: Command) -> Result<Vec<f64>> {
    let output = shell::read(&mut job)?;
    let times = output.lines().find_map(|line| line.strip_prefix("ms: "));
    times.with_context(|| format!("no times in:\n{output}"))?.split(' ').map(|time| Ok(time.parse()?)).collect()
}

/// The OTF2 export lists each pause as `BUFFER_FLUSH LOCATION START Stop Time: END`, in nanoseconds.
fn recorded_ms(harness: &Harness, job: &Job) -> Result<Vec<f64>> {
    let trace = harness.folder.join("trace");
    shell::read(&mut harness.traced(&job.untraced(harness), &trace)?)?;
    shell::read(harness.analyze().args(["export", "trace", "--format=otf2", "--output=trace/otf2"]))?;
    let mut printer = Command::new("otf2-print").arg(trace.join("otf2/traces.otf2")).stdout(Stdio::piped()).spawn()?;
    let (mut pauses, mut started) = (Vec::new(), HashSet::new());
    for line in BufReader::new(printer.stdout.take().context("its output is piped")?).lines() {
        if let Some(fields) = line?.strip_prefix("BUFFER_FLUSH")
            && let [location, start, _, _, end] = fields.split_whitespace().collect::<Vec<_>>()[..]
            // A rank's first is the tracer's start-up, which counts with `MPI_Init`.
            && !started.insert(location.to_owned())
        {
            pauses.push((end.parse::<f64>()? - start.parse::<f64>()?) / 1e6);
        }
    }
    ensure!(printer.wait()?.success() && !pauses.is_empty(), "otf2-print listed no pauses");
    Ok(pauses)
}
