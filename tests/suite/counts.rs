//! Calls, messages and bytes are exact. The programs count their own calls; the traffic is worked
//! out here from their sources.

use rankscope_tests::counting::{INT_BYTES, Scenario, assert_every_call_counted, check_scenarios};
use rankscope_tests::{RING, Sandbox, mpis};

fn check_point_to_point(scenarios: &[Scenario]) {
    check_scenarios("tests/programs/point_to_point.c", 2, scenarios);
}

/// Every scenario has two rounds, in which each of two ranks sends 1, 2 and 3 ints.
fn check_completion(names: &[&'static str]) {
    let scenarios: Vec<Scenario> = names.iter().map(|&name| (name, 4 * 3, 4 * 6)).collect();
    check_scenarios("tests/programs/completion.c", 2, &scenarios);
}

#[test]
fn each_send_mode() {
    check_point_to_point(&[("blocking_sends", 4, 10), ("immediate_sends", 4, 10)]);
}

#[test]
fn persistent_requests_are_a_message_at_each_start() {
    check_point_to_point(&[("persistent_requests", 3 * 4, 3 * 10)]);
}

#[test]
fn combined_send_and_receive() {
    check_point_to_point(&[("send_receive", 4, 5 + 6 + 2 * 7)]);
}

#[test]
fn probes_and_wildcards() {
    check_point_to_point(&[("probes", 4, 10), ("wildcards", 2, 20)]);
}

#[test]
fn empty_large_and_strided_messages() {
    check_point_to_point(&[("sizes", 3, (1 << 18) + 2 * 3 * 2)]);
}

#[test]
fn null_peers_get_no_messages() {
    check_point_to_point(&[("null_peers", 1, 8)]);
}

#[test]
fn requests_completed_by_waiting() {
    check_completion(&["wait_each", "wait_all", "wait_any", "wait_some"]);
}

#[test]
fn requests_completed_by_testing() {
    check_completion(&["test_each", "test_all", "test_any", "test_some"]);
}

#[test]
fn requests_inspected_freed_or_cancelled() {
    check_completion(&["inspect_then_wait", "free_sends", "cancel_extra_receive"]);
}

#[test]
fn blocking_collectives_are_calls_but_not_messages() {
    check_scenarios("tests/programs/collectives.c", 3, &[("", 0, 0)]);
}

#[test]
fn messages_match_on_new_communicators() {
    let rings = [("duplicates", 9, 9), ("splits", 11, 11), ("groups", 4, 4), ("grids", 6, 6)];
    check_scenarios("tests/programs/communicators.c", 3, &rings);
}

#[test]
fn a_long_run_loses_nothing_between_blocks() {
    check_scenarios(RING, 1, &[("500000", 500_000, 500_000)]);
}

#[test]
fn a_cpp_program() {
    check_scenarios("tests/programs/halo.cpp", 2, &[("", 1, 200)]);
}

#[test]
fn failed_polls_are_all_counted_but_take_next_to_no_space() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let program = sandbox.compile(&mpi, "tests/programs/polls.c");
        let recording = sandbox.record(&mpi.launch(1, program));
        assert_every_call_counted(&recording);
        assert_eq!(recording.summary.traffic(), (1, INT_BYTES));
        // A failed test names no request, so only the probes are sure to be the communicator's.
        assert!(recording.summary.scopes[0].calls > recording.summary.calls()["MPI_Iprobe"]);

        let calls: u64 = recording.summary.calls().values().sum();
        let bytes = sandbox.path("trace/rank-0.trace").metadata().unwrap().len();
        assert!(calls > 1_000_000 && bytes < calls / 50, "{bytes} bytes for {calls} calls");
    }
}
