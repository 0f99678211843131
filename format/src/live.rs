//! A thread's slot in the live file: the block being filled, the call in progress and the open run of polls.
//!
//! Where the slot is a shared mapping, whatever was stored outlives a killed process. Each change becomes
//! valid through one last store, and nothing ever needs clearing:
//! items count up to `POSITION`, the polls count while `POLLS_AT` equals it, and the call is in progress
//! while `ENTERED` is not before the end of the last recorded call.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::events::Events;
use crate::item::{Arguments, CommRank, MAX_POLL_SITES, PollRun, PollSite};
use crate::ticks::Ticks;

pub const SLOT_BYTES: usize = 128 << 10;
pub const HEADER_WORDS: usize = 512;
pub const HEADER_BYTES: usize = 8 * HEADER_WORDS;
pub const BLOCK_BYTES: usize = SLOT_BYTES - HEADER_BYTES;
/// Where in the first slot [`Life::unix_ms`] lies.
pub const LAST_SEEN_AT: u64 = 8 * (LIFE as u64 + 2);

/// The block's sequence number in the high half, its length in the low.
pub(crate) const POSITION: usize = 0;
pub(crate) const ENTERED: usize = 1;
pub(crate) const SITE_AND_COMM: usize = 2;
pub(crate) const PEER_AND_TAG: usize = 3;
pub(crate) const POLLS_AT: usize = 4;
pub(crate) const POLLS_START: usize = 5;
pub(crate) const POLLS_END: usize = 6;
pub(crate) const POLLS_SPINNING: usize = 7;
pub(crate) const POLL_SITES: usize = 8;
/// Three words a site: communicator and site, count, ticks inside.
pub(crate) const POLL_TABLE: usize = 9;
const STOPPED: usize = POLL_TABLE + 3 * MAX_POLL_SITES;
/// Four words, in the first slot only: a [`Life`].
const LIFE: usize = STOPPED + 1;
pub(crate) const AWAITED_COUNT: usize = LIFE + 4;
pub(crate) const AWAITED: usize = AWAITED_COUNT + 1;
pub(crate) const MAX_AWAITED: usize = CAPACITIES - AWAITED;
/// A direct-mapped table of receives: the low half of a handle, and the bytes that fit. It shows that a call which
/// never returned was truncating its message.
const CAPACITIES: usize = HEADER_WORDS - (1 << CAPACITY_BITS);
const CAPACITY_BITS: u32 = 6;
/// In place of a request's handle.
pub const BLOCKING_RECEIVE: u64 = u32::MAX as u64;

#[inline(always)]
pub(crate) fn capacity_word(handle: u64) -> usize {
    CAPACITIES + ((handle as u32).wrapping_mul(0x9e37_79b9) >> (32 - CAPACITY_BITS)) as usize
}

/// The latest sign that a rank was alive.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Life {
    pub tick: Ticks,
    pub unix_ms: u64,
    /// How many threads could be in MPI at once.
    pub callers: u64,
    /// The process has called `exit`.
    pub is_exiting: bool,
}

pub fn unix_ms_now() -> u64 {
    std::time::SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_millis() as u64)
}

/// A slot's words. Only its stream writes the block that follows them, but any thread may read both.
#[repr(C)]
pub struct SlotHeader([AtomicU64; HEADER_WORDS]);

/// The memory of a stream. All zeros is an empty slot.
pub trait Slot {
    fn header(&self) -> &SlotHeader;
    fn block(&mut self) -> &mut [u8; BLOCK_BYTES];
}

pub struct HeapSlot(Box<(SlotHeader, [u8; BLOCK_BYTES])>);

impl Default for HeapSlot {
    fn default() -> Self {
        Self(Box::new((SlotHeader([const { AtomicU64::new(0) }; HEADER_WORDS]), [0; BLOCK_BYTES])))
    }
}

impl Slot for HeapSlot {
    fn header(&self) -> &SlotHeader {
        &self.0.0
    }

    fn block(&mut self) -> &mut [u8; BLOCK_BYTES] {
        &mut self.0.1
    }
}

impl HeapSlot {
    /// What the live file would hold.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.header().copy().to_bytes().into_iter().chain(self.0.1).collect()
    }
}

impl SlotHeader {
    #[inline(always)]
    pub(crate) fn get(&self, word: usize) -> u64 {
        self.0[word].load(Ordering::Relaxed)
    }

    /// Stores are released so that they reach the file in program order.
    #[inline(always)]
    pub(crate) fn set(&self, word: usize, value: u64) {
        self.0[word].store(value, Ordering::Release);
    }

    /// Says that the rank goes on unrecorded. The slot is the one place that a full disk leaves writable.
    pub fn mark_stopped(&self) {
        self.set(STOPPED, 1);
    }

    pub fn note_life(&self, life: Life) {
        for (word, value) in (LIFE..).zip([life.is_exiting.into(), life.callers, life.unix_ms, life.tick.0]) {
            self.set(word, value);
        }
    }

    pub fn sequence(&self) -> u32 {
        halves(self.0[POSITION].load(Ordering::Acquire)).0
    }

    /// For another thread than the stream's. `POSITION` is read last, so that a call or a run of polls that ends
    /// meanwhile is in the block, and is not taken to be open as well.
    pub fn copy(&self) -> SlotHeaderCopy {
        let mut words = Box::new([0; HEADER_WORDS]);
        for word in (1..HEADER_WORDS).chain([POSITION]) {
            words[word] = self.0[word].load(Ordering::Acquire);
        }
        SlotHeaderCopy(words)
    }
}

#[derive(PartialEq)]
pub struct SlotHeaderCopy(Box<[u64; HEADER_WORDS]>);

impl SlotHeaderCopy {
    pub fn sequence(&self) -> u32 {
        halves(self.0[POSITION]).0
    }

    /// How many bytes of the block are valid.
    pub fn length(&self) -> usize {
        (halves(self.0[POSITION]).1 as usize).min(BLOCK_BYTES)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    pub(crate) fn polls(&self) -> Option<PollRun> {
        polls_if_open(|word| self.0[word])
    }
}

#[inline(always)]
pub(crate) fn pair(high: u32, low: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

fn halves(word: u64) -> (u32, u32) {
    ((word >> 32) as u32, word as u32)
}

pub(crate) fn open_polls(word: impl Fn(usize) -> u64) -> PollRun {
    let mut run = PollRun {
        start: Ticks(word(POLLS_START)),
        end: Ticks(word(POLLS_END)),
        spinning: word(POLLS_SPINNING) != 0,
        site_count: (word(POLL_SITES) as usize).min(MAX_POLL_SITES),
        ..PollRun::default()
    };
    for (index, site) in run.sites.iter_mut().enumerate().take(run.site_count) {
        let at = POLL_TABLE + 3 * index;
        *site = PollSite { key: word(at), count: word(at + 1), inside: Ticks(word(at + 2)) };
    }
    run
}

fn polls_if_open(word: impl Fn(usize) -> u64) -> Option<PollRun> {
    (word(POLLS_AT) == word(POSITION) && word(POLL_SITES) > 0).then(|| open_polls(word))
}

/// What the first words of a rank's first slot say.
#[derive(Clone, Copy)]
pub struct Progress {
    /// They change with each call of the first thread.
    pub calls: [u64; 2],
    pub last_seen_unix_ms: u64,
}

impl Progress {
    pub(crate) fn of(words: [u64; AWAITED]) -> Self {
        Self { calls: [words[POSITION], words[ENTERED]], last_seen_unix_ms: words[LIFE + 2] }
    }
}

/// A slot as read back from the file.
pub(crate) struct SlotCopy<'a>(pub &'a [u8; SLOT_BYTES]);

impl<'a> SlotCopy<'a> {
    fn word(&self, word: usize) -> u64 {
        u64::from_le_bytes(self.0.as_chunks().0[word])
    }

    pub fn is_stopped(&self) -> bool {
        self.word(STOPPED) != 0
    }

    pub fn life(&self) -> Option<Life> {
        let [is_exiting, callers, unix_ms, tick] = [0, 1, 2, 3].map(|offset| self.word(LIFE + offset));
        (1..crate::limits::TICK.0).contains(&tick).then_some(Life {
            tick: Ticks(tick),
            unix_ms,
            callers,
            is_exiting: is_exiting != 0,
        })
    }

    pub fn sequence(&self) -> u32 {
        halves(self.word(POSITION)).0
    }

    pub fn block(&self) -> Option<&'a [u8]> {
        self.0[HEADER_BYTES..].get(..halves(self.word(POSITION)).1 as usize)
    }

    pub fn polls(&self) -> Option<PollRun> {
        polls_if_open(|word| self.word(word))
    }

    /// The tick at which the latest call was entered, and its arguments.
    pub fn latest_call(&self) -> (Ticks, Arguments) {
        let (site, comm) = halves(self.word(SITE_AND_COMM));
        let (peer, tag) = halves(self.word(PEER_AND_TAG));
        (Ticks(self.word(ENTERED)), Arguments { site, comm, peer: CommRank(peer as i32), tag: tag as i32, bytes: 0 })
    }

    pub fn is_in_call(&self) -> bool {
        let last_end = self.block().and_then(|block| Events::default().decode(block, Ticks::ZERO));
        last_end.max(self.polls().map(|run| run.end)).is_some_and(|end| self.latest_call().0 >= end)
    }

    pub fn capacity(&self, handle: u64) -> Option<u64> {
        let (known, bytes) = halves(self.word(capacity_word(handle)));
        (known == handle as u32 && known != 0 && bytes != u32::MAX).then_some(bytes.into())
    }

    /// The requests given to the latest call that took any, and whether that is all of them.
    pub fn awaited(&self) -> (Vec<u64>, bool) {
        let count = self.word(AWAITED_COUNT) as usize;
        ((0..count.min(MAX_AWAITED)).map(|index| self.word(AWAITED + index)).collect(), count <= MAX_AWAITED)
    }
}
