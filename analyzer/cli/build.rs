//! Builds `librankscope.so` for the command to embed, so that one installed file delivers both.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

fn main() {
    let variable = |name| env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"));
    let root = PathBuf::from(variable("CARGO_MANIFEST_DIR")).join("../..");
    for sources in ["abi", "format/src", "tracer"] {
        println!("cargo::rerun-if-changed={}", root.join(sources).display());
    }
    // A folder of its own, since the outer build holds the lock on the usual one. OUT_DIR is
    // TARGET/PROFILE/build/PACKAGE/out, and all profiles and features can share the result.
    let out = PathBuf::from(variable("OUT_DIR"));
    let target_dir = out.ancestors().nth(4).unwrap_or(&out).join("preload-build");
    let target = variable("TARGET");
    let mut cargo = Command::new(variable("CARGO"));
    cargo.args(["rustc", "--profile=preload", "--package=rankscope-tracer", "--target", &target]);
    cargo.arg("--target-dir").arg(&target_dir).current_dir(&root);
    if cfg!(feature = "system-mpi") {
        cargo.arg("--features=system-mpi");
    }
    // Otherwise the loop that checks a call path is a sixth slower in some builds, by where it happens to lie.
    cargo.args(["--", "-Cllvm-args=-align-loops=64"]);
    // Under clippy, the wrapper would lint the library again and rebuild it for nothing.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CLIPPY_ARGS");
    assert!(cargo.status().expect("cargo runs").success(), "librankscope.so did not build");

    let library = fs::read(target_dir.join(target).join("preload/librankscope.so")).expect("cargo built the library");
    let mut hasher = DefaultHasher::new();
    library.hash(&mut hasher);
    println!("cargo::rustc-env=LIBRARY_HASH={:016x}", hasher.finish());
    fs::write(out.join("librankscope.so"), library).expect("OUT_DIR is writable");
}
