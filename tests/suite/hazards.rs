//! Things that have broken other tracers. Each program checks its own results, and the counts are exact.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rankscope_tests::counting::{
    INT_BYTES, assert_every_call_counted, assert_ints_moved, check_scenarios, check_scenarios_under,
};
use rankscope_tests::{RING, Recording, Sandbox, debian_mpi4py, mpis, open_mpi};

const ARGUMENTS: &str = "tests/programs/hazards/arguments.c";
const HANDLES: &str = "tests/programs/hazards/handles.c";
const PROCESS: &str = "tests/programs/hazards/process.c";
const THREADS: &str = "tests/programs/hazards/threads.c";

/// Runs `job` with the launcher itself preloaded too.
fn run_preloaded(sandbox: &Sandbox, mut job: Command, libraries: &[&Path]) -> Recording {
    job.env("LD_PRELOAD", std::env::join_paths(libraries).unwrap()).env("RANKSCOPE_DIR", Sandbox::TRACE);
    let recording = Recording { job: sandbox.run(&job).expect_success(), summary: sandbox.summary(Sandbox::TRACE) };
    recording.summary.assert_sound();
    assert!(!sandbox.path("trace.2").exists(), "more than the job was traced");
    fs::remove_dir_all(sandbox.path(Sandbox::TRACE)).unwrap();
    recording
}

#[test]
fn fortran_sentinels_and_error_codes() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let program = sandbox.compile(&mpi, "tests/programs/hazards/sentinels.f90");
        let summary = sandbox.record(&mpi.launch(2, program)).summary;
        let by_both = ["MPI_Init", "MPI_Allreduce", "MPI_Allgather", "MPI_Finalize"].map(|name| (name, 2));
        assert_eq!(summary.calls(), by_both.into_iter().chain([("MPI_Send", 3), ("MPI_Recv", 1)]).collect());
        assert_ints_moved(&summary, &[("MPI_Allreduce", 6), ("MPI_Allgather", 4), ("MPI_Send", 5)]);
        assert_eq!(summary.traffic(), (1, 5 * INT_BYTES));
    }
}

#[test]
fn ignored_arguments_are_never_read() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let recording = sandbox.record(mpi.launch(2, sandbox.compile(&mpi, ARGUMENTS)).arg("ignored_arguments"));
        assert_every_call_counted(&recording);
        let rooted = ["MPI_Gather", "MPI_Gatherv", "MPI_Scatter", "MPI_Scatterv"].map(|name| (name, 2));
        let mutual = ["MPI_Allgather", "MPI_Allgatherv", "MPI_Alltoall", "MPI_Alltoallv", "MPI_Alltoallw"];
        assert_ints_moved(&recording.summary, &[&rooted[..], &mutual.map(|name| (name, 4))].concat());
    }
}

#[test]
fn refused_and_truncated_calls_are_no_messages() {
    check_scenarios(ARGUMENTS, 2, &[("errors_return", 1, 3), ("truncation", 1, 2)]);
}

#[test]
fn a_message_over_two_gibibytes() {
    check_scenarios(ARGUMENTS, 2, &[("over_two_gibibytes", 1, (2049 << 20) / INT_BYTES)]);
}

#[test]
fn shared_null_and_inactive_handles() {
    check_scenarios(HANDLES, 2, &[("shared_handle", 200, 66 * 6 + 1 + 2), ("inactive_requests", 4, 4)]);
}

#[test]
fn types_and_communicators_freed_before_their_requests_complete() {
    check_scenarios(HANDLES, 2, &[("freed_before_completion", 6, 12)]);
}

#[test]
fn cancelled_requests_and_probed_messages() {
    check_scenarios(HANDLES, 2, &[("cancellations", 4, 4), ("cancelled_and_freed", 6, 6), ("matched_probes", 4, 6)]);
}

#[test]
fn threads_reuse_each_others_handles() {
    check_scenarios(THREADS, 1, &[("requests", 4 * 5000, 10 * 5000)]);
    check_scenarios(THREADS, 2, &[("communicators", 2 * 4, 2 * 10)]);
}

#[test]
fn another_thread_cancels_a_request_or_frees_a_type_during_the_call() {
    check_scenarios(THREADS, 1, &[("type_freed_by_another", 1, 3)]);
    // MPICH 4.0 never wakes the waiting thread, traced or not.
    check_scenarios_under(open_mpi(), THREADS, 1, &[("cancelled_by_another", 1, 1)]);
}

#[test]
fn finalize_with_callbacks_or_at_exit() {
    check_scenarios(PROCESS, 2, &[("callback_in_finalize", 6, 6), ("finalize_at_exit", 4, 4)]);
}

#[test]
fn fork_system_and_chdir() {
    check_scenarios(PROCESS, 2, &[("children", 4, 4), ("change_directory", 4, 4)]);
}

#[test]
fn a_job_that_never_finalizes() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let mut job = mpi.launch(2, sandbox.compile(&mpi, PROCESS));
        sandbox.trace_only(job.arg("never_finalize"));
        let summary = sandbox.summary(Sandbox::TRACE);
        assert_eq!((summary.complete, summary.trace_warnings()), (false, vec!["unfinished"]));
        assert_eq!(summary.calls(), [("MPI_Init", 2), ("MPI_Sendrecv", 2)].into());
        assert_eq!(summary.traffic(), (2, 2 * INT_BYTES));
    }
}

#[test]
fn a_job_that_pauses_and_never_finalizes() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        sandbox.trace_only(mpi.launch(2, sandbox.compile(&mpi, PROCESS)).arg("pause_and_never_finalize"));
        assert_eq!(sandbox.summary(Sandbox::TRACE).traffic(), (6, 6 * INT_BYTES));
    }
}

#[test]
fn preloaded_into_the_launcher_and_shells() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let mut job = mpi.launch(2, "sh");
        job.args(["-c", r#"ls / | sort > /dev/null && "$0" 10; exit $?"#]).arg(sandbox.compile(&mpi, RING));
        let recording = run_preloaded(&sandbox, job, &[sandbox.library().as_ref()]);
        assert_every_call_counted(&recording);
        assert_eq!((recording.summary.traffic(), recording.job.stderr.as_str()), ((20, 20 * INT_BYTES), ""));
    }
}

#[test]
fn a_second_tool_before_us_and_after_us() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let (ring, ours) = (sandbox.compile(&mpi, RING), PathBuf::from(sandbox.library()));
        let tool = sandbox.compile_with(&mpi, "tests/programs/hazards/other_tool.c", &["-shared", "-fPIC"]);
        for order in [[&*tool, &*ours], [&*ours, &*tool]] {
            let mut job = mpi.launch(2, &ring);
            job.arg("10");
            let Recording { job, summary } = run_preloaded(&sandbox, job, &order);
            assert_eq!(job.lines_after("tool saw ").collect::<Vec<_>>(), ["20", "20"]);
            let mut made = vec![("MPI_Init", 2), ("MPI_Sendrecv_replace", 20), ("MPI_Finalize", 2)];
            // A tool in front of us is part of the application, as far as we can tell.
            made.extend((order[0] == tool).then_some(("MPI_Allreduce", 2)));
            assert_eq!(summary.calls(), made.into_iter().collect());
            assert_eq!(summary.traffic(), (20, 20 * INT_BYTES));
        }
    }
}

#[test]
fn a_serial_stub_runs_untouched() {
    let sandbox = Sandbox::new();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("programs/hazards/serial_stub.c");
    let stub = sandbox.path("libmpi_stubs.so");
    sandbox
        .run(Command::new("cc").args(["-DLIBRARY", "-shared", "-fPIC", "-o"]).args([&stub, &source]))
        .expect_success();
    sandbox.run(Command::new("cc").args(["-o", "serial"]).args([&source, &stub])).expect_success();

    let outcome = sandbox.run(Command::new(sandbox.path("serial")).env("LD_PRELOAD", sandbox.library()));
    let outcome = outcome.expect_success().expect_message(&["untraced", "serial stub"]);
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.lines().count()), ("sum 42\n", 1));
    assert!(!sandbox.path("rankscope-trace").exists());
}

#[test]
fn a_pool_of_mpi4py_futures() {
    let Some((mpi, python)) = open_mpi().zip(debian_mpi4py()) else { return };
    let sandbox = Sandbox::new();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("programs/hazards/futures.py");
    let Recording { job, summary } = sandbox.record(mpi.launch(3, python).args(["-m", "mpi4py.futures"]).arg(script));
    assert_eq!(job.stdout, "sum 55\n");
    // Ten tasks and their results, and a farewell to each of two workers.
    let (calls, messages) = (summary.calls(), 2 * 10 + 2);
    assert_eq!([summary.messages.matched, calls["MPI_Issend"], calls["MPI_Mrecv"]], [messages; 3]);
}
