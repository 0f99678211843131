//! Signal handlers, jumps, coroutines and suspensions, which all come in the middle of something else.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use rankscope_tests::counting::assert_every_call_counted;
use rankscope_tests::{Recording, Sandbox, Summary, mpis, open_mpi, traced};

#[test]
fn instrumented_handlers_and_marks_leave_every_call_whole() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let program = sandbox.compile_with(&mpi, "tests/programs/hazards/handlers.c", &["-finstrument-functions"]);
        for (scenario, messages) in [
            ("signal_in_malloc", 0),
            ("signals_in_calls", 300_000),
            ("error_handler_jumps", 100),
            ("marks_during_finalize", 1),
        ] {
            let recording = sandbox.record(mpi.launch(1, &program).arg(scenario));
            assert_every_call_counted(&recording);
            assert_eq!(recording.summary.messages.matched, messages, "{scenario}");
        }
    }
}

/// MPICH holds its one lock during the callback.
#[test]
fn calls_that_overlap_through_coroutines_each_keep_their_duration() {
    const SLEPT_S: f64 = 20.0 * 0.005;
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    let program = sandbox.compile(&mpi, "tests/programs/hazards/coroutines.c");
    for scenario in ["finish_here", "finish_on_another_thread"] {
        let recording = sandbox.record(mpi.launch(2, &program).arg(scenario));
        assert_every_call_counted(&recording);
        for name in ["MPI_Reduce", "MPI_Allreduce"] {
            let function = recording.summary.functions.iter().find(|function| function.name == name).unwrap();
            assert!(function.time_s >= SLEPT_S, "{scenario}: {function:?}");
        }
    }
}

/// Returns the summary, and for how many seconds at most the ranks were stopped.
fn suspend(ranks: &[u32]) -> Option<(Summary, f64)> {
    let (mpi, sandbox) = (open_mpi()?, Sandbox::alone());
    let job = mpi.launch(2, sandbox.compile(&mpi, "tests/programs/hazards/suspended.c"));
    let signal = |option| {
        let pids = ranks.iter().map(|rank| fs::read_to_string(sandbox.path(format!("pid-{rank}"))).unwrap());
        assert!(Command::new("kill").arg(option).args(pids).status().unwrap().success());
    };
    let mut stopped_s = 0.0;
    let job = sandbox.run_beside(&traced(&["--no-report", "-o", Sandbox::TRACE], &job), || {
        sandbox.await_file("started");
        let stopped = Instant::now();
        signal("-STOP");
        thread::sleep(SUSPENSION);
        signal("-CONT");
        stopped_s = stopped.elapsed().as_secs_f64();
        thread::sleep(SUSPENSION / 10);
        sandbox.announce("continued");
    });
    let recording = Recording { job: job.expect_success(), summary: sandbox.summary(Sandbox::TRACE) };
    assert_every_call_counted(&recording);
    Some((recording.summary, stopped_s))
}

const SUSPENSION: Duration = Duration::from_secs(3);
/// The tracer looks this often, with as much again for a busy machine.
const SLACK_S: f64 = 0.2;

#[test]
fn a_suspended_job_has_that_time_cut_out() {
    let Some((summary, stopped_s)) = suspend(&[0, 1]) else { return };
    assert_eq!(summary.trace_warnings(), ["suspended"]);
    let expected = SUSPENSION.as_secs_f64() - SLACK_S..stopped_s + SLACK_S;
    assert!(expected.contains(&summary.suspended_s), "{} s, not {expected:?}", summary.suspended_s);
    assert_eq!(summary.findings[0].cause.ranks, [1]);
}

#[test]
fn a_rank_that_is_stopped_alone_is_not_blamed() {
    let Some((summary, _)) = suspend(&[0]) else { return };
    assert!(summary.warning("ranks_suspended").is_some_and(|message| message.contains("rank 0")));
    assert_eq!((&summary.findings[0].cause.ranks[..], summary.suspended_s), (&[1][..], 0.0));
}
