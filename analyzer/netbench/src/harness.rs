//! What every measurement needs, and the loop that repeats one until it is steady.

use rankscope_abi::{Pending, Traffic, World};

use crate::buffers::{Buffers, Temperature};
use crate::gather::gather;
use crate::global_clock::GlobalClock;
use crate::hosts::Hosts;
use crate::statistics::{is_steady, median};

/// The first calls of a size set up connections and touch pages.
const WARM_UP_CALLS: usize = 2;
const MOST_CALLS_IN_BATCH: f64 = 500.0;
const BATCHES_IN_PATIENCE: f64 = 16.0;
const FEWEST_BATCHES: usize = 3;

pub struct Settings {
    pub largest_bytes: usize,
    /// How long one figure may take to become steady.
    pub patience_ns: u64,
    pub buffers: Temperature,
}

pub struct Harness<'a> {
    pub world: &'a World,
    pub settings: &'a Settings,
    pub hosts: Hosts,
    pub clock: GlobalClock<'a>,
    buffers: Buffers,
}

pub struct Estimate {
    /// The median of the batches' figures, so that an interruption spoils only its own batch.
    pub ns: Option<f64>,
    pub is_steady: bool,
}

impl Estimate {
    pub fn seconds(&self) -> f64 {
        self.ns.unwrap_or(0.0) / 1e9
    }
}

impl<'a> Harness<'a> {
    pub fn new(world: &'a World, settings: &'a Settings) -> Self {
        let hosts = Hosts::of(world);
        let buffers =
            Buffers::new(settings.buffers, settings.largest_bytes, hosts.ranks[hosts.of_rank[world.rank]].len());
        Self { world, settings, hosts, clock: GlobalClock::start(world), buffers }
    }

    #[inline]
    pub fn run(&mut self, traffic: Traffic, bytes: usize) {
        self.world.run(traffic, bytes, self.buffers.next(self.world.room(traffic, bytes), traffic));
    }

    pub fn during<T>(
        &mut self,
        traffic: Traffic,
        bytes: usize,
        meanwhile: impl FnOnce(&GlobalClock, &mut Pending) -> T,
    ) -> T {
        let buffers = self.buffers.next(self.world.room(traffic, bytes), traffic);
        self.world.during(traffic, bytes, buffers, |pending| meanwhile(&self.clock, pending))
    }

    /// When one call began and returned.
    #[inline]
    pub fn timed(&mut self, traffic: Traffic, bytes: usize) -> [f64; 2] {
        let start = self.clock.now();
        self.run(traffic, bytes);
        [start, self.clock.now()]
    }

    pub fn spin_until(&self, time: f64) {
        while self.clock.now() < time {}
    }

    /// For measurements that compare the times of different ranks. Collective.
    pub fn align_clocks(&mut self) {
        self.clock.align(2.0 * self.settings.patience_ns as f64);
    }

    /// Runs batches until their figure is steady or patience ends. Collective.
    ///
    /// `batch` makes that many calls and gives as many numbers on every rank; `digest` turns all ranks' into one figure.
    pub fn repeat(
        &mut self,
        mut batch: impl FnMut(&mut Self, usize) -> Vec<f64>,
        mut digest: impl FnMut(&[Vec<f64>]) -> Option<f64>,
    ) -> Estimate {
        let (patience, mut calls, mut figures) = (self.settings.patience_ns as f64, WARM_UP_CALLS, Vec::new());
        let mut spent = 0.0;
        for done in 0.. {
            self.world.mpi.barrier(self.world.mpi.abi.comm_world);
            let start = self.clock.now();
            let mut own = batch(self, calls);
            own.push(self.clock.now() - start);
            let mut all = gather(self.world, &own);
            let took = all.iter_mut().filter_map(Vec::pop).fold(1.0, f64::max);
            if done > 0 {
                spent += took;
                figures.extend(digest(&all));
            }
            if is_steady(&figures) || (done >= FEWEST_BATCHES && spent > patience) {
                break;
            }
            calls = (calls as f64 * patience / BATCHES_IN_PATIENCE / took).clamp(1.0, MOST_CALLS_IN_BATCH) as usize;
        }
        Estimate { is_steady: is_steady(&figures), ns: median(figures) }
    }

    /// The time of one turn of a loop that is timed as a whole, on the slowest rank that takes part.
    pub fn loop_average(&mut self, turn: &[Traffic], bytes: usize) -> Estimate {
        self.repeat(
            |harness, turns| vec![harness.time_loop(turn, bytes, turns)],
            |all| all.iter().map(|own| own[0]).reduce(f64::max),
        )
    }

    pub fn time_loop(&mut self, turn: &[Traffic], bytes: usize, turns: usize) -> f64 {
        // One turn first, since ranks leave a barrier at different times.
        turn.iter().for_each(|&traffic| self.run(traffic, bytes));
        let start = self.clock.now();
        (0..turns).for_each(|_| turn.iter().for_each(|&traffic| self.run(traffic, bytes)));
        (self.clock.now() - start) / turns as f64
    }
}
