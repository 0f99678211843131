//! `cargo xtask applications`: large applications, traced. The checks are tests; this installs what they run.

use anyhow::Result;
use rankscope_machine::matrix::INTEL;

use crate::packages::{self, Package};
use crate::{matrix, shell};

const PACKAGES: &[Package] = &[
    Package::named("openmpi-bin"),
    Package::named("libopenmpi-dev"),
    Package::named("python3-venv"),
    Package::named("gromacs"),
    Package::named("quantum-espresso"),
    Package::named("quantum-espresso-data"),
];

pub fn run() -> Result<()> {
    packages::install(PACKAGES)?;
    // The Intel MPI Benchmarks come with Intel MPI.
    matrix::install_privately(&INTEL)?;
    shell::run_suite(&["--ignored", "--test-threads=1", "large_applications::"])
}
