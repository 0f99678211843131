//! `whatif` beside the measured time of the fixed program, and what sampling costs.

use std::process::Command;

use anyhow::{Context, Result};
use rankscope_machine::workspace;

use super::harness::Harness;
use crate::shell;

const REPEATS: usize = 3;
const EXAMPLES: &[(&str, usize, &str)] = &[
    ("imbalance", 2, "--balance"),
    ("busy_root", 2, "--balance"),
    ("slow_neighbour", 4, "--balance"),
    ("moving_overload", 2, "--balance"),
    ("needless_barrier", 2, "--remove-barrier"),
    ("blocking_send", 2, "--overlap"),
    ("no_progress", 2, "--overlap"),
];

/// Traces a job, and gives its measured and its predicted seconds.
pub fn whatif(harness: &Harness, job: &Command, question: &[&str]) -> Result<(f64, f64)> {
    let trace = harness.folder.join("trace");
    shell::read(&mut harness.traced(job, &trace)?)?;
    let json = shell::read(harness.analyze().arg("whatif").arg(trace).arg("--json").args(question))?;
    let answer: serde_json::Value = serde_json::from_str(&json)?;
    let number = |key: &str| answer[key].as_f64();
    number("measured_s").zip(number("predicted_s")).context("whatif gave no prediction")
}

/// In seconds: the original program's time, the prediction for it, and the fixed program's time. Each program's
/// fastest of several interleaved runs is used.
fn compare(harness: &Harness, question: &str, [planted, fixed]: [&Command; 2]) -> Result<[f64; 3]> {
    let (mut before, mut after) = ((f64::INFINITY, 0.0), f64::INFINITY);
    for _ in 0..REPEATS {
        before = std::cmp::min_by(before, whatif(harness, planted, &[question])?, |a, b| a.0.total_cmp(&b.0));
        after = after.min(whatif(harness, fixed, &["--ideal-network"])?.0);
    }
    Ok([before.0, before.1, after])
}

pub fn print_row(name: &str, question: &str, [before, predicted, after]: [f64; 3], allowed: f64) {
    let error = 100.0 * (predicted / after - 1.0);
    let verdict = if error.abs() <= allowed { "met" } else { "MISSED" };
    println!(
        "| {name} | `{question}` | {before:.3} s | {predicted:.3} s | {after:.3} s | {error:+.1}% | ≤ {allowed}%: {verdict} |"
    );
}

pub fn predictions(harness: &Harness) -> Result<()> {
    shell::empty_folder(&harness.folder)?;
    println!(
        "\n| program | `whatif` | measured | predicted | fixed, measured | error | target |\n|---|---|---|---|---|---|---|"
    );
    for &(name, ranks, question) in EXAMPLES {
        let program = harness.compile(&format!("examples/{name}.c"))?;
        let times = compare(
            harness,
            question,
            [&harness.mpi.launch(ranks, &program), harness.mpi.launch(ranks, &program).arg("fixed")],
        )?;
        print_row(name, question, times, 5.0);
    }
    for (name, moves) in [("LAMMPS, lopsided", "0"), ("LAMMPS, overload moves", "1")] {
        let [planted, fixed] = ["0", "1"].map(|balance| {
            let mut job = harness.mpi.launch(2, "lmp");
            job.args(["-screen", "none", "-var", "move", moves, "-var", "balance", balance, "-in"]);
            job.arg(workspace::root().join("tests/programs/code/lopsided.lammps"));
            job
        });
        print_row(name, "--balance", compare(harness, "--balance", [&planted, &fixed])?, 10.0);
    }
    Ok(())
}

pub fn sampling(harness: &Harness) -> Result<()> {
    const ROUNDS: usize = 15;
    shell::empty_folder(&harness.folder)?;
    let job = harness.mpi.launch(1, harness.compile("tests/benchmarks/compute.c")?);
    let seconds = |mode: &str| {
        let mut traced = harness.traced(&job, &harness.folder.join("trace"))?;
        anyhow::Ok(shell::read(traced.env("RANKSCOPE_SAMPLE", mode))?.trim().parse::<f64>()?)
    };
    let mut added =
        (0..ROUNDS).map(|_| Ok(100.0 * (seconds("auto")? / seconds("off")? - 1.0))).collect::<Result<Vec<f64>>>()?;
    added.sort_by(f64::total_cmp);
    let [low, median, high] = [1, 2, 3].map(|quarter| added[quarter * ROUNDS / 4]);
    let verdict = if median < 1.0 { "met" } else { "MISSED" };
    println!(
        "\nsampling adds {median:.2}% to a compute-bound rank (median of {ROUNDS} pairs, quartiles {low:.2}% and {high:.2}%); under 1%: {verdict}"
    );
    Ok(())
}
