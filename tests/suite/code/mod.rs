//! Naming the code between MPI calls.

mod copies;
mod machine;
mod names;
mod regions;
mod sampling;

use std::path::PathBuf;

use rankscope_machine::workspace;
use rankscope_tests::{Mpi, Sandbox};
use serde_json::Value;

const KERNELS: &str = "tests/programs/code/kernels.c";

fn source(path: &str) -> String {
    workspace::root().join(path).to_string_lossy().into_owned()
}

fn two_functions(sandbox: &Sandbox, mpi: &Mpi) -> PathBuf {
    sandbox.compile_with(mpi, "tests/programs/code/two_functions.c", &[&source(KERNELS)])
}

/// The functions in each call path of `MPI_Barrier`.
fn barrier_callers(sandbox: &Sandbox) -> Vec<Vec<String>> {
    let summary: Value = sandbox.json(&["summary", Sandbox::TRACE]);
    let barriers = summary["call_paths"].as_array().unwrap().iter().filter(|row| row["function"] == "MPI_Barrier");
    let of_place = |place: &Value| place["function"].as_str().unwrap_or_default().to_owned();
    barriers.map(|row| row["path"].as_array().unwrap().iter().map(of_place).collect()).collect()
}
