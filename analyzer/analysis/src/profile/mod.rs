//! Where the time and the bytes went: by site, rank and pair of ranks.

mod counting;
mod states;
mod subjects;

use std::collections::BTreeMap;
use std::ops::{AddAssign, Range};

use rankscope_format::Class;
use rankscope_graph::Run;
use rankscope_model::{Arguments, Ns, Pattern, Rank, Row, SiteId, Wait, WorldRank};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub(crate) use self::counting::{Counter, count, messages_to, pair_of};
pub use self::states::{StateTimes, unsampled_state};
pub(crate) use self::subjects::subjects;
use crate::computation::rows_in;
use crate::window::Window;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub calls: u64,
    /// Inside the calls, waiting included.
    pub time: Ns,
    pub wait: Ns,
    /// Sent, given to a collective, accessed remotely, read or written, by operations started here.
    pub bytes: u64,
}

impl Usage {
    /// Inside the calls, without the waiting.
    pub(crate) fn own_time(&self) -> Ns {
        self.time.saturating_sub(self.wait)
    }

    #[inline]
    pub(crate) fn of_call(window: &Window, times: Range<Ns>) -> Self {
        Self { calls: window.counts(times.start).into(), time: window.counted(times), ..Self::default() }
    }
}

impl AddAssign for Usage {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.time = self.time.saturating_add(other.time);
        self.wait = self.wait.saturating_add(other.wait);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// The point-to-point messages from one rank, or one of the job's hosts, to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Traffic<End = WorldRank> {
    pub sender: End,
    pub receiver: End,
    pub messages: u64,
    pub bytes: u64,
    /// From each send's entry to its receive's completion.
    pub time: Ns,
    /// The receiver's waits for this sender, and the sender's for this receiver.
    pub wait: Ns,
}

impl<End> Traffic<End> {
    pub fn absorb(&mut self, other: &Self) {
        self.messages += other.messages;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.time = self.time.saturating_add(other.time);
        self.wait = self.wait.saturating_add(other.wait);
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct RankProfile {
    /// The application's calls; not the tracer's pauses.
    pub usage: Usage,
    /// Outside MPI on every thread, between `MPI_Init` and `MPI_Finalize`.
    pub useful: Ns,
    /// The parts of `useful`.
    pub states: StateTimes,
    /// In the tracer's pauses, within the window.
    pub tracer: Ns,
    pub by_site: FxHashMap<SiteId, Usage>,
    /// The computation that leads up to each site's calls.
    pub before_site: FxHashMap<SiteId, Ns>,
    pub by_pattern: BTreeMap<Pattern, Ns>,
    pub wrong_order: Ns,
    traffic: FxHashMap<(WorldRank, WorldRank), Traffic>,
    has_oversized_call: bool,
}

pub struct Profile {
    pub ranks: Vec<RankProfile>,
    pub by_site: Vec<Usage>,
    pub before_site: Vec<Ns>,
    /// Only pairs that exchanged messages, in order of sender and receiver.
    pub traffic: Vec<Traffic>,
}

impl Profile {
    pub fn of(run: &Run, window: &Window) -> Self {
        let mut ranks: Vec<RankProfile> = run.ranks.map(|_, rank| RankProfile::of(run, rank, window));
        let mut by_site = vec![Usage::default(); run.sites.len()];
        let (mut before_site, mut traffic) = (vec![Ns::ZERO; run.sites.len()], Vec::new());
        for rank in &mut ranks {
            rank.before_site
                .iter()
                .for_each(|(&site, &time)| before_site[site] = time.saturating_add(before_site[site]));
            rank.by_site.iter().for_each(|(&site, &usage)| by_site[site] += usage);
            traffic.extend(std::mem::take(&mut rank.traffic).into_iter().map(|((sender, receiver), pair)| Traffic {
                sender,
                receiver,
                ..pair
            }));
        }
        Self { ranks, by_site, before_site, traffic: merge_pairs(traffic) }
    }

    /// Whether a size was too large for the trace, or a sum for its type. Sums stop at their limit.
    pub fn is_saturated(&self) -> bool {
        let mut all = Usage::default();
        self.by_site.iter().for_each(|&usage| all += usage);
        let in_flight = self.traffic.iter().fold(Ns::ZERO, |sum, pair| sum.saturating_add(pair.time));
        self.ranks.iter().any(|rank| rank.has_oversized_call)
            || [all.calls, all.time.0, all.bytes, in_flight.0].contains(&u64::MAX)
    }

    /// The same traffic between hosts.
    pub fn host_traffic(&self, run: &Run) -> Vec<Traffic<u32>> {
        let host = |rank: WorldRank| run.ranks.metadata(rank).host;
        merge_pairs(
            self.traffic
                .iter()
                .map(|&Traffic { sender, receiver, messages, bytes, time, wait }| Traffic {
                    sender: host(sender),
                    receiver: host(receiver),
                    messages,
                    bytes,
                    time,
                    wait,
                })
                .collect(),
        )
    }
}

fn merge_pairs<End: Copy + Ord + Send>(mut traffic: Vec<Traffic<End>>) -> Vec<Traffic<End>> {
    traffic.par_sort_unstable_by_key(|pair| (pair.sender, pair.receiver));
    traffic.dedup_by(|next, kept| {
        let is_same = (next.sender, next.receiver) == (kept.sender, kept.receiver);
        if is_same {
            kept.absorb(next);
        }
        is_same
    });
    traffic.retain(|pair| pair.messages > 0);
    traffic
}

impl RankProfile {
    fn of(run: &Run, number: WorldRank, window: &Window) -> Self {
        let rank = &run.ranks[number];
        let mut counter = ByArguments {
            rank,
            number,
            window,
            usages: vec![Usage::default(); rank.argument_sets.len()],
            by_pattern: [Ns::ZERO; Pattern::ALL.len()],
            profile: Self::default(),
        };
        count(rank, window, &mut counter);
        let ByArguments { usages, by_pattern, mut profile, .. } = counter;
        for (arguments, usage) in rank.argument_sets.iter().zip(usages).filter(|(_, usage)| *usage != Usage::default())
        {
            *profile.by_site.entry(arguments.site).or_default() += usage;
        }
        for (_, &usage) in profile.by_site.iter().filter(|(site, _)| run.class(**site) != Class::Tracer) {
            profile.usage += usage;
        }
        profile.by_pattern =
            Pattern::ALL.iter().copied().zip(by_pattern).filter(|&(_, time)| time > Ns::ZERO).collect();
        profile.has_oversized_call =
            rank.argument_sets.iter().any(|arguments| arguments.bytes == Arguments::MOST_BYTES);
        profile.add_computation(rank, window);
        profile.states = StateTimes::of(run, rank, window, profile.useful);
        for (_, message) in messages_to(run, number, window) {
            profile.traffic.entry((message.sender, number)).or_default().absorb(&message);
        }
        profile
    }

    fn add_computation(&mut self, rank: &Rank, window: &Window) {
        let (active, mut computed) = (window.during(rank.active.clone()), vec![Ns::ZERO; rank.argument_sets.len()]);
        for rows in (0..rank.threads.len()).map(|thread| rows_in(rank, thread, window)) {
            rank.for_each_gap(rows, |row, gap| computed[rank.arguments[row] as usize] += active.overlap(gap));
        }
        for (arguments, time) in rank.argument_sets.iter().zip(computed).filter(|&(_, time)| time > Ns::ZERO) {
            *self.before_site.entry(arguments.site).or_default() += time;
        }
        rank.for_each_time_outside_mpi(|outside| self.useful += window.overlap(outside));
    }
}

/// Counts in arrays, which spares the loops any hashing.
struct ByArguments<'a> {
    rank: &'a Rank,
    number: WorldRank,
    window: &'a Window,
    usages: Vec<Usage>,
    by_pattern: [Ns; Pattern::ALL.len()],
    profile: RankProfile,
}

impl ByArguments<'_> {
    #[inline]
    fn usage(&mut self, row: Row) -> &mut Usage {
        &mut self.usages[self.rank.arguments[row] as usize]
    }
}

impl Counter for ByArguments<'_> {
    #[inline]
    fn call(&mut self, row: Row, times: Range<Ns>) {
        if self.rank.is_tracer_work(row) {
            self.profile.tracer += self.window.overlap(times.clone());
        }
        let usage = Usage::of_call(self.window, times);
        *self.usage(row) += usage;
    }

    #[inline]
    fn at_start(&mut self, row: Row, _subject: Option<u32>, usage: Usage) {
        *self.usage(row) += usage;
    }

    #[inline]
    fn wait(&mut self, wait: &Wait) {
        let length = self.window.overlap(wait.times());
        self.usage(wait.row).wait += length;
        self.by_pattern[wait.pattern as usize] += length;
        self.profile.wrong_order += if wait.wrong_order { length } else { Ns::ZERO };
        if let Some(pair) = pair_of(self.number, wait) {
            self.profile.traffic.entry(pair).or_default().wait += length;
        }
    }

    fn total(&mut self, site: SiteId, usage: Usage) {
        *self.profile.by_site.entry(site).or_default() += usage;
    }
}
