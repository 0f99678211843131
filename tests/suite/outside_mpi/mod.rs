//! What ranks do outside MPI: stacks, states, files, Python, crashes and memory.

mod causes;
mod endings;
mod manners;
mod views;

use std::path::PathBuf;

use rankscope_tests::{Mpi, Place, Sandbox};

const LATE_C: &str = "tests/programs/outside_mpi/late.c";
const LATE_PY: &str = "tests/programs/outside_mpi/late.py";

fn late_c(sandbox: &Sandbox, mpi: &Mpi, flags: &[&str]) -> PathBuf {
    sandbox.compile_with(mpi, LATE_C, &[&["-l:libblas.so.3", "-pthread"], flags].concat())
}

/// The line of a function that bears its name in capitals.
fn line_in(function: &str, source: &str) -> Place {
    Place::marked(function, source, &function.to_uppercase())
}

fn functions(stack: &[Place]) -> Vec<&str> {
    stack.iter().filter_map(|place| place.function.as_deref()).collect()
}
