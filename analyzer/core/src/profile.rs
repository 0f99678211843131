//! Where the time and the bytes went: by site, rank and pair of ranks.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use rankscope_format::{Class, Signature};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::matching::Kind;
use crate::rank::Rank;
use crate::run::{Ns, Run};
use crate::waits::Pattern;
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

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.calls = self.calls.saturating_add(other.calls);
        self.time = self.time.saturating_add(other.time);
        self.wait = self.wait.saturating_add(other.wait);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// The point-to-point messages from one rank, or host, to another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub sender: u32,
    pub receiver: u32,
    pub messages: u64,
    pub bytes: u64,
    /// From each send's entry to its receive's completion.
    pub time: Ns,
    /// The receiver's waits for this sender, and the sender's for this receiver.
    pub wait: Ns,
}

impl Link {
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
    /// In the tracer's pauses, within the window.
    pub tracer: Ns,
    pub by_site: FxHashMap<u32, Usage>,
    /// The computation that leads up to each site's calls.
    pub before_site: FxHashMap<u32, Ns>,
    pub by_pattern: BTreeMap<Pattern, Ns>,
    pub wrong_order: Ns,
    links: FxHashMap<(u32, u32), Link>,
    has_oversized_call: bool,
}

pub struct Profile {
    pub ranks: Vec<RankProfile>,
    pub by_site: Vec<Usage>,
    pub before_site: Vec<Ns>,
    /// Only pairs that exchanged messages, in order of sender and receiver.
    pub links: Vec<Link>,
}

impl Profile {
    pub fn of(run: &Run, window: &Window) -> Self {
        let mut ranks: Vec<RankProfile> = run.ranks.map(|_, rank| RankProfile::of(run, rank, window));
        let mut by_site = vec![Usage::default(); run.sites.len()];
        let (mut before_site, mut links) = (vec![0; run.sites.len()], Vec::new());
        for rank in &mut ranks {
            rank.before_site.iter().for_each(|(&site, &time)| {
                before_site[site as usize] = time.saturating_add(before_site[site as usize])
            });
            rank.by_site.iter().for_each(|(&site, &usage)| by_site[site as usize] += usage);
            links.extend(std::mem::take(&mut rank.links).into_iter().map(|((sender, receiver), link)| Link {
                sender,
                receiver,
                ..link
            }));
        }
        Self { ranks, by_site, before_site, links: merge_links(links) }
    }

    /// Whether a size was too large for the trace, or a sum for its type. Sums stop at their limit.
    pub fn is_saturated(&self) -> bool {
        let mut all = Usage::default();
        self.by_site.iter().for_each(|&usage| all += usage);
        let linked = self.links.iter().fold(0, |sum: u64, link| sum.saturating_add(link.time));
        self.ranks.iter().any(|rank| rank.has_oversized_call)
            || [all.calls, all.time, all.bytes, linked].contains(&u64::MAX)
    }

    /// The same traffic between hosts.
    pub fn host_links(&self, run: &Run) -> Vec<Link> {
        let host = |rank: u32| run.ranks.outline(rank).host;
        merge_links(
            self.links
                .iter()
                .map(|link| Link { sender: host(link.sender), receiver: host(link.receiver), ..*link })
                .collect(),
        )
    }
}

fn merge_links(mut links: Vec<Link>) -> Vec<Link> {
    links.par_sort_unstable_by_key(|link| (link.sender, link.receiver));
    links.dedup_by(|next, kept| {
        let is_same = (next.sender, next.receiver) == (kept.sender, kept.receiver);
        if is_same {
            kept.absorb(next);
        }
        is_same
    });
    links.retain(|link| link.messages > 0);
    links
}

impl RankProfile {
    fn of(run: &Run, number: u32, window: &Window) -> Self {
        let rank = &run.ranks[number as usize];
        let mut profile = Self::default();
        // By signature, which spares the loops any hashing.
        let mut usages = vec![Usage::default(); rank.signatures.len()];
        let mut computed = vec![0; rank.signatures.len()];
        let active = window.during(rank.active.clone());
        for rows in (0..rank.threads.len()).map(|thread| crate::computation::rows_in(rank, thread, window)) {
            rank.for_each_gap(rows.clone(), |row, gap| {
                computed[rank.signature[row as usize] as usize] += active.overlap(gap)
            });
            let rows = rows.start as usize..rows.end as usize;
            let times = rank.start[rows.clone()].iter().zip(&rank.end[rows.clone()]);
            for (&signature, (&start, &end)) in rank.signature[rows].iter().zip(times) {
                let usage = &mut usages[signature as usize];
                usage.calls += u64::from(window.counts(start));
                usage.time += window.counted(start..end);
                if rank.signatures[signature as usize].site == Signature::TRACER_SITE {
                    profile.tracer += window.overlap(start..end);
                }
            }
        }
        for polls in rank.polls.iter().filter(|polls| window.counts(rank.times(polls.call).start)) {
            let calls = &mut usages[rank.signature[polls.call as usize] as usize].calls;
            *calls = calls.saturating_add(polls.count).saturating_sub(1);
        }
        for kind in [Kind::Send, Kind::Collective, Kind::Transfer] {
            for operation in rank
                .operations
                .of(kind)
                .iter()
                .filter(|operation| !operation.is_void() && window.counts(rank.times(operation.started).start))
            {
                let (call, own) = (rank.signature[operation.started as usize] as usize, rank.signature_for(operation));
                usages[call].bytes = usages[call].bytes.saturating_add(own.bytes);
            }
        }
        profile.add_waits(rank, number, window, &mut usages);
        for ((signature, usage), computed) in rank.signatures.iter().zip(usages).zip(computed) {
            if usage != Usage::default() {
                *profile.by_site.entry(signature.site).or_default() += usage;
            }
            if computed > 0 {
                *profile.before_site.entry(signature.site).or_default() += computed;
            }
        }
        for &(site, total) in rank.totals.iter().filter(|_| window.is_whole) {
            *profile.by_site.entry(site).or_default() +=
                Usage { calls: total.calls, time: total.ticks, wait: 0, bytes: total.bytes };
        }
        profile
            .by_site
            .iter()
            .filter(|(site, _)| run.class(**site) != Class::Tracer)
            .for_each(|(_, &usage)| profile.usage += usage);
        let mut useful = 0;
        rank.for_each_time_outside_mpi(|outside| useful += window.overlap(outside));
        profile.useful = useful;
        profile.has_oversized_call = rank.signatures.iter().any(|signature| signature.bytes == Signature::MOST_BYTES);
        profile.add_messages(run, number, window);
        profile
    }

    fn add_waits(&mut self, rank: &Rank, number: u32, window: &Window, usages: &mut [Usage]) {
        let mut by_pattern = [0; Pattern::ALL.len()];
        for wait in &rank.waits {
            let length = window.overlap(wait.times());
            usages[rank.signature[wait.row as usize] as usize].wait += length;
            by_pattern[wait.pattern as usize] += length;
            self.wrong_order += if wait.wrong_order { length } else { 0 };
            match wait.pattern {
                Pattern::LateSender => self.links.entry((wait.culprit.rank, number)).or_default().wait += length,
                Pattern::LateReceiver => self.links.entry((number, wait.culprit.rank)).or_default().wait += length,
                _ => {}
            }
        }
        self.by_pattern = Pattern::ALL.iter().copied().zip(by_pattern).filter(|&(_, time)| time > 0).collect();
    }

    fn add_messages(&mut self, run: &Run, number: u32, window: &Window) {
        let rank = &run.ranks[number as usize];
        for message in run.messages_to(number) {
            let sent = run.start(message.sent());
            if window.counts(sent) {
                let time = message.receive.completed().map_or(0, |row| rank.times(row).end.saturating_sub(sent));
                let link = Link { messages: 1, bytes: message.signature.bytes, time, ..Link::default() };
                self.links.entry((message.sender, number)).or_default().absorb(&link);
            }
        }
    }
}
