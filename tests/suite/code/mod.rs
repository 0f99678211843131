//! Naming the code between MPI calls.

mod copies;
mod machine;
mod names;
mod regions;
mod sampling;

use std::path::PathBuf;

use rankscope_machine::workspace;
use rankscope_tests::summary::CallPath;
use rankscope_tests::{Mpi, Sandbox};

const KERNELS: &str = "tests/programs/code/kernels.c";

fn source(path: &str) -> String {
    workspace::root().join(path).to_string_lossy().into_owned()
}

fn two_functions(sandbox: &Sandbox, mpi: &Mpi) -> PathBuf {
    sandbox.compile_with(mpi, "tests/programs/code/two_functions.c", &[&source(KERNELS)])
}

/// The functions in each call path of `MPI_Barrier`.
fn barrier_callers(sandbox: &Sandbox) -> Vec<Vec<String>> {
    let names = |row: &CallPath| row.path.iter().map(|place| place.function.clone().unwrap_or_default()).collect();
    sandbox.summary(Sandbox::TRACE).paths_to("MPI_Barrier").map(names).collect()
}
