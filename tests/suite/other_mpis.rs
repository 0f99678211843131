//! An MPI of no known family runs untouched, and is traced with the `system-mpi` feature.

use std::fs;
use std::process::Command;

use rankscope_machine::workspace;
use rankscope_tests::{Mpi, Outcome, RING, Sandbox, Wrap, debian_library, mpich, require};

#[track_caller]
fn assert_ran_untraced(job: Outcome) {
    assert_eq!(job.lines_after("called MPI_Sendrecv_replace 3").count(), 2);
    assert_eq!(job.stderr.matches("rankscope:").count(), 1);
    job.expect_success().expect_message(&["untraced", "--features system-mpi"]);
}

#[test]
fn lam_runs_untouched_with_one_line() {
    let Some(lam) = require("LAM/MPI", Mpi::from_debian("lam")) else { return };
    let sandbox = Sandbox::new();
    let bug_fix = workspace::root().join("tests/programs/hazards/lam_empty_buffers.c");
    sandbox.compile_with(&lam, RING, &[bug_fix.to_str().unwrap()]);
    fs::copy(sandbox.library(), sandbox.path("librankscope.so")).unwrap();
    // LAM is for ordinary users only.
    let mut job = sandbox.without_root();
    let script = "lamboot -H -s || exit; trap 'lamhalt -H' EXIT; \
                  mpirun.lam -np 2 env LD_PRELOAD=$PWD/librankscope.so RANKSCOPE_DIR=$PWD/trace ./ring 3";
    assert_ran_untraced(sandbox.run(job.args(["sh", "-c", script])));
    assert!(!sandbox.path(Sandbox::TRACE).exists());
}

/// Puts a copy of MPICH in the sandbox, without the symbol by which its family is known.
fn disguise_mpich(sandbox: &Sandbox) {
    const LIBRARY: &str = "libmpich.so.12";
    let mut library = fs::read(debian_library(LIBRARY)).unwrap();
    let symbol = library.windows(12).position(|bytes| bytes == b"MPIR_Dup_fn\0").unwrap();
    library[symbol] = b'X';
    fs::write(sandbox.path(LIBRARY), library).unwrap();
}

#[test]
#[ignore = "builds the library a second time; `cargo xtask matrix` runs it"]
fn the_feature_traces_an_unknown_family() {
    let Some(mpi) = mpich() else { return };
    let target = workspace::target().join("system-mpi");
    let mut cargo = mpi.command(env!("CARGO"));
    cargo.current_dir(workspace::root()).args(["build", "--package=rankscope-tracer", "--features=system-mpi"]);
    assert!(cargo.arg("--target-dir").arg(&target).status().unwrap().success());

    let sandbox = Sandbox::new();
    let ring = sandbox.compile(&mpi, RING);
    disguise_mpich(&sandbox);
    let run_with = |library: &str| {
        let mut rank = Command::new("env");
        rank.arg(format!("LD_PRELOAD={library}")).arg(&ring).arg("3");
        rank.env("LD_LIBRARY_PATH", sandbox.path("")).env("RANKSCOPE_DIR", sandbox.path(Sandbox::TRACE));
        sandbox.run(mpi.launch(2, "env").wrap(&rank))
    };
    assert_ran_untraced(run_with(&sandbox.library()));

    run_with(target.join("debug/librankscope.so").to_str().unwrap()).expect_success();
    let summary = sandbox.summary(Sandbox::TRACE);
    summary.assert_sound();
    assert_eq!(summary.traffic(), (6, 24));
}
