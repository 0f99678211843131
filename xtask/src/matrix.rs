//! `cargo xtask matrix`: every language under every MPI. The checks are tests; this installs what they run on.

use std::fs;
use std::os::unix::fs::symlink;

use anyhow::Result;
use rankscope_machine::find_program;
use rankscope_machine::matrix::{MEMBERS, MPI4PY, Member, Origin, Packages};

use crate::packages::{self, Package};
use crate::shell;

const PACKAGES: &[Package] = &[
    Package::named("g++").unless_on_path("g++"),
    Package::named("gfortran").unless_on_path("gfortran"),
    Package::named("openmpi-bin"),
    Package::named("libopenmpi-dev"),
    Package::named("mpich"),
    Package::named("libmpich-dev"),
    Package::named("lam-runtime"),
    Package::named("lam4-dev"),
    Package::named("python3-mpi4py"),
    Package::named("python3-venv"),
    Package::named("libclang-dev"),
];

pub fn run() -> Result<()> {
    install(|_| true)?;
    shell::run_suite(&["--include-ignored", "matrix::", "layouts::", "function_table::", "other_mpis::"])
}

pub fn install_for_tests() -> Result<()> {
    install(|member| member.in_ci)
}

fn install(is_wanted: impl Fn(&Member) -> bool) -> Result<()> {
    packages::install(PACKAGES)?;
    for member in MEMBERS.iter().filter(|member| is_wanted(member)) {
        if let Origin::Private(packages) = &member.origin {
            install_privately(packages)?;
        }
    }
    install_privately(&MPI4PY)
}

/// Installs under `target/`, without root. conda-forge is preferred, because its builds have Fortran.
pub fn install_privately(wanted: &Packages) -> Result<()> {
    let prefix = wanted.prefix();
    let finished = prefix.join("installed");
    if finished.exists() {
        return Ok(());
    }
    if !wanted.conda_forge.is_empty() && find_program("micromamba").is_some() {
        packages::install_from_conda_forge(&prefix, wanted.conda_forge)?;
    } else if !wanted.wheels.is_empty() {
        packages::install_wheels(&prefix, wanted.wheels)?;
    } else {
        eprintln!("Leaving out {}: it needs micromamba on PATH.", wanted.folder);
        return Ok(());
    }
    // Intel's wheel puts its Fortran modules one folder below where its own wrapper looks.
    if prefix.join("include/mpi/gfortran").exists() {
        symlink("mpi/gfortran", prefix.join("include/gfortran"))?;
    }
    Ok(fs::write(finished, "")?)
}
