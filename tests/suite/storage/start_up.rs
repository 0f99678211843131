//! However long a file operation takes, and however the ranks start MPI, they end up in one trace.

use std::collections::BTreeSet;
use std::thread;

use rankscope_tests::counting::assert_every_call_counted;
use rankscope_tests::{Recording, Sandbox, mpich, open_mpi};

/// The jobs mostly sleep.
const AT_ONCE: usize = 8;

#[test]
fn each_file_operation_in_turn_outlasts_the_roll_call() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::alone();
    let program = sandbox.compile_with(&mpi, "tests/programs/storage/slow_start.c", &["-rdynamic"]);
    let library = sandbox.library();
    // Returns all operations of that rank.
    let delay = |rank: &'static str, operation: &str| {
        // Open MPI jobs that start together race for one session folder.
        let folder = tempfile::tempdir_in(sandbox.path("")).unwrap();
        let trace = folder.path().join("trace");
        let mut job = mpi.launch(2, &program);
        job.args([rank, operation]).env("OMPI_MCA_mpi_yield_when_idle", "1").env("TMPDIR", folder.path());
        let job = sandbox.run(job.env("LD_PRELOAD", &library).env("RANKSCOPE_DIR", &trace)).expect_success();
        let recording = Recording { job, summary: sandbox.summary(trace.to_str().unwrap()) };
        recording.summary.assert_sound();
        assert_every_call_counted(&recording);
        recording.job.lines_after("operation ").map(|operation| (rank, operation.to_owned())).collect::<BTreeSet<_>>()
    };
    let cases: Vec<_> = ["0", "1"].into_iter().flat_map(|rank| delay(rank, "none")).collect();
    for expected in
        ["link /trace/job", "write /trace/roll-call.draft", "read /trace/roll-call", "write /trace/rank-1.live"]
    {
        assert!(cases.iter().any(|(_, operation)| operation == expected), "no `{expected}` in {cases:?}");
    }
    for cases in cases.chunks(AT_ONCE) {
        thread::scope(|scope| {
            for (rank, operation) in cases {
                scope.spawn(|| delay(rank, operation));
            }
        });
    }
}

#[test]
fn a_session_on_one_rank_only() {
    let Some(mpi) = mpich() else { return };
    let sandbox = Sandbox::new();
    let program = sandbox.compile(&mpi, "tests/programs/storage/one_session.c");
    for rank in ["0", "1"] {
        let Recording { summary, .. } = sandbox.record(mpi.launch(2, &program).arg(rank));
        assert_eq!(["MPI_Session_init", "MPI_Init", "MPI_Barrier"].map(|name| summary.calls()[name]), [1, 2, 2]);
    }
}
