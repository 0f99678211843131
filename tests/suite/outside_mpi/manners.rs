//! Sampling goes unnoticed, and says where it falls short.

use std::fs;

use rankscope_tests::{Sandbox, Wrap, open_mpi, trace_analyze};

use super::late_c;

const SOURCE: &str = "tests/programs/outside_mpi/interruptible.c";

#[test]
fn no_system_call_is_cut_short_and_a_thread_that_blocks_all_signals_is_sampled() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    let summary = sandbox.record(mpi.launch(1, sandbox.compile(&mpi, SOURCE)).arg("2")).summary;
    assert!(summary.code.iter().any(|row| row.place.function.as_deref() == Some("work")), "{:#?}", summary.code);
}

#[test]
fn perf_with_little_locked_memory_says_that_stacks_are_cut() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    fs::copy(trace_analyze(), sandbox.path("trace-analyze")).unwrap();
    let mut job = mpi.launch(1, sandbox.compile(&mpi, SOURCE));
    let mut command = sandbox.without_root();
    command.args(["prlimit", "--memlock=65536", "./trace-analyze", "run", "--no-report", "-o", Sandbox::TRACE, "--"]);
    sandbox.run(command.wrap(job.arg("8").env("RANKSCOPE_SAMPLE", "perf"))).expect_success();
    let summary = sandbox.summary(Sandbox::TRACE);
    // The kernel allows each user half a megabyte a processor beyond the limit.
    let has_room = std::thread::available_parallelism().unwrap().get() > 3;
    assert!(has_room || summary.warning("short_stacks").is_some(), "{:#?}", summary.warnings);
    assert!(summary.warning("missed_samples").is_some_and(|message| message.contains("thread")));
}

#[test]
fn time_that_was_not_sampled_is_unknown() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    let mut job = mpi.launch(2, late_c(&sandbox, &mpi, &[]));
    let time = sandbox.record(job.arg("doze").env("RANKSCOPE_SAMPLE", "off")).summary.time;
    assert_eq!((time.computing_s, time.sleep_s), (0.0, 0.0));
    assert!(time.unknown_s > 0.5 && (time.unknown_s - time.outside_mpi_s).abs() < 1e-6, "{time:?}");
}
