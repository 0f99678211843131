//! Decoded event blocks, as columns.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use crate::item::{Arguments, CommRank, DEFINE, FIRST_KNOWN, HANDLE, MARK, OPERAND, POLLS, PollRun, PollSite};
use crate::limits;
use crate::ticks::Ticks;
use crate::varint::{self, take, unzigzag};

/// One row per call, or per site of a run of failed polls. A thread's rows are in order and never overlap.
#[derive(Default)]
pub struct Events {
    pub start: Vec<Ticks>,
    pub end: Vec<Ticks>,
    /// Indexes `argument_sets`.
    pub arguments: Vec<u32>,
    pub argument_sets: Vec<Arguments>,
    /// In the order of their calls.
    pub operands: Vec<Operand>,
    /// In the order of their rows.
    pub polls: Vec<Polls>,
    /// One thread after another, each in order.
    pub marks: Vec<Mark>,
    handles: HashMap<u64, u32>,
    poll_arguments: HashMap<u64, u32>,
}

/// A request that a call starts or completes, or something that it receives. A call that makes a handle is its own
/// last operand.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operand {
    pub call: u32,
    pub arguments: u32,
    /// Equal for equal handles, and below [`Events::handle_count`]; or [`Operand::NO_HANDLE`].
    pub handle: u32,
}

impl Operand {
    pub const NO_HANDLE: u32 = u32::MAX;
}

/// Marks a row as failed polls. A spin's row covers all its time. Polls spread through work began at `from`,
/// and their row holds only the time inside MPI, gathered at the end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Polls {
    pub call: u32,
    pub spinning: bool,
    pub count: u64,
    pub from: Ticks,
}

/// The beginning or end of a region.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mark {
    pub tick: Ticks,
    pub region: u32,
    pub is_end: bool,
    /// Indexes [`crate::RankTrace::thread_ends`].
    pub thread_index: u32,
}

impl Events {
    /// The events of one block, and the ticks that it covers. `None` if it is malformed.
    pub(crate) fn of_block(block: &[u8]) -> Option<(Self, RangeInclusive<Ticks>)> {
        let mut events = Self::default();
        let last_end = events.decode(block, Ticks::ZERO)?;
        let last_tick = events.marks.iter().map(|mark| mark.tick).fold(last_end, Ticks::max);
        events.drop_orphan_operands();
        Some((events, Ticks(u64::from_le_bytes(*block.first_chunk()?))..=last_tick))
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
        self.arguments.reserve(rows);
        self.operands.reserve(rows);
    }

    pub(crate) fn trim(&mut self) {
        self.start.shrink_to_fit();
        self.end.shrink_to_fit();
        self.arguments.shrink_to_fit();
    }

    pub fn handle_count(&self) -> usize {
        self.handles.len()
    }

    pub(crate) fn number_handle(&mut self, handle: u64) -> u32 {
        let next = self.handles.len() as u32;
        *self.handles.entry(handle & varint::MAX).or_insert(next)
    }

    pub(crate) fn add_arguments(&mut self, arguments: Arguments) -> u32 {
        self.argument_sets.push(arguments);
        self.argument_sets.len() as u32 - 1
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, arguments: u32, start: Ticks, end: Ticks) {
        self.start.push(start);
        self.end.push(end);
        self.arguments.push(arguments);
    }

    /// Forgets the operands of a call that was never written.
    pub(crate) fn drop_orphan_operands(&mut self) {
        let kept = self.operands.partition_point(|operand| (operand.call as usize) < self.start.len());
        self.operands.truncate(kept);
    }

    /// Appends a block that starts no earlier than `not_before`, and returns the tick at which it ends.
    /// `None` means that it is malformed from some item on.
    pub fn decode(&mut self, block: &[u8], not_before: Ticks) -> Option<Ticks> {
        let (base, mut bytes) = block.split_first_chunk()?;
        let bytes = &mut bytes;
        let mut now = Ticks(u64::from_le_bytes(*base));
        let rows = self.len().max(self.operands.len()).max(self.argument_sets.len());
        if now < not_before || now > limits::TICK || rows > limits::ROWS {
            return None;
        }
        let mut shapes: Vec<(u32, u64)> = Vec::new();
        let mut handles: Vec<u32> = Vec::new();
        let mut last_new_handle = 0;
        while !bytes.is_empty() {
            let (arguments, shape) = match take(bytes)? {
                POLLS => {
                    now = self.decode_polls(bytes, now)?;
                    continue;
                }
                MARK => {
                    let (region, tick) = (take(bytes)?, (now + Ticks(take(bytes)?)).min(limits::TICK));
                    self.marks.push(Mark {
                        tick,
                        region: (region >> 1) as u32,
                        is_end: region & 1 != 0,
                        thread_index: 0,
                    });
                    continue;
                }
                DEFINE => {
                    let shaped_site = take(bytes)?;
                    let arguments = self.add_arguments(Arguments {
                        site: (shaped_site >> 2) as u32,
                        comm: take(bytes)? as u32,
                        peer: CommRank(unzigzag(take(bytes)?)),
                        tag: unzigzag(take(bytes)?),
                        bytes: take(bytes)?,
                    });
                    shapes.push((arguments, shaped_site & (HANDLE | OPERAND)));
                    (arguments, shaped_site)
                }
                known => *shapes.get((known - FIRST_KNOWN) as usize)?,
            };
            let mut handle = Operand::NO_HANDLE;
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
            if shape & (HANDLE | OPERAND) != 0 {
                self.operands.push(Operand { call: self.len() as u32, arguments, handle });
            }
            if shape & OPERAND == 0 {
                let (start, end) = take_times(bytes, now)?;
                self.push(arguments, start, end);
                now = end;
            }
        }
        Some(now)
    }

    fn decode_polls(&mut self, bytes: &mut &[u8], now: Ticks) -> Option<Ticks> {
        let (start, end) = take_times(bytes, now)?;
        let head = take(bytes)?;
        let site_count = (head >> 1) as usize;
        let mut run = PollRun { start, end, spinning: head & 1 != 0, site_count, ..PollRun::default() };
        for site in run.sites.get_mut(..site_count)? {
            *site = PollSite { key: take(bytes)?, count: take(bytes)?, inside: Ticks(take(bytes)?) };
        }
        self.push_polls(&run);
        Some(end)
    }

    /// Lays the run's sites out one after another, in proportion to their time inside MPI.
    pub(crate) fn push_polls(&mut self, run: &PollRun) {
        let weight = |site: &PollSite| site.inside.0.clamp(1, varint::MAX);
        let inside: u64 = run.sites().iter().map(weight).sum();
        let span = if run.spinning { run.end - run.start } else { Ticks(inside).min(run.end - run.start) };
        let (mut start, mut weight_left) = (run.end - span, inside);
        for site in run.sites() {
            weight_left -= weight(site);
            let end = run.end - Ticks((u128::from(span.0) * u128::from(weight_left) / u128::from(inside)) as u64);
            let arguments = match self.poll_arguments.get(&site.key) {
                Some(&arguments) => arguments,
                None => {
                    self.add_arguments(Arguments { comm: (site.key >> 32) as u32, ..Arguments::at(site.key as u32) })
                }
            };
            self.poll_arguments.insert(site.key, arguments);
            let count = site.count.min(varint::MAX);
            self.polls.push(Polls { call: self.len() as u32, spinning: run.spinning, count, from: run.start });
            self.push(arguments, start, end);
            start = end;
        }
    }
}

#[inline(always)]
fn take_times(bytes: &mut &[u8], now: Ticks) -> Option<(Ticks, Ticks)> {
    let start = now + Ticks(take(bytes)?);
    let end = start + Ticks(take(bytes)?);
    (end <= limits::TICK).then_some((start, end))
}
