//! Installing packages: Debian's for the whole machine, PyPI's and conda-forge's in a folder.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use rankscope_machine::find_program;

use crate::shell;

/// A Debian package that a task needs.
pub struct Package {
    name: &'static str,
    /// The package is not needed if this program is on `PATH`.
    substitute: Option<&'static str>,
}

impl Package {
    pub const fn named(name: &'static str) -> Self {
        Self { name, substitute: None }
    }

    /// Needed only for `program`, which may just as well come from elsewhere.
    pub const fn unless_on_path(self, program: &'static str) -> Self {
        Self { substitute: Some(program), ..self }
    }

    fn is_missing(&self) -> bool {
        let mut query = Command::new("dpkg-query");
        query.args(["--show", "--showformat=${db:Status-Status}", self.name]);
        self.substitute.and_then(find_program).is_none()
            && !shell::read(&mut query).is_ok_and(|status| status == "installed")
    }
}

/// Installs those that are missing or, without root, prints the command that would.
pub fn install(packages: &[Package]) -> Result<()> {
    let missing: Vec<&str> =
        packages.iter().filter(|package| package.is_missing()).map(|package| package.name).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let script = format!("apt-get update && apt-get install --yes --no-install-recommends {}", missing.join(" "));
    match find_program("apt-get").and_then(|_| env_as_root()) {
        Some(mut env) => shell::run(env.args(["DEBIAN_FRONTEND=noninteractive", "sh", "-c", &script])),
        None => {
            eprintln!("Some packages are missing. On Debian, this installs them:\n");
            eprintln!("    sudo sh -c '{script}'\n");
            Ok(())
        }
    }
}

pub fn is_root() -> bool {
    shell::read(Command::new("id").arg("-u")).is_ok_and(|user| user.trim() == "0")
}

/// `env`, run as root, if that takes no password.
fn env_as_root() -> Option<Command> {
    if is_root() {
        return Some(Command::new("env"));
    }
    let sudo_env = || {
        let mut sudo = Command::new("sudo");
        sudo.args(["--non-interactive", "env"]);
        sudo
    };
    shell::succeeds(&mut sudo_env()).then(sudo_env)
}

/// Makes `prefix` a fresh Python environment that holds these wheels.
pub fn install_wheels(prefix: &Path, wheels: &[&str]) -> Result<()> {
    shell::run(Command::new("python3").args(["-m", "venv", "--clear"]).arg(prefix))
        .context("install Python's venv (Debian: python3-venv)")?;
    shell::run(Command::new(prefix.join("bin/pip")).args(["install", "--quiet", "--only-binary=:all:"]).args(wheels))
        .context("check that pip can reach PyPI")
}

/// Makes `prefix` a conda environment that holds these packages.
pub fn install_from_conda_forge(prefix: &Path, packages: &[&str]) -> Result<()> {
    let mut micromamba = Command::new("micromamba");
    micromamba.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]).arg(prefix);
    shell::run(micromamba.args(packages))
}
