//! Calls are traced and named however a program is bound to MPI, and whatever it loads and unloads.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;

use rankscope_machine::workspace;
use rankscope_tests::counting::assert_every_call_counted;
use rankscope_tests::{Mpi, RING, Recording, Sandbox, Summary, debian_mpi4py, mpich, mpis, open_mpi};

const HOST: &str = "tests/programs/linking/host.c";

/// `plug_in.c` as `file`, with its function called `name`.
fn plug_in(sandbox: &Sandbox, mpi: &Mpi, file: &str, name: &str) -> PathBuf {
    let flags = ["-shared", "-fPIC", "-fno-optimize-sibling-calls", &format!("-DNAME={name}")];
    let built = sandbox.compile_with(mpi, "tests/programs/linking/plug_in.c", &flags);
    std::fs::rename(built, sandbox.path(file)).unwrap();
    sandbox.path(file)
}

fn barriers_by_caller(summary: &Summary) -> BTreeMap<&str, u64> {
    summary.paths_to("MPI_Barrier").map(|row| (row.path[0].function.as_deref().unwrap(), row.calls)).collect()
}

#[test]
fn dlsym_on_the_mpis_own_handle() {
    let Some(mpi) = mpich() else { return };
    let (sandbox, source) = (Sandbox::new(), workspace::root().join("tests/programs/linking/by_handle.c"));
    sandbox.run(Command::new("cc").arg(source).args(["-o", "by_handle"])).expect_success();
    for scope in ["local", "global"] {
        let summary = sandbox.record(mpi.launch(2, "./by_handle").arg(scope)).summary;
        assert_eq!(summary.calls(), [("MPI_Init", 2), ("MPI_Barrier", 20), ("MPI_Finalize", 2)].into());
    }
}

#[test]
fn ctypes_beside_mpi4py() {
    let Some((mpi, python)) = open_mpi().zip(debian_mpi4py()) else { return };
    let script = workspace::root().join("tests/programs/linking/by_handle.py");
    assert_eq!(Sandbox::new().record(mpi.launch(2, python).arg(script)).summary.calls()["MPI_Barrier"], 20);
}

#[test]
fn plug_ins_that_take_each_others_place_keep_their_names() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let plug_ins = ["first", "other"].map(|name| plug_in(&sandbox, &mpi, &format!("lib{name}.so"), name));
        let host = sandbox.compile(&mpi, HOST);
        for binding in ["now", "deep", "deep_lazy"] {
            let summary = sandbox.record(mpi.launch(1, &host).arg(binding).args(&plug_ins)).summary;
            assert_eq!(barriers_by_caller(&summary), [("first", 1), ("other", 2)].into(), "{binding}");
            let is_sampled = |name| summary.code.iter().any(|code| code.place.function.as_deref() == Some(name));
            assert!(is_sampled("first") && is_sampled("other"), "{:?}", summary.code);
        }
    }
}

#[test]
fn mpi_starts_and_ends_while_the_loader_is_locked() {
    let Some(mpi) = mpich() else { return };
    let sandbox = Sandbox::new();
    let library = sandbox.compile_with(&mpi, "tests/programs/linking/self_starting.c", &["-shared", "-fPIC"]);
    let script = "import ctypes, _ctypes, sys; _ctypes.dlclose(ctypes.CDLL(sys.argv[1])._handle)";
    let summary = sandbox.record(mpi.launch(2, "python3").args(["-c", script]).arg(library)).summary;
    assert_eq!(summary.calls(), [("MPI_Init", 2), ("MPI_Barrier", 2), ("MPI_Finalize", 2)].into());
}

#[test]
fn a_vendors_fortran_layer_is_not_the_application() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    let layer = plug_in(&sandbox, &mpi, "libmpi_ibm_mpifh.so.3", "ompi_barrier_f");
    let summary = sandbox.record(mpi.launch(1, sandbox.compile(&mpi, HOST)).arg("now").arg(layer)).summary;
    assert_eq!(barriers_by_caller(&summary), [("main", 1)].into());
}

#[test]
fn a_sanitized_program_preloaded_by_hand() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    let mut job = mpi.launch(2, "env");
    job.args([&format!("LD_PRELOAD={}", sandbox.library()), "RANKSCOPE_DIR=trace", "ASAN_OPTIONS=detect_leaks=0"]);
    job.arg(sandbox.compile_with(&mpi, RING, &["-fsanitize=address"])).arg("10");
    let job = sandbox.run(&job).expect_success();
    assert_every_call_counted(&Recording { job, summary: sandbox.summary("trace") });
}

#[test]
fn another_mpis_launcher_is_named() {
    let Some((open_mpi, mpich)) = open_mpi().zip(mpich()) else { return };
    for (built_with, launcher, variable) in [(&open_mpi, &mpich, "PMI_SIZE=2"), (&mpich, &open_mpi, "WORLD_SIZE=2")] {
        let sandbox = Sandbox::new();
        let mut job = launcher.launch(2, "sh");
        // Open MPI processes that start alone race for one session folder.
        job.args(["-c", r#"TMPDIR=$(mktemp -d) exec "$0" 1"#]).arg(sandbox.compile(built_with, RING));
        sandbox.trace_only(&job).expect_success().expect_message(&["started 2 processes", "has one rank"]);
        let summary = sandbox.summary(Sandbox::TRACE);
        assert!(summary.warning("wrong_launcher").is_some_and(|message| message.contains(variable)));
    }
}
