//! Installs by each route outside the checkout, and traces LAMMPS there without privileges.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};
use rankscope_machine::workspace;

use super::Build;
use crate::packages::{self, Package};
use crate::shell;

const PACKAGES: &[Package] =
    &[Package::named("lammps"), Package::named("lammps-examples"), Package::named("python3-venv")];

const JOB: &str = "mpirun.openmpi --oversubscribe -np 2 lmp -in /usr/share/lammps/examples/melt/in.melt -screen none";

pub fn run(build: &Build, wheel: &Path, tarball: &Path) -> Result<()> {
    packages::install(PACKAGES)?;
    let home = env::temp_dir().join(format!("rankscope-trial-{}", std::process::id()));
    fs::create_dir(&home)?;
    let (own_wheel, own_tarball) = (home.join(wheel.file_name().unwrap_or_default()), home.join("rankscope.tar.gz"));
    fs::copy(wheel, &own_wheel)?;
    fs::copy(tarball, &own_tarball)?;
    if packages::is_root() {
        shell::run(Command::new("chown").arg("65534").arg(&home))?;
    }

    shell::run(unprivileged(&home, "python3").args(["-m", "venv", "wheel"]))?;
    shell::run(unprivileged(&home, "wheel/bin/pip").args(["install", "--quiet", "--no-index"]).arg(own_wheel))?;
    trace_lammps(&home, "wheel")?;

    shell::run(unprivileged(&home, "tar").arg("-xf").arg(own_tarball))?;
    trace_lammps(&home, super::NAME)?;

    let mut cargo = workspace::cargo();
    cargo.args(["install", "--locked", "--git", &format!("file://{}", workspace::root().display()), "trace-analyze"]);
    shell::run(build.configure(cargo.current_dir(&home).arg("--root").arg(home.join("git"))))?;
    trace_lammps(&home, "git")?;
    Ok(fs::remove_dir_all(home)?)
}

fn trace_lammps(home: &Path, prefix: &str) -> Result<()> {
    let command = home.join(prefix).join("bin/trace-analyze");
    let trace = format!("{prefix}.trace");
    shell::run(unprivileged(home, &command).args(["run", "-o", &trace, "--"]).args(JOB.split(' ')))?;
    let summary = shell::read(unprivileged(home, &command).args(["summary", &trace, "--json"]))?;
    ensure!(
        summary.contains("\"complete\": true") && summary.contains("MPI_Send"),
        "{trace} is not LAMMPS's whole run"
    );
    let report = home.join("report.html");
    ensure!(fs::read_to_string(&report)?.trim_end().ends_with("</html>"), "the report is cut off");
    // The next route must write its own report and unpack its own library.
    fs::remove_file(report)?;
    Ok(fs::remove_dir_all(home.join(".cache/rankscope"))?)
}

/// Runs with a clean environment, and as `nobody` if we are root.
fn unprivileged(home: &Path, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("setpriv");
    if packages::is_root() {
        command.args(["--reuid=65534", "--regid=65534", "--clear-groups"]);
    }
    command.arg(program).current_dir(home).env_clear().env("HOME", home).env("PATH", "/usr/bin:/bin");
    command
}
