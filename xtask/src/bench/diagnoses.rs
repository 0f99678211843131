//! Real applications, each with a fault and its fix: what the verdict says, beside what the fix gains.
//!
//! A pair is a folder with a `run.sh bad|fixed PREFIX...`, and perhaps a `prepare.sh` and a `truth.json`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use rankscope_machine::workspace;
use serde_json::Value;

use super::harness::Harness;
use crate::packages::{self, Package};
use crate::shell;

const RUNS: usize = 3;
/// Names a folder with further pairs.
const MORE_PAIRS: &str = "RANKSCOPE_MORE_PAIRS";
const PACKAGES: &[Package] = &[
    Package::named("gromacs"),
    Package::named("gpaw"),
    Package::named("gpaw-data"),
    Package::named("python3-petsc4py"),
    Package::named("python3-scipy"),
    Package::named("quantum-espresso"),
    Package::named("quantum-espresso-data"),
];

pub fn diagnoses(harness: &Harness) -> Result<()> {
    packages::install(PACKAGES)?;
    let mut pairs: Vec<PathBuf> = Vec::new();
    for folder in
        [workspace::root().join("tests/diagnoses")].into_iter().chain(env::var_os(MORE_PAIRS).map(PathBuf::from))
    {
        let entries = folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))?;
        pairs.extend(entries.flatten().map(|entry| entry.path()).filter(|pair| pair.join("run.sh").exists()));
    }
    pairs.sort();
    println!("\nMedians of {RUNS} runs. The cause is that of the run with the median time.\n");
    println!(
        "| pair | first finding | right | predicted gain | real gain | findings when fixed |\n|---|---|---|---|---|---|"
    );
    pairs.iter().try_for_each(|pair| print_pair(harness, pair))
}

fn script(harness: &Harness, path: &Path) -> Command {
    let (mut command, launch) = (Command::new(path), harness.mpi.launch(1, ""));
    command.current_dir(&harness.folder).envs(launch.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command.envs([("OMP_NUM_THREADS", "1"), ("OPENBLAS_NUM_THREADS", "1"), ("GMX_MAXBACKUP", "-1")]);
    command
}

fn summary(harness: &Harness, pair: &Path, version: &str) -> Result<Value> {
    let (trace, mut run) = (harness.folder.join("trace"), script(harness, &pair.join("run.sh")));
    shell::empty_folder(&trace)?;
    shell::read(run.arg(version).arg(&harness.trace_analyze).args(["run", "--no-report", "-o"]).arg(&trace).arg("--"))?;
    Ok(serde_json::from_str(&shell::read(harness.analyze().arg("summary").arg(trace).arg("--json"))?)?)
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
}

fn describe(finding: &Value) -> String {
    let (Some(kind), cause) = (finding["kind"].as_str(), &finding["cause"]) else { return "none".into() };
    format!("`{kind}`, `{}`, {}", cause["function"].as_str().unwrap_or("?"), cause["ranks"])
}

/// The true function may be the one that is named, or one of its callers.
fn is_right(finding: &Value, truth: &Value) -> bool {
    let (cause, wanted) = (&finding["cause"], truth["function"].as_str().unwrap_or_default());
    let mut outwards =
        cause["stack"].as_array().into_iter().flatten().skip_while(|place| place["function"] != cause["function"]);
    (&finding["kind"], &cause["ranks"]) == (&truth["kind"], &truth["ranks"])
        && outwards.any(|place| place["function"].as_str().is_some_and(|function| function.contains(wanted)))
}

fn print_pair(harness: &Harness, pair: &Path) -> Result<()> {
    shell::empty_folder(&harness.folder)?;
    if pair.join("prepare.sh").exists() {
        shell::read(&mut script(harness, &pair.join("prepare.sh")))?;
    }
    let (mut bad, mut fixed) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        bad.push(summary(harness, pair, "bad")?);
        fixed.push(summary(harness, pair, "fixed")?);
    }
    for runs in [&mut bad, &mut fixed] {
        runs.sort_by(|a, b| number(&a["duration_s"]).total_cmp(&number(&b["duration_s"])));
    }
    let truth: Option<Value> =
        fs::read(pair.join("truth.json")).ok().map(|bytes| serde_json::from_slice(&bytes)).transpose()?;
    let is_other_fix = truth.as_ref().is_some_and(|truth| truth["fix_is_remedy"] == false);
    let other_fix = if is_other_fix { ", by another fix" } else { "" };
    let right =
        |truth: Value| format!("{} of {RUNS}", bad.iter().filter(|run| is_right(&run["findings"][0], &truth)).count());
    let (usual, first) = (&bad[RUNS / 2], &bad[RUNS / 2]["findings"][0]);
    let gain = |time_s: &Value| {
        100.0 * (1.0 - time_s.as_f64().unwrap_or(number(&usual["duration_s"])) / number(&usual["duration_s"]))
    };
    let left =
        Vec::from_iter(fixed.iter().flat_map(|run| run["findings"].as_array().into_iter().flatten()).map(describe));
    println!(
        "| {} | {} | {} | {:.0}% | {:.0}%{other_fix} | {} |",
        pair.file_name().unwrap_or_default().display(),
        describe(first),
        truth.map_or("–".into(), right),
        gain(&first["prediction"]["predicted_s"]),
        gain(&fixed[RUNS / 2]["duration_s"]),
        left.join("; ")
    );
    Ok(())
}
