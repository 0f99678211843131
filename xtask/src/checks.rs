//! `cargo xtask test`: every check of the project, all in the release profile so that they share
//! one build.

use std::process::Command;

use anyhow::{Result, ensure};
use rankscope_machine::matrix::{DUCKDB, PERFETTO, PYTHONS};
use rankscope_machine::{find_program, skipping_is_forbidden, workspace};

use crate::packages::{self, Package};
use crate::{matrix, shell};

const PACKAGES: &[Package] = &[
    Package::named("procps").unless_on_path("pkill"),
    Package::named("lammps"),
    Package::named("lammps-examples"),
    Package::named("hpcc"),
    Package::named("gfortran"),
    Package::named("python3-mpi4py"),
    Package::named("libopenblas0-pthread"),
    Package::named("iproute2"),
    Package::named("faketime"),
    Package::named("otf2-tools"),
    Package::named("eztrace"),
    Package::named("bindfs"),
    Package::named("fuse3"),
    // The tests start their own daemons. Without an /etc/slurm/slurm.conf, installing starts only munged.
    Package::named("munge"),
    Package::named("slurmctld"),
    Package::named("slurmd"),
    Package::named("slurm-client"),
];

pub const BROWSER_PACKAGES: &[Package] = &[Package::named("chromium").unless_on_path("chromium")];

struct Check {
    command: &'static str,
    /// Programs without which the check is skipped.
    needs: &'static [&'static str],
}

const CHECKS: &[Check] = &[
    Check { command: "cargo fmt --all --check", needs: &[] },
    Check {
        command: "cargo clippy --release --workspace --all-targets --features rankscope-tests/tables -- -D warnings",
        needs: &[],
    },
    Check { command: "npm run lint", needs: &["npm"] },
    // Run separately: together, the other crates' test dependencies would change polars' features and rebuild it.
    Check { command: "cargo test --release --package trace-analyze --features tables", needs: &[] },
    Check {
        command: "cargo test --release --workspace --exclude trace-analyze --exclude rankscope-tables \
            --features rankscope-tests/tables --no-fail-fast",
        needs: &[],
    },
    Check { command: "npm test", needs: &["npm", "chromium", "mpicc", "mpirun"] },
];

/// Runs all checks even after a failure, so that one run shows everything that needs fixing.
pub fn run() -> Result<()> {
    packages::install(PACKAGES)?;
    packages::install(BROWSER_PACKAGES)?;
    matrix::install_for_tests()?;
    matrix::install_privately(&DUCKDB)?;
    matrix::install_privately(&PERFETTO)?;
    PYTHONS.iter().try_for_each(matrix::install_privately)?;
    install_rust_components()?;
    install_node_modules()?;
    let trace_analyze = workspace::build_trace_analyze_with_tables()?;

    let mut results = Vec::new();
    for check in CHECKS {
        let missing = check.needs.iter().find(|program| find_program(program).is_none());
        results.push(match missing {
            Some(program) => Verdict::Lacks(program),
            None => match shell::run(at_root(check.command).env("TRACE_ANALYZE", &trace_analyze)) {
                Ok(()) => Verdict::Passed,
                Err(_) => Verdict::Failed,
            },
        });
    }

    println!();
    for (Check { command, .. }, verdict) in CHECKS.iter().zip(&results) {
        match verdict {
            Verdict::Passed => println!("ok       {command}"),
            Verdict::Failed => println!("FAILED   {command}"),
            Verdict::Lacks(program) => println!("skipped  {command} ({program} is not on PATH)"),
        }
    }
    ensure!(!results.contains(&Verdict::Failed), "a check failed; its output is above");
    let ran_all = results.iter().all(|verdict| *verdict == Verdict::Passed);
    ensure!(ran_all || !skipping_is_forbidden(), "with CI=true no check may be skipped");
    Ok(())
}

#[derive(PartialEq)]
enum Verdict {
    Passed,
    Failed,
    Lacks(&'static str),
}

fn install_rust_components() -> Result<()> {
    for (probe, component) in [("cargo fmt --version", "rustfmt"), ("cargo clippy -V", "clippy")] {
        if !shell::succeeds(&mut at_root(probe)) {
            shell::run(at_root("rustup component add").arg(component))?;
        }
    }
    Ok(())
}

pub fn install_node_modules() -> Result<()> {
    let modified = |file| workspace::root().join(file).metadata().ok()?.modified().ok();
    // npm writes the first file at the end of each installation.
    let is_current = modified("node_modules/.package-lock.json") >= modified("package-lock.json");
    if is_current || find_program("npm").is_none() {
        return Ok(());
    }
    shell::run(&mut at_root("npm ci --no-audit --no-fund"))
}

/// A command line without quoting, to run at the top of the repository.
pub fn at_root(line: &str) -> Command {
    let (program, arguments) = line.split_once(' ').unwrap_or((line, ""));
    let mut command = Command::new(program);
    command.args(arguments.split_whitespace()).current_dir(workspace::root());
    command
}
