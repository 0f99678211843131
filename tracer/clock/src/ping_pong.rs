//! Round trips between one leader per clock, along a binomial tree: O(log hosts) rounds.
//!
//! They run on a communicator of our own, so they never match the application's messages. Every wait has a
//! deadline, since a leader may reach `MPI_Finalize` much later than its partner, or need it to go on first.
//! Nothing is sent to a partner that has given up, because UCX warns of messages that nobody received.

use std::ffi::c_int;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

use rankscope_abi::{Handle, Mpi};
use rankscope_format::Ticks;
use rankscope_format::record::PingPong;

use crate::Clock;

const ROUND_TRIPS: usize = 400;
/// Bounds a pair's turn on a slow network or a crowded host.
const TURN: Duration = Duration::from_millis(30);
const TIMEOUT: Duration = Duration::from_secs(5);
/// Probes before the first yield, by round trip: spinning is quickest, unless the two ranks share a core.
const SPINS: [usize; 2] = [300, 0];
/// A probe makes only so much progress, and may miss a message that came long ago.
const PROBES_FOR_GOODBYE: usize = 16;
/// Between probes, once the partner is clearly busy and may need our core.
const SLEEP: Duration = Duration::from_micros(200);
/// In place of a tick: the sender has no more to say.
const GOODBYE: Ticks = Ticks::ZERO;

/// Held by the lowest rank on each clock, when there are several clocks.
pub struct Leaders {
    comm: Handle,
    index: c_int,
    count: c_int,
    world_rank: u64,
    /// Each measurement has its own tag, so that a message left over from one cannot pass for an answer in the next.
    tag: c_int,
}

impl Leaders {
    /// Chooses leaders and measures once. Collective over the world.
    pub fn start(mpi: &Mpi, clock: Clock) -> Option<(Self, Option<PingPong>)> {
        let world = mpi.abi.comm_world;
        let (world_rank, world_size) = mpi.rank_and_size(world)?;
        let mut hasher = DefaultHasher::new();
        clock.identity().hash(&mut hasher);
        let same_clock = mpi.split(world, Some((hasher.finish() >> 33) as c_int))?;
        let (rank_on_clock, ranks_on_clock) = mpi.rank_and_size(same_clock)?;
        mpi.free(same_clock);
        if ranks_on_clock == world_size {
            return None;
        }
        let comm = mpi.split(world, (rank_on_clock == 0).then_some(0))?;
        let (index, count) = mpi.rank_and_size(comm)?;
        let mut leaders = Self { comm, index, count, world_rank: world_rank as u64, tag: 0 };
        let measured = leaders.measure(mpi, clock);
        Some((leaders, measured))
    }

    /// Measures this clock against its parent's, and answers its children. Collective over the leaders.
    pub fn measure(&mut self, mpi: &Mpi, clock: Clock) -> Option<PingPong> {
        self.tag += 1;
        let pair = |partner| Pair { mpi, clock, leaders: self, partner };
        let deadline = Instant::now() + TIMEOUT;
        let mut step = (self.index as u32 + 1).next_power_of_two() as c_int;
        let measured = (self.index > 0).then(|| pair(self.index - step / 2).ask(deadline)).flatten();
        while self.index + step < self.count {
            pair(self.index + step).answer(deadline);
            step *= 2;
        }
        measured
    }

    pub fn free(self, mpi: &Mpi) {
        mpi.free(self.comm);
    }
}

struct Pair<'a> {
    mpi: &'a Mpi,
    clock: Clock,
    leaders: &'a Leaders,
    partner: c_int,
}

impl Pair<'_> {
    fn ask(&self, deadline: Instant) -> Option<PingPong> {
        if self.has_given_up() {
            return None;
        }
        let mut best: Option<PingPong> = None;
        let mut turn_ends = None;
        for spins in SPINS.into_iter().cycle().take(ROUND_TRIPS) {
            let sent = self.clock.now_ordered();
            self.send(sent);
            let Some([answered, partner]) = self.receive(spins, deadline) else { return best };
            let received = self.clock.now_ordered();
            if best.is_none_or(|best| received - sent < best.received - best.sent) {
                best = Some(PingPong { partner: partner as u32, sent, answered: Ticks(answered), received });
            }
            if Instant::now() > *turn_ends.get_or_insert_with(|| Instant::now() + TURN) {
                break;
            }
        }
        self.send(GOODBYE);
        best
    }

    fn answer(&self, deadline: Instant) {
        if self.receive(0, deadline).is_none() || self.has_given_up() {
            return;
        }
        for spins in SPINS.into_iter().cycle().skip(1) {
            self.send(self.clock.now_ordered());
            if self.receive(spins, deadline).is_none() {
                return;
            }
        }
    }

    /// For when it is our turn to send: only a goodbye comes out of turn.
    fn has_given_up(&self) -> bool {
        self.finds_message(PROBES_FOR_GOODBYE) && self.take().is_none()
    }

    fn send(&self, tick: Ticks) {
        self.mpi.send(&[tick.0, self.leaders.world_rank], self.partner, self.leaders.tag, self.leaders.comm);
    }

    /// `None` ends the turn, and the partner knows it.
    fn receive(&self, spins: usize, deadline: Instant) -> Option<[u64; 2]> {
        if self.finds_message(spins) {
            return self.take();
        }
        let since = Instant::now();
        while !self.has_message()? {
            match since.elapsed() {
                waited if waited < TURN => std::thread::yield_now(),
                _ if Instant::now() < deadline => std::thread::sleep(SLEEP),
                _ => {
                    self.send(GOODBYE);
                    return None;
                }
            }
        }
        self.take()
    }

    fn finds_message(&self, probes: usize) -> bool {
        (0..probes).any(|_| self.has_message() == Some(true))
    }

    fn has_message(&self) -> Option<bool> {
        self.mpi.has_message(self.partner, self.leaders.tag, self.leaders.comm)
    }

    fn take(&self) -> Option<[u64; 2]> {
        let mut message = [0; 2];
        self.mpi.receive(&mut message, self.partner, self.leaders.tag, self.leaders.comm)?;
        (message[0] != GOODBYE.0).then_some(message)
    }
}
