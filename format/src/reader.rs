//! Reads one rank's files, keeping everything that is sound and saying what is not.

use std::collections::{BTreeMap, HashMap};

use crate::events::{Events, Operand};
use crate::frame::{self, BadStart, Frame, StoredBlock};
use crate::item::{Arguments, CommRank};
use crate::limits;
use crate::live::{BLOCKING_RECEIVE, Life, SLOT_BYTES, SlotCopy};
use crate::record::check::CheckRecord;
use crate::record::{
    Anchor, Communicator, Crash, Header, InterpretedFunction, Module, Notice, PingPong, Record, Region, Resources,
    SamplingState, Site, Totals,
};
use crate::threads::{Collector, SampledThreads};
use crate::ticks::Ticks;

/// The bytes of a rank's files; `live` and `totals` are empty where there is none.
#[derive(Clone, Default, PartialEq)]
pub struct RankFiles {
    pub trace: Vec<u8>,
    /// The live file's slots.
    pub live: Vec<u8>,
    pub totals: Vec<u8>,
    /// The rank's latest calls may have been in its memory only.
    pub is_behind: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("is empty: the rank ended, or its disk filled up, before anything was written. Record the job again")]
    Empty,
    #[error("is not a Rankscope trace file. Give the folder that `trace-analyze run` wrote")]
    Foreign,
    #[error("has format version {0}, and this trace-analyze reads up to version {max}. Upgrade trace-analyze", max = frame::VERSION)]
    Newer(u32),
    #[error("is truncated or damaged within its header. Copy the trace again, or record the job again")]
    NoHeader,
    #[error("claims rank {0} of {1}, and the limit is {max} ranks. Record the job again", max = limits::RANKS)]
    Ranks(u32, u32),
}

/// A stretch of a thread in which calls were lost.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    pub from: Ticks,
    /// `None` if nothing follows.
    pub until: Option<Ticks>,
}

/// Where a thread was when its slot was last written.
#[derive(Clone, Debug)]
pub struct LastCall {
    pub row: u32,
    /// False if the thread had just left the call: a failed poll.
    pub in_progress: bool,
    /// Indexes the argument sets.
    pub arguments: u32,
    /// The requests of the latest call that took any, numbered like [`crate::events::Operand::handle`].
    pub awaited: Vec<u32>,
    pub awaited_is_whole: bool,
    /// The source and tag, if the call is a send-receive.
    pub receives_from: (CommRank, i32),
    /// The bytes that fit the latest receives with those handles, or with [`Operand::NO_HANDLE`] the latest blocking one.
    pub capacities: Vec<(u32, u64)>,
}

#[derive(Default)]
pub struct RankTrace {
    pub header: Header,
    pub anchors: Vec<Anchor>,
    pub modules: Vec<Module>,
    pub interpreted_functions: Vec<InterpretedFunction>,
    pub sites: Vec<Site>,
    pub comms: Vec<Communicator>,
    pub comm_names: Vec<(u32, String)>,
    pub ping_pongs: Vec<PingPong>,
    /// One thread after another. A call in progress is a row that ends at the last sign of life.
    pub events: Events,
    /// The row after each thread's last.
    pub thread_ends: Vec<u32>,
    pub last_calls: Vec<LastCall>,
    pub totals: Option<Totals>,
    pub sampling: Option<SamplingState>,
    pub sampled: SampledThreads,
    pub resources: Vec<Resources>,
    pub crash: Option<Crash>,
    pub regions: Vec<Region>,
    pub throttled: Vec<u32>,
    pub gaps: Vec<Gap>,
    pub damaged_frames: u32,
    /// The file was closed at the end of MPI.
    pub finished: bool,
    /// The live file is there: the rank is running, or ended without closing its files.
    pub has_live_file: bool,
    /// The tracer ran into trouble, and the rank went on unrecorded.
    pub stopped: bool,
    pub life: Option<Life>,
    /// See [`RankFiles::is_behind`].
    pub is_behind: bool,
    pub notices: Vec<Notice>,
    pub checks: Vec<CheckRecord>,
}

#[derive(Default)]
struct ThreadSource<'a> {
    blocks: Vec<StoredBlock<'a>>,
    slot: Option<SlotCopy<'a>>,
    expected_blocks: u32,
}

impl From<BadStart> for ReadError {
    fn from(start: BadStart) -> Self {
        match start {
            BadStart::Empty => Self::Empty,
            BadStart::Foreign => Self::Foreign,
            BadStart::Damaged => Self::NoHeader,
            BadStart::Newer(version) => Self::Newer(version),
        }
    }
}

pub fn read_rank(files: &RankFiles) -> Result<RankTrace, ReadError> {
    let mut frames = frame::frames(&files.trace)?;
    let Some(Frame::Record(Record::Header(header))) = frames.next() else { return Err(ReadError::NoHeader) };
    if header.ranks > limits::RANKS || header.rank >= header.ranks {
        return Err(ReadError::Ranks(header.rank, header.ranks));
    }
    if !header.cpus.is_sound() || header.cpus.len() > limits::CPUS {
        return Err(ReadError::NoHeader);
    }
    let mut trace = RankTrace { header, has_live_file: !files.live.is_empty(), ..RankTrace::default() };
    let mut threads: BTreeMap<u32, ThreadSource> = BTreeMap::new();
    let mut collector = Collector::default();
    let totals_frames = frame::frames(&files.totals);
    trace.damaged_frames += u32::from(!files.totals.is_empty() && totals_frames.is_err());
    // Totals in the trace itself are the final ones, so they come last.
    for frame in totals_frames.into_iter().flatten().chain(frames) {
        match frame {
            Frame::Block(block) => threads.entry(block.thread).or_default().blocks.push(block),
            Frame::End(blocks) => {
                trace.finished = true;
                for (thread, count) in (0..limits::THREADS).zip(blocks) {
                    threads.entry(thread).or_default().expected_blocks = count;
                }
            }
            Frame::Record(record) => trace.add_record(record, &mut collector),
            Frame::Damage => trace.damaged_frames += 1,
            Frame::Skipped | Frame::CutOff => {}
        }
    }
    for (thread, slot) in (0..limits::THREADS).zip(files.live.as_chunks::<SLOT_BYTES>().0) {
        trace.stopped |= SlotCopy(slot).is_stopped();
        trace.life = trace.life.or(SlotCopy(slot).life());
        threads.entry(thread).or_default().slot = Some(SlotCopy(slot));
    }
    trace.is_behind = files.is_behind && !trace.finished;
    trace.events.expect(threads.values().flat_map(|source| &source.blocks).map(StoredBlock::stored_bytes).sum());
    let (mut buffer, mut indexes) = (Vec::new(), HashMap::new());
    for (thread, source) in threads {
        let (thread_index, first_row, first_mark) =
            (trace.thread_ends.len(), trace.events.len(), trace.events.marks.len());
        trace.add_thread(thread, &source, &mut buffer);
        if trace.thread_ends.len() > thread_index {
            indexes.insert(thread, (thread_index, first_row..trace.events.len()));
            trace.events.marks[first_mark..].iter_mut().for_each(|mark| mark.thread_index = thread_index as u32);
        } else {
            trace.events.marks.truncate(first_mark);
        }
    }
    trace.events.trim();
    trace.sampled = collector.finish(&trace.events, &indexes);
    Ok(trace)
}

impl RankTrace {
    fn add_record(&mut self, record: Record, collector: &mut Collector) {
        match record {
            Record::Anchor(anchor) => self.anchors.push(anchor),
            Record::Module(module) => self.modules.push(module),
            Record::Site(site) => self.sites.push(site),
            Record::Communicator(comm) if comm.members.is_sound() && comm.remote.is_sound() => self.comms.push(comm),
            Record::CommunicatorName { comm, name } => self.comm_names.push((comm, name)),
            Record::PingPong(ping_pong) => self.ping_pongs.push(ping_pong),
            Record::Sampling(state) => self.sampling = Some(state),
            Record::ThreadStarted { thread, stream } => drop(collector.streams.insert(thread, stream)),
            Record::Samples(samples) => collector.add(samples),
            Record::InterpretedFunction(function) => self.interpreted_functions.push(function),
            Record::Resources(resources) => self.resources.push(resources),
            Record::Crash(crash) => self.crash = Some(crash),
            Record::Region(region) => self.regions.push(region),
            Record::Throttled { region } => self.throttled.push(region),
            Record::Notice(notice) => self.notices.push(notice),
            Record::Check(check) => self.checks.push(check),
            Record::Totals(totals) => self.totals = Some(totals),
            Record::Header(_) | Record::Communicator(_) => self.damaged_frames += 1,
        }
    }

    fn add_thread(&mut self, thread: u32, source: &ThreadSource, buffer: &mut Vec<u8>) {
        let mut cursor = Cursor { first_row: self.events.len(), next_block: 0, now: Ticks::ZERO, lost_since: None };
        for block in &source.blocks {
            self.add_block(&mut cursor, block.sequence, block.decompress(buffer));
        }
        let counted = self.totals.as_ref().map(|totals| totals.next_block.get(&thread).copied().unwrap_or(0));
        match (&source.slot, counted) {
            (Some(slot), None) if slot.sequence() >= cursor.next_block => {
                if slot.block() != Some(&[]) {
                    self.add_block(&mut cursor, slot.sequence(), slot.block());
                }
                self.add_unfinished(&cursor, slot);
            }
            (Some(slot), Some(counted)) if slot.sequence() >= counted.max(cursor.next_block) => {
                self.count_slot(slot);
                // The polls are in the totals already; only where the thread stands is of interest.
                self.add_call_in_progress(
                    slot,
                    cursor.now.max(self.totals.as_ref().map_or(Ticks::ZERO, |totals| totals.last_tick)),
                );
            }
            _ => {}
        }
        if counted.is_none() && source.expected_blocks > cursor.next_block {
            cursor.lost_since.get_or_insert(cursor.now);
        }
        self.gaps.extend(cursor.lost_since.map(|from| Gap { from, until: None }));
        self.events.drop_orphan_operands();
        if self.events.len() > cursor.first_row {
            self.thread_ends.push(self.events.len() as u32);
        }
    }

    fn add_block(&mut self, cursor: &mut Cursor, sequence: u32, block: Option<&[u8]>) {
        if sequence < cursor.next_block {
            self.damaged_frames += 1;
            return;
        }
        if sequence > cursor.next_block {
            self.events.drop_orphan_operands();
            cursor.lost_since.get_or_insert(cursor.now);
        }
        cursor.next_block = sequence.saturating_add(1);
        let first_row = self.events.len();
        let end = block.and_then(|block| self.events.decode(block, cursor.now));
        if let Some(&resumed) = self.events.start.get(first_row) {
            self.gaps.extend(cursor.lost_since.take().map(|from| Gap { from, until: Some(resumed) }));
            cursor.now = self.events.end[self.events.len() - 1];
        }
        match end {
            Some(end) => cursor.now = end,
            None => {
                self.damaged_frames += 1;
                self.events.drop_orphan_operands();
                cursor.lost_since.get_or_insert(cursor.now);
            }
        }
    }

    fn add_unfinished(&mut self, cursor: &Cursor, slot: &SlotCopy) {
        self.events.drop_orphan_operands();
        let polled_until = push_open_polls(&mut self.events, slot, cursor.now);
        if !self.add_call_in_progress(slot, polled_until.unwrap_or(cursor.now)) && polled_until.is_some() {
            self.add_last_call(slot, false);
        }
    }

    fn add_call_in_progress(&mut self, slot: &SlotCopy, now: Ticks) -> bool {
        let (entered, arguments) = slot.latest_call();
        let in_progress =
            (now.max(Ticks(1))..limits::TICK).contains(&entered) && arguments.site != Arguments::TRACER_SITE;
        if in_progress {
            self.events.drop_orphan_operands();
            self.events.push(
                self.events.argument_sets.len() as u32,
                entered,
                self.life.map_or(entered, |life| life.tick.max(entered)),
            );
            self.add_last_call(slot, true);
        }
        in_progress
    }

    fn add_last_call(&mut self, slot: &SlotCopy, in_progress: bool) {
        let arguments = self.events.add_arguments(slot.latest_call().1);
        let (handles, awaited_is_whole) = slot.awaited();
        let word = |index| handles.get(index).copied().unwrap_or_default() as i32;
        let receives_from = (CommRank(word(0)), word(1));
        let awaited = Vec::from_iter(handles.iter().map(|&handle| self.events.number_handle(handle)));
        let receives = awaited.iter().copied().zip(handles).chain([(Operand::NO_HANDLE, BLOCKING_RECEIVE)]);
        let capacities = receives.filter_map(|(number, handle)| Some((number, slot.capacity(handle)?))).collect();
        self.last_calls.push(LastCall {
            row: self.events.len() as u32 - 1,
            in_progress,
            arguments,
            awaited,
            awaited_is_whole,
            receives_from,
            capacities,
        });
    }

    fn count_slot(&mut self, slot: &SlotCopy) {
        let mut events = Events::default();
        let now = slot.block().and_then(|block| events.decode(block, Ticks::ZERO));
        push_open_polls(&mut events, slot, now.unwrap_or(Ticks::ZERO));
        self.totals.get_or_insert_default().add(&events);
    }
}

/// How far a thread has been read.
struct Cursor {
    first_row: usize,
    next_block: u32,
    now: Ticks,
    lost_since: Option<Ticks>,
}

/// Returns the tick at which the polls end, if there are any.
fn push_open_polls(events: &mut Events, slot: &SlotCopy, now: Ticks) -> Option<Ticks> {
    let mut run = slot.polls()?;
    run.start = run.start.clamp(now, limits::TICK);
    run.end = run.end.clamp(run.start, limits::TICK);
    events.push_polls(&run);
    Some(run.end)
}
