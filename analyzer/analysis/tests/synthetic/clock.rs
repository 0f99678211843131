use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rankscope_format::Function::*;
use rankscope_format::record::{Header, PingPong, Record};
use rankscope_format::synthetic::{Job, Rank};
use rankscope_format::{CommRank, Ticks};
use rankscope_graph::Run;
use rankscope_model::{Anomaly, Pattern, WorldRank};
use rankscope_present::describe;

use crate::{load, summarise, waits, warnings};

const LATENCY_NS: f64 = 1000.0;

/// A host's clock as a function of true time: an offset, a drift, and a drift that changes.
#[derive(Clone, Copy, Default)]
struct Quartz {
    offset: f64,
    drift: f64,
    wobble_ns: f64,
    period_ns: f64,
}

impl Quartz {
    fn tick(&self, time: f64) -> u64 {
        let wobble = if self.wobble_ns > 0.0 {
            self.wobble_ns * (std::f64::consts::TAU * time / self.period_ns).sin()
        } else {
            0.0
        };
        (1e9 + self.offset + time * (1.0 + self.drift) + wobble) as u64
    }
}

/// One rank a host, with each call's true start kept beside the trace.
struct Cluster {
    job: Job,
    clocks: Vec<Quartz>,
    true_starts: Vec<Vec<f64>>,
}

impl Cluster {
    fn new(clocks: Vec<Quartz>) -> Self {
        let ranks = clocks.len() as u32;
        let host = |rank| {
            Rank::new(Header { rank, ranks, clock: format!("{rank}"), host: format!("{rank}"), ..Header::default() })
        };
        let mut cluster =
            Self { job: Job::of((0..ranks).map(host).collect()), true_starts: vec![Vec::new(); clocks.len()], clocks };
        (0..ranks).for_each(|rank| cluster.call(rank, Init, 0.0, 1e6, CommRank::NONE.0));
        cluster
    }

    fn call(&mut self, rank: u32, function: rankscope_format::Function, start: f64, end: f64, peer: i32) {
        let clock = self.clocks[rank as usize];
        self.job.rank(rank).call(function, clock.tick(start)..clock.tick(end)).peer(peer);
        self.true_starts[rank as usize].push(start);
    }

    /// What the tracer measures, along its binomial tree.
    fn ping_pong(&mut self, at: f64) {
        for rank in 1..self.clocks.len() as u32 {
            let partner = rank - (1 << rank.ilog2());
            let (own, other) = (self.clocks[rank as usize], self.clocks[partner as usize]);
            let (sent, answered, received) =
                (own.tick(at), other.tick(at + 1.2 * LATENCY_NS), own.tick(at + 2.2 * LATENCY_NS));
            self.job.rank(rank).record(&Record::PingPong(PingPong {
                partner,
                sent: Ticks(sent),
                answered: Ticks(answered),
                received: Ticks(received),
            }));
        }
    }

    fn finish(mut self, at: f64) -> (Run, f64) {
        (0..self.clocks.len() as u32).for_each(|rank| self.call(rank, Finalize, at, at + 1e6, CommRank::NONE.0));
        let run = load(self.job.close());
        let error = self.clocks[0].tick(0.0) as f64 - run.ranks[WorldRank(0)].start[0].as_f64();
        // The first clock is the reference, so the truth is its reading.
        let errors = run.ranks.own().iter().zip(&self.true_starts).flat_map(|(rank, starts)| {
            rank.start
                .iter()
                .zip(starts)
                .skip(1)
                .map(|(&start, &truth)| start.as_f64() + error - self.clocks[0].tick(truth) as f64)
        });
        let (low, high) = errors.fold((0.0f64, 0.0f64), |(low, high), error| (low.min(error), high.max(error)));
        (run, high.max(-low) / 1e9)
    }
}

fn far_and_fast() -> Vec<Quartz> {
    vec![Quartz::default(), Quartz { offset: 5e12, drift: 200e-6, ..Quartz::default() }]
}

#[test]
fn round_trips_at_both_ends_give_offset_and_drift() {
    let mut cluster = Cluster::new(far_and_fast());
    cluster.ping_pong(5e5);
    cluster.call(0, Recv, 1e9, 1.5e9 + 5e4, 1);
    cluster.call(1, Send, 1.5e9, 1.5e9 + 100.0, 0);
    cluster.ping_pong(2e9 + 1e4);
    let (run, true_error_s) = cluster.finish(2e9);
    let bound_s = run.clock.error_bound_s.unwrap();
    assert!(true_error_s <= bound_s && bound_s < 2e-6, "error {true_error_s}, bound {bound_s}");
    let [(0, Pattern::LateSender, from, until, 1)] = waits(&run)[..] else { panic!("{:?}", waits(&run)) };
    assert!((until - from).abs_diff(500_000_000) < 2000);
}

#[test]
fn the_applications_messages_stand_in_for_round_trips() {
    let mut cluster = Cluster::new(far_and_fast());
    for at in (2..2000).map(|round| f64::from(round) * 1e6) {
        for rank in 0..2 {
            cluster.call(rank, Send, at, at + 100.0, 1 - rank as i32);
            cluster.call(rank, Recv, at + 200.0, at + LATENCY_NS, 1 - rank as i32);
        }
    }
    let (run, true_error_s) = cluster.finish(2e9);
    let bound_s = run.clock.error_bound_s.unwrap();
    assert!(true_error_s <= bound_s && bound_s < 2e-6, "error {true_error_s}, bound {bound_s}");
    assert_eq!((run.clock.violations_before_repair, waits(&run)), (0, vec![]));
}

#[test]
fn a_wait_within_the_error_is_not_a_fact() {
    let mut cluster = Cluster::new(far_and_fast());
    cluster.ping_pong(5e5);
    cluster.call(0, Recv, 1e9, 1e9 + 5e4, 1);
    cluster.call(1, Send, 1e9 + 600.0, 1e9 + 700.0, 0);
    cluster.ping_pong(2e9 + 1e4);
    let (run, _) = cluster.finish(2e9);
    assert_eq!(waits(&run), []);
    assert!(run.clock.uncertain_wait_s > 0.0);
}

#[test]
fn traffic_in_one_direction_leaves_the_error_unknown_and_causality_repaired() {
    let mut cluster = Cluster::new(far_and_fast());
    cluster.call(1, Send, 1e9, 1e9 + 100.0, 0);
    cluster.call(0, Recv, 9e8, 1e9 + LATENCY_NS, 1);
    let (run, _) = cluster.finish(2e9);
    let clock = &run.clock;
    assert_eq!((clock.error_bound_s, clock.violations_before_repair, clock.violations_after_repair), (None, 1, 0));
    assert_eq!((warnings(&summarise(&run)), waits(&run)), (vec![Anomaly::UnalignedClocks], vec![]));
}

#[test]
fn a_thousand_hosts_whose_drift_changes_stay_within_the_bound() {
    const HOSTS: u32 = 1000;
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut between = |low: f64, high: f64| low + (high - low) * f64::from(random.next_u32()) / f64::from(u32::MAX);
    for wobble_ns in [300.0, 3000.0, 100_000.0] {
        let quartz = |_| Quartz {
            offset: between(0.0, 5e12),
            drift: between(-100e-6, 100e-6),
            wobble_ns: between(0.0, wobble_ns),
            period_ns: between(60e9, 300e9),
        };
        let mut cluster = Cluster::new((0..HOSTS).map(quartz).collect());
        cluster.ping_pong(5e5);
        for at in (1..200).map(|round| f64::from(round) * 5e8) {
            let entries: Vec<f64> = (0..HOSTS).map(|_| at + between(0.0, 2000.0)).collect();
            for rank in 0..HOSTS {
                let (next, previous) = ((rank + 1) % HOSTS, (rank + HOSTS - 1) % HOSTS);
                let (entered, arrived) =
                    (entries[rank as usize], entries[previous as usize] + between(1.0, 2.0) * LATENCY_NS);
                cluster.call(rank, Send, entered, entered + 100.0, next as i32);
                cluster.call(rank, Recv, entered + 200.0, arrived.max(entered + 300.0), previous as i32);
                cluster.call(
                    rank,
                    Barrier,
                    at + between(5000.0, 7000.0),
                    at + 7000.0 + between(1.0, 3.0) * LATENCY_NS,
                    CommRank::NONE.0,
                );
            }
        }
        cluster.ping_pong(100e9 + 1e4);
        let (run, true_error_s) = cluster.finish(100e9);
        let bound_s = run.clock.error_bound_s.unwrap();
        println!(
            "wobble {wobble_ns} ns: error {true_error_s} s, bound {bound_s} s, {:?}",
            run.clock.violations_before_repair
        );
        assert!(true_error_s <= bound_s && bound_s < 40e-6, "error {true_error_s}, bound {bound_s}");
        assert_eq!(run.clock.violations_after_repair, 0);
    }
}

#[test]
fn an_order_that_no_clock_explains_is_not_called_repaired() {
    let mut job = Job::new(2);
    for (rank, other) in [(0, 1), (1, 0)] {
        job.rank(rank).call(Recv, 10..20).peer(other);
        job.rank(rank).call(Send, 30..40).peer(other);
    }
    let clock = load(job.finish(100)).clock;
    assert_eq!((clock.violations_before_repair, clock.violations_after_repair), (2, 1));
    assert!(describe::clock(&clock).ends_with("leaves 1 call in an impossible order"), "{}", describe::clock(&clock));
}
