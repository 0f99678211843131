//! However long a file operation takes, and however the ranks start MPI, they end up in one trace.

use std::collections::BTreeSet;
use std::thread;

use rankscope_tests::counting::assert_every_call_counted;
use rankscope_tests::{Recording, Sandbox, mpich, open_mpi};

/// More than a rank has. The last run shows that by delaying nothing.
const KINDS_OF_OPERATION: usize = 22;
/// The jobs mostly sleep.
const AT_ONCE: usize = 6;

#[test]
fn each_file_operation_in_turn_outlasts_the_roll_call() {
    let Some(mpi) = open_mpi() else { return };
    let built = Sandbox::alone();
    let program = built.compile_with(&mpi, "tests/programs/storage/slow_start.c", &["-rdynamic"]);
    let library = built.library();
    let delay = |rank: usize, number: usize| {
        let folder = format!("{rank}-{number}");
        let mut job = mpi.launch(2, &program);
        job.args([rank, number].map(|it| it.to_string())).env("OMPI_MCA_mpi_yield_when_idle", "1");
        job.env("LD_PRELOAD", &library).env("RANKSCOPE_DIR", format!("{folder}/trace"));
        // Open MPI jobs that start together race for one session folder.
        std::fs::create_dir(built.path(&folder)).unwrap();
        let job = built.run(job.env("TMPDIR", built.path(&folder))).expect_success();
        let recording = Recording { job, summary: built.summary(&format!("{folder}/trace")) };
        recording.summary.assert_sound();
        assert_every_call_counted(&recording);
        let delayed = recording.job.lines_after("delayed ").next().map(String::from);
        assert!(delayed.is_none() || number < KINDS_OF_OPERATION, "there are more kinds of operation");
        delayed
    };
    let cases: Vec<_> = (1..=KINDS_OF_OPERATION).flat_map(|number| [(0, number), (1, number)]).collect();
    let mut delayed = BTreeSet::new();
    for cases in cases.chunks(AT_ONCE) {
        thread::scope(|scope| {
            let runs: Vec<_> = cases.iter().map(|&(rank, number)| scope.spawn(move || delay(rank, number))).collect();
            delayed.extend(runs.into_iter().filter_map(|run| run.join().unwrap()));
        });
    }
    for expected in
        ["link /trace/roll-call", "open /trace/job", "create /trace/rank-1.trace", "write /trace/rank-0.live"]
    {
        assert!(delayed.contains(expected), "no `{expected}` in {delayed:?}");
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
