//! `cargo xtask bench`: what Rankscope costs, beside an untraced run and EZTrace.

mod commands;
mod diagnoses;
mod harness;
mod jobs;
mod machine;
mod measure;
mod pauses;
mod predictions;
mod report;
mod scale;
mod serve;
mod table;
mod workloads;

use anyhow::{Context, Result, bail};
use harness::Harness;
use measure::REPEATS;
use rankscope_machine::{Mpi, find_program, workspace};
use workloads::{WORKLOADS, Workload};

use crate::packages::{self, Package};

const PACKAGES: &[Package] = &[
    Package::named("openmpi-bin"),
    Package::named("libopenmpi-dev"),
    Package::named("gfortran"),
    Package::named("lammps"),
    Package::named("hpcc"),
    Package::named("time").unless_on_path("time"),
    Package::named("eztrace").unless_on_path("eztrace"),
    Package::named("otf2-tools").unless_on_path("otf2-print"),
];

type Benchmark = fn(&Harness) -> Result<()>;

/// The benchmarks other than `WORKLOADS`.
const OTHER_BENCHMARKS: &[(&str, Benchmark)] = &[
    ("pauses", pauses::pauses),
    ("predictions", predictions::predictions),
    ("diagnoses", diagnoses::diagnoses),
    ("sampling", predictions::sampling),
    ("report", report::report),
    ("peers", machine::peers),
    ("tcp", machine::tcp),
    ("scale", scale::scale),
    ("distributed", scale::distributed),
    ("billion", scale::billion),
    // Last, since it replaces `trace-analyze` with a build that includes polars.
    ("commands", commands::commands),
];

/// Measures the named benchmarks, or all of them.
pub fn run(names: &[&str]) -> Result<()> {
    let known: Vec<&str> = WORKLOADS
        .iter()
        .map(|workload| workload.name)
        .chain(OTHER_BENCHMARKS.iter().map(|benchmark| benchmark.0))
        .collect();
    if let Some(name) = names.iter().find(|name| !known.contains(name)) {
        bail!("there is no benchmark `{name}`; choose from {}", known.join(", "));
    }
    let is_wanted = |name: &str| names.is_empty() || names.contains(&name);
    let workloads: Vec<&Workload> = WORKLOADS.iter().filter(|workload| is_wanted(workload.name)).collect();
    packages::install(PACKAGES)?;
    for program in ["eztrace", "otf2-print"] {
        find_program(program).with_context(|| format!("put {program} on PATH to compare with it"))?;
    }
    let harness = Harness {
        mpi: Mpi::from_debian("openmpi").context("the benchmarks need Debian's Open MPI")?,
        trace_analyze: workspace::build_trace_analyze()?,
        folder: workspace::target().join("bench"),
    };
    if !workloads.is_empty() {
        println!("Each figure is the least of {REPEATS} interleaved runs under Open MPI.");
        println!(
            "EZTrace has no analysis: its times are those of `otf2-print --silent`, which only decodes its trace."
        );
    }
    for workload in workloads {
        println!("\n{}: {}\n", workload.name, workload.description);
        table::print_workload(&harness.measure(workload)?, workload);
    }
    OTHER_BENCHMARKS.iter().filter(|(name, _)| is_wanted(name)).try_for_each(|(_, benchmark)| benchmark(&harness))
}
