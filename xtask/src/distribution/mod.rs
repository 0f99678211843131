//! `cargo xtask package`: the wheel and the tarball, linked against an old glibc, and a trial of each way to install.

mod symbols;
mod trial;

use std::env::consts::ARCH;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use rankscope_machine::workspace;

use crate::{packages, shell};

/// The oldest that Rust supports.
const GLIBC: &str = "2.17";
const NAME: &str = concat!("rankscope-", env!("CARGO_PKG_VERSION"));

const GENERATED: [(&[&str], &str); 4] = [
    (&["man"], "share/man/man1/trace-analyze.1"),
    (&["completions", "bash"], "share/bash-completion/completions/trace-analyze"),
    (&["completions", "zsh"], "share/zsh/site-functions/_trace-analyze"),
    (&["completions", "fish"], "share/fish/vendor_completions.d/trace-analyze.fish"),
];

struct Build<'a> {
    folder: PathBuf,
    sysroot: PathBuf,
    cargo_flags: &'a [&'a str],
}

pub fn run(cargo_flags: &[&str]) -> Result<()> {
    let folder = workspace::target().join("package");
    let build = Build { sysroot: install_sysroot(&folder.join("glibc"))?, folder, cargo_flags };
    let (tools, out) = (build.folder.join("tools"), workspace::target().join("dist"));
    shell::empty_folder(&out)?;
    packages::install_wheels(&tools, &["maturin"])?;
    let mut maturin = Command::new(tools.join("bin/maturin"));
    maturin.args(["build", "--release", "--compatibility", "manylinux2014", "--out"]).arg(&out);
    shell::run(build.configure(maturin.current_dir(workspace::root())))?;
    let wheel = fs::read_dir(&out)?.next().context("maturin wrote no wheel")??.path();

    shell::run(Command::new(tools.join("bin/pip")).args(["install", "--quiet", "--no-index"]).arg(&wheel))?;
    let command = tools.join("bin/trace-analyze");
    symbols::check(&command, &build.folder)?;
    let tarball = out.join(format!("{NAME}-{ARCH}-linux.tar.gz"));
    make_tarball(&command, &build.folder, &tarball)?;
    trial::run(&build, &wheel, &tarball)?;
    println!("\n{}\n{}", wheel.display(), tarball.display());
    Ok(())
}

/// Installs an old glibc to link against. Zig's linker offers one too, but would put its own unwinder into the
/// library, beside the application's libgcc.
fn install_sysroot(prefix: &Path) -> Result<PathBuf> {
    let sysroot = prefix.join(format!("{ARCH}-conda-linux-gnu/sysroot"));
    if !sysroot.exists() {
        let package = format!("sysroot_linux-{}={GLIBC}", ARCH.trim_start_matches("x86_"));
        packages::install_from_conda_forge(prefix, &[&package]).context("packaging needs micromamba on PATH")?;
    }
    Ok(sysroot)
}

impl Build<'_> {
    /// The command's build script passes these settings on to the library's build.
    fn configure<'c>(&self, cargo: &'c mut Command) -> &'c mut Command {
        let sysroot = self.sysroot.display();
        let flags = [
            format!("-Clink-arg=--sysroot={sysroot}"),
            format!("-Clink-arg=-B{sysroot}/usr/lib64"),
            format!("-L{sysroot}/usr/lib64"),
            // The build machine's libgcc, which is not shipped, refers to symbols of a newer glibc.
            "-Clink-arg=-Wl,--allow-shlib-undefined".into(),
        ];
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).env("CFLAGS", format!("--sysroot={sysroot}"));
        cargo.env("CARGO_TARGET_DIR", self.folder.join("build")).args(self.cargo_flags)
    }
}

fn make_tarball(command: &Path, scratch: &Path, tarball: &Path) -> Result<()> {
    let top = scratch.join(NAME);
    shell::empty_folder(&top)?;
    fs::create_dir(top.join("bin"))?;
    fs::copy(command, top.join("bin/trace-analyze"))?;
    for (arguments, path) in GENERATED {
        let path = top.join(path);
        fs::create_dir_all(path.parent().context("the file is in a folder")?)?;
        fs::write(path, shell::read(Command::new(command).args(arguments))?)?;
    }
    let mut tar = Command::new("tar");
    tar.args(["--create", "--gzip", "--owner=0", "--group=0", "--exclude=target", "--exclude=__pycache__", "--file"]);
    tar.arg(tarball).arg(format!("--transform=s|^|{NAME}/|")).arg("-C").arg(&top).args(["bin", "share", "-C"]);
    shell::run(tar.arg(workspace::root()).args([
        "README.md",
        "LICENSE-APACHE",
        "LICENSE-MIT",
        "docs",
        "examples",
        "include",
    ]))
}
