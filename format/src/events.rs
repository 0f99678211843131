//! Decoded event blocks, as columns.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::item::{DEFINE, FIRST_SIGNATURE, HANDLE, MARK, PART, POLLS, PollRun, PollSite, Signature};
use crate::limits;
use crate::varint::{self, take, unzigzag};

/// One row per call, or per site of a run of failed polls. A thread's rows are in order and never overlap.
#[derive(Default)]
pub struct Events {
    pub start: Vec<u64>,
    pub end: Vec<u64>,
    /// Indexes `signatures`.
    pub signature: Vec<u32>,
    pub signatures: Vec<Signature>,
    /// In the order of their calls.
    pub parts: Vec<Part>,
    /// In the order of their rows.
    pub polls: Vec<Polls>,
    /// One thread after another, each in order.
    pub marks: Vec<Mark>,
    handles: HashMap<u64, u32>,
    poll_signatures: HashMap<u64, u32>,
}

/// A part of a call. A call that has a handle itself is its own last part.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub call: u32,
    pub signature: u32,
    /// Equal for equal handles, and below [`Events::handle_count`]; or [`Part::NO_HANDLE`].
    pub handle: u32,
}

impl Part {
    pub const NO_HANDLE: u32 = u32::MAX;
}

/// Marks a row as failed polls. A spin's row covers all its time. Polls spread through work began at `from`,
/// and their row holds only the time inside MPI, gathered at the end.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Polls {
    pub call: u32,
    pub spinning: bool,
    pub count: u64,
    pub from: u64,
}

/// The beginning or end of a region.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mark {
    pub tick: u64,
    pub region: u32,
    pub is_end: bool,
    /// Which of the rank's threads of calls.
    pub lane: u32,
}

impl Events {
    /// The events of one block, and the ticks that it covers. `None` if it is malformed.
    pub(crate) fn of_block(block: &[u8]) -> Option<(Self, RangeInclusive<u64>)> {
        let mut events = Self::default();
        let last_end = events.decode(block, 0)?;
        let last_tick = events.marks.iter().map(|mark| mark.tick).fold(last_end, u64::max);
        events.drop_orphan_parts();
        Some((events, u64::from_le_bytes(*block.first_chunk()?)..=last_tick))
    }

    pub fn len(&self) -> usize {
        self.start.len()
    }

    pub fn is_empty(&self) -> bool {
        self.start.is_empty()
    }

    /// Makes room for what so many bytes of blocks can hold, which spares the columns being copied as they grow.
    pub(crate) fn expect(&mut self, bytes: usize) {
        const LEAST_BYTES_PER_CALL: usize = 3;
        let rows = bytes / LEAST_BYTES_PER_CALL;
        self.start.reserve(rows);
        self.end.reserve(rows);
        self.signature.reserve(rows);
        self.parts.reserve(rows);
    }

    pub(crate) fn trim(&mut self) {
        self.start.shrink_to_fit();
        self.end.shrink_to_fit();
        self.signature.shrink_to_fit();
    }

    pub fn handle_count(&self) -> usize {
        self.handles.len()
    }

    pub(crate) fn number_handle(&mut self, handle: u64) -> u32 {
        let next = self.handles.len() as u32;
        *self.handles.entry(handle & varint::MAX).or_insert(next)
    }

    pub(crate) fn add_signature(&mut self, signature: Signature) -> u32 {
        self.signatures.push(signature);
        self.signatures.len() as u32 - 1
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, signature: u32, start: u64, end: u64) {
        self.start.push(start);
        self.end.push(end);
        self.signature.push(signature);
    }

    /// Forgets the parts of a call that was never written.
    pub(crate) fn drop_orphan_parts(&mut self) {
        let kept = self.parts.partition_point(|part| (part.call as usize) < self.start.len());
        self.parts.truncate(kept);
    }

    /// Appends a block that starts no earlier than `not_before`, and returns the tick at which it ends.
    /// `None` means that it is malformed from some item on.
    pub fn decode(&mut self, block: &[u8], not_before: u64) -> Option<u64> {
        let (base, mut bytes) = block.split_first_chunk()?;
        let bytes = &mut bytes;
        let mut now = u64::from_le_bytes(*base);
        let rows = self.len().max(self.parts.len()).max(self.signatures.len());
        if now < not_before || now > limits::TICK || rows > limits::ROWS {
            return None;
        }
        let mut shapes: Vec<(u32, u64)> = Vec::new();
        let mut handles: Vec<u32> = Vec::new();
        let mut last_new_handle = 0;
        while !bytes.is_empty() {
            let (signature, shape) = match take(bytes)? {
                POLLS => {
                    now = self.decode_polls(bytes, now)?;
                    continue;
                }
                MARK => {
                    let (region, tick) = (take(bytes)?, (now + take(bytes)?).min(limits::TICK));
                    self.marks.push(Mark { tick, region: (region >> 1) as u32, is_end: region & 1 != 0, lane: 0 });
                    continue;
                }
                DEFINE => {
                    let shaped_site = take(bytes)?;
                    let signature = self.add_signature(Signature {
                        site: (shaped_site >> 2) as u32,
                        scope: take(bytes)? as u32,
                        peer: unzigzag(take(bytes)?),
                        tag: unzigzag(take(bytes)?),
                        bytes: take(bytes)?,
                    });
                    shapes.push((signature, shaped_site & (HANDLE | PART)));
                    (signature, shaped_site)
                }
                known => *shapes.get((known - FIRST_SIGNATURE) as usize)?,
            };
            let mut handle = Part::NO_HANDLE;
            if shape & HANDLE != 0 {
                handle = match take(bytes)? {
                    0 => {
                        last_new_handle ^= take(bytes)?;
                        handles.push(self.number_handle(last_new_handle));
                        handles[handles.len() - 1]
                    }
                    known => *handles.get(known as usize - 1)?,
                };
            }
            if shape & (HANDLE | PART) != 0 {
                self.parts.push(Part { call: self.len() as u32, signature, handle });
            }
            if shape & PART == 0 {
                let (start, end) = take_times(bytes, now)?;
                self.push(signature, start, end);
                now = end;
            }
        }
        Some(now)
    }

    fn decode_polls(&mut self, bytes: &mut &[u8], now: u64) -> Option<u64> {
        let (start, end) = take_times(bytes, now)?;
        let head = take(bytes)?;
        let site_count = (head >> 1) as usize;
        let mut run = PollRun { start, end, spinning: head & 1 != 0, site_count, ..PollRun::default() };
        for site in run.sites.get_mut(..site_count)? {
            *site = PollSite { key: take(bytes)?, count: take(bytes)?, inside: take(bytes)? };
        }
        self.push_polls(&run);
        Some(end)
    }

    /// Lays the run's sites out one after another, in proportion to their time inside MPI.
    pub(crate) fn push_polls(&mut self, run: &PollRun) {
        let weight = |site: &PollSite| site.inside.clamp(1, varint::MAX);
        let inside: u64 = run.sites().iter().map(weight).sum();
        let span = if run.spinning { run.end - run.start } else { inside.min(run.end - run.start) };
        let (mut start, mut weight_left) = (run.end - span, inside);
        for site in run.sites() {
            weight_left -= weight(site);
            let end = run.end - (u128::from(span) * u128::from(weight_left) / u128::from(inside)) as u64;
            let signature = match self.poll_signatures.get(&site.key) {
                Some(&signature) => signature,
                None => {
                    self.add_signature(Signature { scope: (site.key >> 32) as u32, ..Signature::at(site.key as u32) })
                }
            };
            self.poll_signatures.insert(site.key, signature);
            let count = site.count.min(varint::MAX);
            self.polls.push(Polls { call: self.len() as u32, spinning: run.spinning, count, from: run.start });
            self.push(signature, start, end);
            start = end;
        }
    }
}

#[inline(always)]
fn take_times(bytes: &mut &[u8], now: u64) -> Option<(u64, u64)> {
    let start = now + take(bytes)?;
    let end = start + take(bytes)?;
    (end <= limits::TICK).then_some((start, end))
}
