//! The tracer's clock, corrected as the benchmark goes, so that every rank reads rank 0's time.

use std::time::Duration;

use rankscope_abi::World;
use rankscope_clock::{Clock, Leaders};
use rankscope_format::Ticks;
use rankscope_graph::clock::offset::{self, Bounds, Point};

use crate::gather::{gather, gather_text};

/// Long enough to learn the length of a tick, and then a first drift.
const BASELINE: Duration = Duration::from_millis(50);
const REMEMBERED_TRIPS: usize = 64;

/// Nanoseconds as a straight function of other nanoseconds, or of ticks.
#[derive(Clone, Copy)]
struct Line {
    at_zero: f64,
    slope: f64,
}

impl Line {
    const SAME: Self = Self { at_zero: 0.0, slope: 1.0 };

    #[inline]
    fn at(self, x: f64) -> f64 {
        self.at_zero + self.slope * x
    }

    fn after(self, inner: Self) -> Self {
        Self { at_zero: self.at(inner.at_zero), slope: self.slope * inner.slope }
    }
}

pub struct GlobalClock<'a> {
    world: &'a World,
    clock: Clock,
    leaders: Option<Leaders>,
    /// The lowest rank on this rank's clock.
    leader: usize,
    is_shared_by_all: bool,
    /// By rank: the first tick, and the length of one.
    scales: Vec<(u64, f64)>,
    trips: Vec<[Point; 2]>,
    partner: usize,
    /// From this clock's nanoseconds to rank 0's.
    correction: Line,
    error_ns: f64,
}

impl<'a> GlobalClock<'a> {
    pub fn start(world: &'a World) -> Self {
        let clock = Clock::best();
        let identities = gather_text(world, &clock.identity());
        let first = clock.anchor();
        std::thread::sleep(BASELINE);
        let second = clock.anchor();
        let tick_ns = (second.monotonic_ns - first.monotonic_ns) as f64 / (second.tick - first.tick).as_f64();
        let scales = gather(world, &[f64::from_bits(first.tick.0), tick_ns]);
        let mut started = Self {
            world,
            clock,
            leaders: Leaders::start(&world.mpi, clock).map(|(leaders, _)| leaders),
            leader: identities.iter().position(|other| *other == identities[world.rank]).unwrap_or(world.rank),
            is_shared_by_all: identities.iter().all(|other| *other == identities[0]),
            scales: scales.iter().map(|scale| (scale[0].to_bits(), scale[1])).collect(),
            trips: Vec::new(),
            partner: 0,
            correction: Line::SAME,
            error_ns: 0.0,
        };
        started.align(0.0);
        std::thread::sleep(BASELINE);
        started.align(0.0);
        started.error_ns = 0.0;
        started
    }

    #[inline]
    fn local_ns(&self, rank: usize, tick: Ticks) -> f64 {
        let (first, tick_ns) = self.scales[rank];
        tick.0.wrapping_sub(first) as i64 as f64 * tick_ns
    }

    /// In nanoseconds.
    #[inline]
    pub fn now(&self) -> f64 {
        self.correction.at(self.local_ns(self.leader, self.clock.now_ordered()))
    }

    /// Corrects the clock for the time to come. Collective.
    pub fn align(&mut self, horizon_ns: f64) {
        if self.is_shared_by_all {
            return;
        }
        let (line, error_ns) = self.measure_against_partner(horizon_ns).unwrap_or((Line::SAME, 0.0));
        let all = gather(self.world, &[self.partner as f64, line.at_zero, line.slope, error_ns]);
        let to_rank_0 = |mut rank: usize| {
            let (mut line, mut error_ns) = (Line::SAME, 0.0);
            while let (1.., &[partner, at_zero, slope, error]) = (rank, &all[rank][..]) {
                (rank, line, error_ns) = (partner as usize, Line { at_zero, slope }.after(line), error_ns + error);
            }
            (line, error_ns)
        };
        self.correction = to_rank_0(self.leader).0;
        self.error_ns = (0..all.len()).map(|rank| to_rank_0(rank).1).fold(self.error_ns, f64::max);
    }

    /// On a leader other than rank 0: its partner's time as a function of its own, and the error.
    fn measure_against_partner(&mut self, horizon_ns: f64) -> Option<(Line, f64)> {
        let own = self.world.rank;
        if let Some(trip) = self.leaders.as_mut()?.measure(&self.world.mpi, self.clock) {
            self.partner = trip.partner as usize;
            let answered = self.local_ns(self.partner, trip.answered);
            self.trips.push(
                [trip.sent, trip.received].map(|tick| self.local_ns(own, tick)).map(|time| (time, answered - time)),
            );
        }
        let recent = &self.trips[self.trips.len().saturating_sub(REMEMBERED_TRIPS)..];
        let bounds_of = |trips: &[[Point; 2]]| {
            let (upper_bounds, lower_bounds) = trips.iter().map(|&[upper, lower]| (upper, lower)).unzip();
            Bounds::new(upper_bounds, lower_bounds)
        };
        let bounds = bounds_of(recent).or_else(|| bounds_of(&[*recent.last()?]))?;
        let (drift_change, from) = (bounds.drift_change, self.local_ns(own, self.clock.now_ordered()));
        let until = from + horizon_ns.max(1e3);
        let estimate = offset::estimate(bounds, drift_change, from, until);
        let drift = (estimate.offset.at(until) - estimate.offset.at(from)) / (until - from);
        Some((Line { at_zero: estimate.offset.at(from) - drift * from, slope: 1.0 + drift }, estimate.error_ns))
    }

    /// The largest error, in nanoseconds, that any rank's time had. Collective.
    pub fn finish(self) -> f64 {
        self.leaders.into_iter().for_each(|leaders| leaders.free(&self.world.mpi));
        self.error_ns
    }
}
