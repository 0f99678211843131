//! One thread's encoder: the tracer's hot path. It takes no lock, allocates nothing and makes no system call.
//!
//! Argument sets and handles are numbered through direct-mapped caches. A growing dictionary would compress
//! slightly better, but a tag that never repeats would make it grow with the run.

use std::ops::RangeInclusive;

use crate::events::Events;
use crate::item::{
    Arguments, CommRank, DEFINE, FIRST_KNOWN, HANDLE, MARK, MAX_POLL_SITES, OPERAND, POLLS, PollRun, PollSite,
};
use crate::limits;
use crate::live::{self, BLOCK_BYTES, Slot, SlotHeaderCopy, pair};
use crate::ticks::Ticks;
use crate::varint::{put, zigzag};

const CACHE_BITS: u32 = 12;
/// Room for a run of polls and the longest item after it.
const RESERVE_BYTES: usize = 512;
/// This many polls in a row with short gaps are a spin.
const SPIN_STREAK: u32 = 16;
/// A varint has room for a site and for this many communicators.
const COMMS_OF_POLLS: u32 = 1 << 24;
/// A block with a definition in every this many bytes is compressed.
const BYTES_PER_DEFINITION: usize = 128;
const HASH_FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;

/// How runs of failed polls are cut, in ticks.
#[derive(Clone, Copy)]
pub struct PollTiming {
    /// A shorter gap between two polls is not work.
    pub spin_gap: Ticks,
    /// Polls spread through work are folded over at most this span, which keeps them in their place in time.
    pub longest_run: Ticks,
}

#[derive(Clone, Copy)]
struct Numbered<K> {
    key: K,
    /// Counts only in this generation, so that a new block empties the cache for free.
    generation: u32,
    number: u32,
}

struct Numbering<K> {
    cache: Box<[Numbered<K>; 1 << CACHE_BITS]>,
    generation: u32,
    next: u32,
}

impl<K: Copy + Default + PartialEq> Numbering<K> {
    fn new() -> Self {
        let empty = vec![Numbered { key: K::default(), generation: 0, number: 0 }; 1 << CACHE_BITS];
        Self {
            cache: empty.try_into().unwrap_or_else(|_| unreachable!("the lengths are equal")),
            generation: 1,
            next: 0,
        }
    }

    fn clear(&mut self) {
        (self.generation, self.next) = (self.generation + 1, 0);
    }

    /// The key's number, or `None` when it has just been given the next one.
    #[inline(always)]
    fn find(&mut self, key: K, mixed: u64) -> Option<u64> {
        let entry = &mut self.cache[(mixed.wrapping_mul(HASH_FACTOR) >> (64 - CACHE_BITS)) as usize];
        if entry.key == key && entry.generation == self.generation {
            return Some(entry.number.into());
        }
        crate::rarely();
        *entry = Numbered { key, generation: self.generation, number: self.next };
        self.next += 1;
        None
    }
}

/// The argument sets and handles that the block has defined.
struct Dictionary {
    argument_sets: Numbering<(u64, u64, u64)>,
    handles: Numbering<u64>,
    last_new_handle: u64,
}

impl Dictionary {
    #[inline(always)]
    fn put(&mut self, block: &mut [u8], mut at: usize, arguments: Arguments, shape: u64, handle: Option<u64>) -> usize {
        let Arguments { site, comm, peer, tag, bytes } = arguments;
        let shaped_site = u64::from(site) << 2 | shape | if handle.is_some() { HANDLE } else { 0 };
        let key = (shaped_site << 32 | u64::from(comm), pair(peer.0 as u32, tag as u32), bytes);
        let mixed = key.0.wrapping_mul(HASH_FACTOR).rotate_left(26) ^ key.1 ^ key.2.rotate_left(13);
        at = match self.argument_sets.find(key, mixed) {
            Some(number) => put(block, at, FIRST_KNOWN + number),
            None => {
                let bytes = bytes.min(Arguments::MOST_BYTES);
                put_all(block, at, &[DEFINE, shaped_site, comm.into(), zigzag(peer.0), zigzag(tag), bytes])
            }
        };
        let Some(handle) = handle else { return at };
        match self.handles.find(handle, handle) {
            Some(number) => put(block, at, number + 1),
            None => put_all(block, at, &[0, handle ^ std::mem::replace(&mut self.last_new_handle, handle)]),
        }
    }

    fn len(&self) -> usize {
        (self.argument_sets.next + self.handles.next) as usize
    }

    fn clear(&mut self) {
        self.argument_sets.clear();
        self.handles.clear();
        self.last_new_handle = 0;
    }
}

/// For the rarer items, whose code would otherwise lie in the way of the common ones.
#[inline(never)]
fn put_all(block: &mut [u8], at: usize, values: &[u64]) -> usize {
    values.iter().fold(at, |at, &value| put(block, at, value))
}

/// Every call lasts at least a tick, or it would look to be still in progress.
#[inline(always)]
fn put_times(block: &mut [u8], at: usize, last_end: &mut Ticks, start: Ticks, end: Ticks) -> usize {
    let start = start.max(*last_end);
    let end = end.max(start + Ticks(1));
    let at = put(block, at, (start - std::mem::replace(last_end, end)).0);
    put(block, at, (end - start).0)
}

fn put_polls(block: &mut [u8], at: usize, last_end: &mut Ticks, run: &PollRun) -> usize {
    let at = put(block, at, POLLS);
    let at = put_times(block, at, last_end, run.start, run.end);
    let at = put(block, at, (run.site_count as u64) << 1 | u64::from(run.spinning));
    run.sites().iter().fold(at, |at, site| put_all(block, at, &[site.key, site.count, site.inside.0]))
}

/// Completes a copy of a slot's block with the run of polls that was open, without the help of its stream.
pub fn close_copy<'a>(header: &SlotHeaderCopy, bytes: &'a mut Vec<u8>) -> Block<'a> {
    if let Some(run) = header.polls()
        && let Some(mut last_end) = Events::default().decode(bytes, Ticks::ZERO)
    {
        let length = bytes.len();
        bytes.resize(length + RESERVE_BYTES, 0);
        let length = put_polls(bytes, length, &mut last_end, &run);
        bytes.truncate(length);
    }
    let ticks = Events::of_block(bytes).map_or(Ticks::ZERO..=limits::TICK, |(_, ticks)| ticks);
    Block { sequence: header.sequence(), ticks, bytes, is_worth_compressing: true }
}

/// A finished block.
pub struct Block<'a> {
    pub sequence: u32,
    /// From the end of the thread's previous call to the last event in this block.
    pub ticks: RangeInclusive<Ticks>,
    pub bytes: &'a [u8],
    /// It spends many bytes on definitions. The others are mostly times, on which compression gains little.
    pub is_worth_compressing: bool,
}

pub struct Stream<S> {
    slot: S,
    sequence: u32,
    length: usize,
    last_end: Ticks,
    dictionary: Dictionary,
    timing: PollTiming,
    poll_sites: usize,
    short_gaps: u32,
    block_start: Ticks,
    /// The tick of the block's latest mark, which may lie after `last_end`.
    last_mark: Ticks,
}

impl<S: Slot> Stream<S> {
    /// Starts on an empty slot. No call may start before `now`.
    pub fn new(slot: S, now: Ticks, timing: PollTiming) -> Self {
        let mut stream = Self {
            slot,
            sequence: 0,
            length: 0,
            last_end: now,
            dictionary: Dictionary { argument_sets: Numbering::new(), handles: Numbering::new(), last_new_handle: 0 },
            timing,
            poll_sites: 0,
            short_gaps: 0,
            block_start: now,
            last_mark: now,
        };
        stream.start_block();
        stream
    }

    pub fn slot(&self) -> &S {
        &self.slot
    }

    pub fn blocks_written(&self) -> u32 {
        self.sequence
    }

    /// Notes the call about to be made, for whoever reads the slot before it returns.
    #[inline(always)]
    pub fn enter(&mut self, call: Arguments, start: Ticks) {
        let slot = self.slot.header();
        slot.set(live::SITE_AND_COMM, pair(call.site, call.comm));
        slot.set(live::PEER_AND_TAG, pair(call.peer.0 as u32, call.tag as u32));
        slot.set(live::ENTERED, start.0);
    }

    /// Notes the requests that the call about to be made waits for.
    #[inline(always)]
    pub fn awaiting(&mut self, handles: &[u64]) {
        self.slot.header().set(live::AWAITED_COUNT, handles.len() as u64);
        for (index, &handle) in handles.iter().take(live::MAX_AWAITED).enumerate() {
            self.slot.header().set(live::AWAITED + index, handle);
        }
    }

    /// Notes the receiving half of the send-receive about to be made.
    #[inline(always)]
    pub fn awaiting_message(&mut self, source: CommRank, tag: i32) {
        self.awaiting(&[source.0 as u64, tag as u64]);
    }

    /// Notes how many bytes a receive can take, or `u64::MAX` if that is unknown.
    #[inline(always)]
    pub fn receiving(&mut self, handle: u64, capacity: u64) {
        self.slot.header().set(live::capacity_word(handle), pair(handle as u32, capacity.min(u32::MAX.into()) as u32));
    }

    /// Appends an operand of the next call. Check [`Self::is_full`] after it.
    #[inline(always)]
    pub fn operand(&mut self, operand: Arguments, handle: Option<u64>) {
        self.close_polls();
        self.length = self.dictionary.put(self.slot.block(), self.length, operand, OPERAND, handle);
    }

    /// Appends a finished call. Check [`Self::is_full`] after it.
    ///
    /// A call that others were nested in, through a callback, is recorded from the end of the last of them.
    #[inline(always)]
    pub fn call(&mut self, call: Arguments, handle: Option<u64>, start: Ticks, end: Ticks) {
        self.close_polls();
        let block = self.slot.block();
        let at = self.dictionary.put(block, self.length, call, 0, handle);
        self.length = put_times(block, at, &mut self.last_end, start, end);
        self.commit();
    }

    /// Appends the beginning or end of a region. Check [`Self::is_full`] after it.
    #[inline]
    pub fn mark(&mut self, region: u32, is_end: bool, now: Ticks) {
        self.close_polls();
        let values = [MARK, u64::from(region) << 1 | u64::from(is_end), now.saturating_sub(self.last_end).0];
        self.last_mark = self.last_mark.max(now);
        self.length = put_all(self.slot.block(), self.length, &values);
        self.commit();
    }

    /// Folds a poll that found nothing into the open run. Check [`Self::is_full`] after it.
    #[inline(always)]
    pub fn failed_poll(&mut self, site: u32, comm: u32, start: Ticks, end: Ticks) {
        let key = pair(if comm < COMMS_OF_POLLS { comm } else { Arguments::NO_COMM }, site);
        let slot = self.slot.header();
        let short_gap = start.saturating_sub(Ticks(slot.get(live::POLLS_END))) < self.timing.spin_gap;
        let same_kind = if self.short_gaps >= SPIN_STREAK {
            short_gap
        } else {
            self.short_gaps = if short_gap { self.short_gaps + 1 } else { 0 };
            self.short_gaps < SPIN_STREAK
                && end.saturating_sub(Ticks(slot.get(live::POLLS_START))) < self.timing.longest_run
        };
        let row = (0..self.poll_sites).map(|index| live::POLL_TABLE + 3 * index).find(|&row| slot.get(row) == key);
        let end = end.max(start + Ticks(1));
        match row {
            Some(row) if same_kind => {
                slot.set(row + 2, slot.get(row + 2) + (end - start).0);
                slot.set(row + 1, slot.get(row + 1) + 1);
                slot.set(live::POLLS_END, end.0);
            }
            _ => self.add_poll_site(key, start, end, same_kind, short_gap),
        }
    }

    /// Appends a run of failed polls that is complete already. Check [`Self::is_full`] after it.
    pub fn run_of_polls(&mut self, site: u32, start: Ticks, end: Ticks, count: u64, spinning: bool) {
        self.close_polls();
        let mut run = PollRun { start, end, spinning, site_count: 1, ..PollRun::default() };
        run.sites[0] = PollSite { key: site.into(), count, inside: end.saturating_sub(start) };
        self.length = put_polls(self.slot.block(), self.length, &mut self.last_end, &run);
        self.commit();
    }

    #[cold]
    fn add_poll_site(&mut self, key: u64, start: Ticks, end: Ticks, same_kind: bool, short_gap: bool) {
        let streak = if short_gap && self.poll_sites > 0 { self.short_gaps } else { 0 };
        if !same_kind || self.poll_sites == MAX_POLL_SITES {
            self.close_polls();
        }
        self.short_gaps = streak;
        if self.poll_sites == 0 {
            self.slot.header().set(live::POLL_SITES, 0);
            self.slot.header().set(live::POLLS_START, start.0);
            self.slot.header().set(live::POLLS_SPINNING, (streak >= SPIN_STREAK).into());
            self.slot.header().set(live::POLLS_AT, self.slot.header().get(live::POSITION));
        }
        let row = live::POLL_TABLE + 3 * self.poll_sites;
        self.slot.header().set(row, key);
        self.slot.header().set(row + 1, 1);
        self.slot.header().set(row + 2, (end - start).0);
        self.poll_sites += 1;
        self.slot.header().set(live::POLL_SITES, self.poll_sites as u64);
        self.slot.header().set(live::POLLS_END, end.0);
    }

    #[inline(always)]
    fn close_polls(&mut self) {
        if self.poll_sites > 0 {
            self.append_open_polls();
        }
    }

    #[cold]
    fn append_open_polls(&mut self) {
        let run = live::open_polls(|word| self.slot.header().get(word));
        let at = put_polls(self.slot.block(), self.length, &mut self.last_end, &run);
        (self.length, self.poll_sites, self.short_gaps) = (at, 0, 0);
        self.commit();
    }

    #[inline(always)]
    fn commit(&mut self) {
        self.slot.header().set(live::POSITION, pair(self.sequence, self.length as u32));
    }

    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.length > BLOCK_BYTES - RESERVE_BYTES
    }

    /// Hands the block to `store`, then starts the next.
    pub fn flush(&mut self, store: impl FnOnce(Block)) {
        self.close_polls();
        let is_worth_compressing = self.dictionary.len() * BYTES_PER_DEFINITION > self.length;
        let ticks = self.block_start..=self.last_end.max(self.last_mark);
        store(Block { sequence: self.sequence, ticks, bytes: &self.slot.block()[..self.length], is_worth_compressing });
        self.sequence += 1;
        self.length = 0;
        self.commit();
        self.start_block();
    }

    fn start_block(&mut self) {
        self.dictionary.clear();
        (self.block_start, self.last_mark) = (self.last_end, self.last_end);
        self.slot.block()[..8].copy_from_slice(&self.last_end.0.to_le_bytes());
        self.length = 8;
        self.commit();
    }
}
