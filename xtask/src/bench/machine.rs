//! `trace-analyze bench` beside IMB-MPI1 and NetPIPE, and a replay over TCP beside the real run.

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result};
use rankscope_machine::matrix::INTEL;
use rankscope_machine::{Mpi, workspace};
use serde_json::Value;

use super::harness::Harness;
use super::predictions::{print_row, whatif};
use crate::packages::{self, Package};
use crate::{matrix, shell};

const ROUNDS: usize = 5;
const TCP_ROUNDS: usize = 9;
const SIZES: [u64; 4] = [8, 1 << 10, 1 << 15, 1 << 20];
const SHORT: [&str; 4] = ["--max-size", "1MiB", "--patience", "10ms"];
const TCP: [(&str, &str); 3] =
    [("OMPI_MCA_pml", "ob1"), ("OMPI_MCA_btl", "tcp,self"), ("OMPI_MCA_btl_tcp_if_include", "lo")];

fn bench(harness: &Harness, mpi: &Mpi, options: &[&str]) -> Command {
    let mut command = mpi.launch(2, &harness.trace_analyze);
    command.current_dir(&harness.folder).arg("bench").args(options);
    command
}

/// The loop averages of `trace-analyze bench`, in microseconds, for each of `SIZES`.
fn own_averages(harness: &Harness, mpi: &Mpi, buffers: &str) -> Result<Vec<f64>> {
    shell::read(bench(harness, mpi, &SHORT).args(["--buffers", buffers]))?;
    let machine: Value = serde_json::from_slice(&fs::read(harness.folder.join("machine.json"))?)?;
    let average = |bytes: u64| {
        let size = machine["on_host"]["sizes"].as_array()?.iter().find(|size| size["bytes"] == bytes)?;
        Some(1e6 * size["loop_average_s"].as_f64()?)
    };
    SIZES.map(average).into_iter().collect::<Option<_>>().context("machine.json lacks a size")
}

/// Another benchmark's time for each of `SIZES`, from its table, whose rows begin with the size.
fn column(table: &str, microseconds: impl Fn(&[f64]) -> f64) -> Result<Vec<f64>> {
    let rows: Vec<Vec<f64>> =
        table.lines().filter_map(|line| line.split_whitespace().map(|word| word.parse().ok()).collect()).collect();
    let at = |bytes: u64| rows.iter().find(|row| row.len() >= 3 && row[0] == bytes as f64).map(|row| microseconds(row));
    SIZES.map(at).into_iter().collect::<Option<_>>().with_context(|| format!("a size is missing from:\n{table}"))
}

fn print_agreement(benchmark: &str, mut round: impl FnMut() -> Result<[Vec<f64>; 2]>) -> Result<()> {
    let rounds = (0..ROUNDS).map(|_| round()).collect::<Result<Vec<_>>>()?;
    for (index, bytes) in SIZES.into_iter().enumerate() {
        let [own, theirs] = [0, 1].map(|side| {
            let mut times: Vec<f64> = rounds.iter().map(|round| round[side][index]).collect();
            times.sort_by(f64::total_cmp);
            [times[ROUNDS / 2], times[0], times[ROUNDS - 1]]
        });
        let verdict = if (theirs[1]..=theirs[2]).contains(&own[0]) { "met" } else { "MISSED" };
        let [own, theirs] = [own, theirs].map(|[median, least, most]| format!("{median:.2} ({least:.2}–{most:.2})"));
        println!("| {benchmark} | {bytes} | {theirs} | {own} | {verdict} |");
    }
    Ok(())
}

pub fn peers(harness: &Harness) -> Result<()> {
    packages::install(&[Package::named("netpipe-openmpi"), Package::named("python3-venv")])?;
    matrix::install_privately(&INTEL)?;
    let intel = Mpi::in_prefix(&INTEL.prefix()).context("Intel MPI did not install")?;
    shell::empty_folder(&harness.folder)?;
    println!("\nHalf a round trip in µs: the median of {ROUNDS} runs in turn, and their range.");
    println!("| peer | bytes | theirs | ours | our median in their range |\n|---|---|---|---|---|");
    print_agreement("IMB-MPI1, Intel MPI", || {
        let table =
            shell::read(intel.launch(2, INTEL.prefix().join("bin/IMB-MPI1")).args(["PingPong", "-msglog", "20"]))?;
        Ok([own_averages(harness, &intel, "warm")?, column(&table, |row| row[2])?])
    })?;
    print_agreement("NetPIPE, Open MPI", || {
        let options = ["-p", "0", "-n", "500", "-u", "1048576", "-o", "netpipe.txt"];
        shell::read(harness.mpi.launch(2, "NPopenmpi").current_dir(&harness.folder).args(options))?;
        // NetPIPE rounds its times to 10 ns, so derive them from its bandwidth. Its megabit has 2²⁰ bits.
        let theirs = column(&fs::read_to_string(harness.folder.join("netpipe.txt"))?, |row| {
            8e6 * row[0] / row[1] / 1_048_576.0
        })?;
        Ok([own_averages(harness, &harness.mpi, "echoed")?, theirs])
    })?;
    for (name, mpi) in
        [("Open MPI", Some(harness.mpi.clone())), ("MPICH", Mpi::from_debian("mpich")), ("Intel MPI", Some(intel))]
    {
        let Some(mpi) = mpi else { continue };
        let start = Instant::now();
        shell::read(&mut bench(harness, &mpi, &[]))?;
        let seconds = start.elapsed().as_secs_f64();
        println!(
            "The default run takes {seconds:.1} s under {name}; under 20 s: {}",
            if seconds < 20.0 { "met" } else { "MISSED" }
        );
    }
    Ok(())
}

pub fn tcp(harness: &Harness) -> Result<()> {
    shell::empty_folder(&harness.folder)?;
    let stencil = harness.compile("tests/benchmarks/stencil.c")?.display().to_string();
    let lopsided = workspace::root().join("tests/programs/code/lopsided.lammps").display().to_string();
    let jobs: [(&str, &[&str]); 4] = [
        ("stencil, 512 B rows", &[&stencil, "64", "64", "10000"]),
        ("stencil, 32 kB rows", &[&stencil, "4096", "8", "3000"]),
        ("stencil, 1 MB rows", &[&stencil, "131072", "4", "200"]),
        ("LAMMPS", &["lmp", "-screen", "none", "-var", "move", "0", "-var", "balance", "1", "-in", &lopsided]),
    ];
    let mut rounds = Vec::new();
    for _ in 0..TCP_ROUNDS {
        // Measured again in each round, since a virtual machine's speed varies.
        shell::read(bench(harness, &harness.mpi, &[]).envs(TCP))?;
        let times = |(_, words): &(&str, &[&str])| {
            let mut job = harness.mpi.launch(2, words[0]);
            let (shared, predicted) = whatif(harness, job.args(&words[1..]), &["--machine", "machine.json"])?;
            Ok([shared, predicted, whatif(harness, job.envs(TCP), &["--ideal-network"])?.0])
        };
        rounds.push(jobs.iter().map(times).collect::<Result<Vec<[f64; 3]>>>()?);
    }
    println!("\nThe median of {TCP_ROUNDS} runs in turn.");
    println!(
        "| program | `whatif` | shared memory | predicted | TCP, measured | error | target |\n|---|---|---|---|---|---|---|"
    );
    for (job, (name, _)) in jobs.into_iter().enumerate() {
        let medians = [0, 1, 2].map(|column| {
            rounds.sort_by(|a, b| a[job][column].total_cmp(&b[job][column]));
            rounds[TCP_ROUNDS / 2][job][column]
        });
        print_row(name, "--machine", medians, 15.0);
    }
    Ok(())
}
