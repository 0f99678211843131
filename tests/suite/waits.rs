//! Each wait state on a real run with one late rank.
//!
//! The program reads the clock around each rank's call, so the expected wait is the one that really
//! happened, whatever a busy machine made of the planted delay.

use std::collections::BTreeMap;
use std::process::Command;

use rankscope_tests::{Mpi, Recording, Sandbox, mpich, mpis, require};

const SOURCE: &str = "tests/programs/waits.c";
const FEATURES: &str = "tests/programs/features/waits.c";
/// A rank can lose its core between the program's reading of the clock and the tracer's.
const PREEMPTION_S: f64 = 0.1;
/// For the conversion of the tracer's ticks to seconds.
const CONVERSION_S: f64 = 0.001;

struct Plant {
    scenario: &'static str,
    ranks: usize,
    late_rank: usize,
    waiters: &'static [usize],
}

/// The times around one rank's part in the operation.
#[derive(Clone, Copy)]
struct Span {
    before_s: f64,
    after_s: f64,
}

impl Plant {
    /// Two ranks, of which rank 0 sends and rank 1 is the root.
    fn pair(scenario: &'static str, late_rank: usize) -> Self {
        Self { scenario, ranks: 2, late_rank, waiters: if late_rank == 0 { &[1] } else { &[0] } }
    }

    fn trio(scenario: &'static str, late_rank: usize, waiters: &'static [usize]) -> Self {
        Self { scenario, ranks: 3, late_rank, waiters }
    }

    fn arguments(&self) -> [String; 2] {
        [self.scenario.to_owned(), self.late_rank.to_string()]
    }

    #[track_caller]
    fn assert_found(&self, pattern: &str, recording: &Recording, spans: &BTreeMap<usize, Span>) {
        let late = spans[&self.late_rank];
        let margin_s = CONVERSION_S + recording.summary.clock.error_bound_s;
        let found_s = recording.summary.wait_by_rank_s(pattern);
        assert_eq!(found_s.len(), self.ranks);
        for (rank, found_s) in found_s.into_iter().enumerate() {
            let own = spans[&rank];
            let expected_s = if self.waiters.contains(&rank) {
                let true_s = late.before_s - own.before_s;
                assert!(true_s > PREEMPTION_S, "the delay was not planted");
                true_s - PREEMPTION_S..=own.after_s.min(late.after_s) - own.before_s + margin_s
            } else {
                0.0..=0.0
            };
            assert!(
                expected_s.contains(&found_s),
                "{pattern} in {} on rank {rank}: {found_s} s, expected {expected_s:?}",
                self.scenario
            );
        }
    }
}

fn spans_by_rank(recording: &Recording) -> BTreeMap<usize, Span> {
    let parse = |line: &str| {
        let mut words = line.split(' ');
        let rank = words.next()?.parse().ok()?;
        let mut time_s = || words.next()?.parse().ok();
        Some((rank, Span { before_s: time_s()?, after_s: time_s()? }))
    };
    recording.job.lines_after("span ").map(|line| parse(line).expect(line)).collect()
}

fn check(pattern: &str, plants: &[Plant]) {
    check_under(mpis(), SOURCE, plants.iter().map(|plant| (pattern, plant)));
}

fn check_features(mpis: impl IntoIterator<Item = Mpi>, plants: &[(&str, Plant)]) {
    check_under(mpis, FEATURES, plants.iter().map(|(pattern, plant)| (*pattern, plant)));
}

fn check_under<'a>(
    mpis: impl IntoIterator<Item = Mpi>,
    source: &str,
    plants: impl Iterator<Item = (&'a str, &'a Plant)> + Clone,
) {
    for mpi in mpis {
        let sandbox = Sandbox::new();
        let program = sandbox.compile(&mpi, source);
        for (pattern, plant) in plants.clone() {
            let recording = sandbox.record(mpi.launch(plant.ranks, &program).args(plant.arguments()));
            plant.assert_found(pattern, &recording, &spans_by_rank(&recording));
        }
    }
}

#[test]
fn late_sender() {
    let scenarios = ["small_message", "probed_message", "immediate_messages"];
    check("late_sender", &scenarios.map(|scenario| Plant::pair(scenario, 0)));
}

#[test]
fn late_receiver() {
    let scenarios = ["synchronous_message", "large_message", "immediate_messages"];
    check("late_receiver", &scenarios.map(|scenario| Plant::pair(scenario, 1)));
}

#[test]
fn a_buffered_send_does_not_wait_for_its_late_receiver() {
    check("late_receiver", &[Plant { waiters: &[], ..Plant::pair("small_message", 1) }]);
}

#[test]
fn wait_at_barrier() {
    let plants = [Plant::trio("barrier", 1, &[0, 2]), Plant::trio("barrier_by_parity", 2, &[0])];
    check("wait_at_barrier", &plants);
}

#[test]
fn wait_at_nxn() {
    check("wait_at_nxn", &[Plant::trio("allreduce", 2, &[0, 1])]);
}

#[test]
fn late_broadcast() {
    check("late_broadcast", &[Plant::trio("broadcast", 1, &[0, 2])]);
}

#[test]
fn early_reduce_lasts_until_the_last_contributor() {
    check("early_reduce", &[Plant::trio("reduce", 2, &[1])]);
}

#[test]
fn early_scan_holds_only_the_ranks_above() {
    check("early_scan", &[Plant::trio("scan", 1, &[2])]);
}

#[test]
fn held_by_late_member() {
    check("held_by_late_member", &[Plant::pair("large_broadcast", 0)]);
}

#[test]
fn feature_waits_in_immediate_neighbourhood_and_two_group_collectives() {
    let plants = [
        ("wait_at_nxn", Plant::trio("immediate_allreduce", 2, &[0, 1])),
        ("wait_at_nxn", Plant::trio("neighbour_exchange", 2, &[1])),
        ("late_broadcast", Plant::trio("bridge_broadcast", 0, &[1, 2])),
    ];
    check_features(mpis(), &plants);
}

#[test]
fn feature_waits_at_creation() {
    check_features(mpis(), &[("wait_at_create", Plant::pair("duplicate", 1))]);
}

/// Opening and closing add waits of the same pattern, so this looks at the one function.
#[test]
fn feature_waits_in_collective_io() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let recording = sandbox.record(mpi.launch(2, sandbox.compile(&mpi, FEATURES)).args(["file_write", "0"]));
        let (spans, summary) = (spans_by_rank(&recording), &recording.summary);
        let write = summary.functions.iter().find(|function| function.name == "MPI_File_write_ordered").unwrap();
        let expected_s = spans[&0].before_s - spans[&1].before_s - PREEMPTION_S
            ..=spans[&0].after_s - spans[&1].before_s + CONVERSION_S;
        assert!(expected_s.contains(&write.wait_s), "{} s, expected {expected_s:?}", write.wait_s);
        assert!(summary.wait_by_rank_s("wait_at_io")[1] >= write.wait_s);
    }
}

#[test]
fn feature_waits_on_windows() {
    let plants = [
        ("wait_at_fence", Plant::pair("window_fence", 1)),
        ("wait_at_free", Plant::pair("window_free", 0)),
        ("late_post", Plant::pair("window_pair", 1)),
        ("early_wait", Plant::pair("window_pair", 0)),
        ("early_wait", Plant::pair("window_polled", 0)),
        ("lock_contention", Plant::trio("window_lock", 0, &[1, 2])),
    ];
    check_features(mpis(), &plants);
}

#[test]
fn feature_waits_for_persistent_collectives_and_partitions() {
    let plants =
        [("wait_at_barrier", Plant::pair("persistent_barrier", 1)), ("late_sender", Plant::pair("partitions", 0))];
    check_features(mpich(), &plants);
}

/// Namespaces give rank 1 a host name and a monotonic clock of its own.
#[test]
fn a_second_host_with_a_shifted_clock() {
    const SHIFT_S: f64 = 5000.0;
    let elsewhere = ["unshare", "--uts", "--time", "--monotonic", &SHIFT_S.to_string(), "--fork"];
    let probe = Sandbox::new().run(Command::new("env").args(elsewhere).arg("true"));
    let Some(()) = require("root, for a time namespace", (probe.code == 0).then_some(())) else {
        return;
    };
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let program = sandbox.compile(&mpi, SOURCE);
        for (pattern, late_rank) in [("late_sender", 0), ("late_receiver", 1)] {
            let plant = Plant::pair("synchronous_message", late_rank);
            let mut job = mpi.launch(1, &program);
            job.env("RANKSCOPE_CLOCK", "monotonic").args(plant.arguments());
            job.args([":", "-np", "1"]).args(elsewhere);
            job.args(["sh", "-c", r#"hostname second-host && exec "$@""#, "sh"]);
            let recording = sandbox.record(job.arg(&program).args(plant.arguments()));

            let mut spans = spans_by_rank(&recording);
            let Span { before_s, after_s } = spans[&1];
            assert!(before_s - spans[&0].before_s > SHIFT_S / 2.0, "the clock was not shifted");
            spans.insert(1, Span { before_s: before_s - SHIFT_S, after_s: after_s - SHIFT_S });
            plant.assert_found(pattern, &recording, &spans);
            assert!(recording.summary.clock.error_bound_s > 0.0, "two clocks are never exact");
            assert!(recording.summary.duration_s < SHIFT_S / 2.0);
        }
    }
}
