//! The thread that does all of a rank's I/O after start-up, and so the only one that ever waits for storage.

use std::collections::VecDeque;
use std::io::{self, ErrorKind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rankscope_format::index::IndexWriter;
use rankscope_format::live::{self, HEADER_BYTES, SlotHeaderCopy};
use rankscope_format::record::{Shortage, Totals};
use rankscope_format::{folder, frame};

use super::budget::DiskBudget;
use super::file::{self, OwnFile, Volume};
use super::folder::TraceFile;
use super::{Shared, cannot_write};
use crate::runtime::background::{Background, Next};
use crate::runtime::trouble::{self, lock};

/// How often slots are copied to a live file that is not mapped.
const COPY_PERIOD: Duration = Duration::from_millis(100);
const SPACE_PERIOD: Duration = Duration::from_secs(1);
/// The trace can be cut back in steps of about this size.
const CUT_BYTES: u64 = 256 << 10;

pub struct Writer {
    shared: Arc<Shared>,
    rank: u32,
    budget: DiskBudget,
    trace: OwnFile,
    length: u64,
    /// Offsets at which a frame begins.
    cuts: Vec<u64>,
    index: IndexWriter,
    /// Taken from the queue, and not yet written.
    held: VecDeque<Vec<u8>>,
    has_own_descriptors: bool,
    copies: Copies,
    /// When free space was last looked at, and the trace's length then.
    space_checked: (Instant, u64),
    times_released: u32,
    shortage_told: bool,
}

/// What the live file holds, where it is not mapped.
struct Copies {
    made: Instant,
    headers: Vec<SlotHeaderCopy>,
    totals_generation: u64,
    times_totals_written: u64,
    lacks_totals: bool,
}

impl Writer {
    pub fn start(shared: Arc<Shared>, trace_file: TraceFile, budget: DiskBudget) -> io::Result<Background> {
        let (now, descriptors) = (Instant::now(), [trace_file.trace.descriptor(), shared.live.descriptor()]);
        let mut writer = Self {
            shared,
            rank: trace_file.rank,
            budget,
            trace: trace_file.trace,
            length: trace_file.length,
            cuts: vec![trace_file.length],
            index: IndexWriter::default(),
            held: VecDeque::new(),
            has_own_descriptors: false,
            copies: Copies {
                made: now,
                headers: Vec::new(),
                totals_generation: 0,
                times_totals_written: 0,
                lacks_totals: false,
            },
            space_checked: (now, trace_file.length),
            times_released: 0,
            shortage_told: false,
        };
        let (tell, told) = mpsc::channel();
        let background = Background::start(c"rankscope-write", move || {
            writer.has_own_descriptors =
                !writer.shared.is_mapped && file::keep_to_this_thread([&writer.trace, &writer.shared.live]).is_ok();
            let _ = tell.send(writer.has_own_descriptors);
            move |is_awaited| writer.round(is_awaited)
        })?;
        if told.recv() == Ok(true) {
            let _ = file::leave_to_other_thread(descriptors);
        }
        Ok(background)
    }

    fn round(&mut self, is_awaited: bool) -> Next {
        let is_closing = self.shared.is_closing.load(Ordering::Acquire);
        let mut written = if is_closing { self.close() } else { self.write(is_awaited) };
        while let Err(error) = &written
            && matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
            && self.times_released < 2
        {
            written = self.release_disk_space().and_then(|()| if is_closing { self.close() } else { self.write(true) });
        }
        if let Err(error) = written {
            self.give_up(&error);
            return self.end();
        }
        self.tell_shortage();
        match is_closing {
            true => self.end(),
            false if self.shared.is_mapped => Next::After(SPACE_PERIOD),
            false => Next::After(COPY_PERIOD.saturating_sub(self.copies.made.elapsed())),
        }
    }

    /// The end of a thread closes its own descriptors; see [`file::keep_to_this_thread`].
    fn end(&self) -> Next {
        if self.has_own_descriptors { Next::Idle } else { Next::End }
    }

    fn write(&mut self, is_awaited: bool) -> io::Result<()> {
        if self.shared.is_mapped || !(is_awaited || self.copies.made.elapsed() >= COPY_PERIOD) {
            return self.append_queued();
        }
        // The slots are read first and written last, so that the trace has all that precedes them.
        let is_final_copy = is_awaited && self.shared.is_ending.load(Ordering::Acquire);
        let slots = self.read_slots();
        self.append_queued()?;
        self.write_totals()?;
        self.write_slots(slots)?;
        if is_final_copy {
            self.shared.live.write_at(&self.shared.layout.first_words(self.copies.lacks_totals), 0)?;
        }
        Ok(())
    }

    fn append_queued(&mut self) -> io::Result<()> {
        self.held.extend(lock(&self.shared.queue).take());
        let mut last_seen = Instant::now();
        while let Some(piece) = self.held.pop_front() {
            if let Err(error) = self.append(&piece) {
                self.held.push_front(piece);
                return Err(error);
            }
            lock(&self.shared.queue).note_written(self.length, self.held.iter().map(Vec::len).sum());
            // While a long queue is written, the job would look dead. Only the time of day is renewed: a newer tick
            // would lengthen the call that the older copy of the slot shows as in progress.
            if !self.shared.is_mapped && last_seen.elapsed() > COPY_PERIOD {
                last_seen = Instant::now();
                self.write_live(
                    &live::unix_ms_now().to_le_bytes(),
                    self.shared.layout.slot_at(0) + live::LAST_SEEN_AT,
                )?;
            }
            self.watch_free_space();
        }
        Ok(())
    }

    fn append(&mut self, frames: &[u8]) -> io::Result<()> {
        self.trace.check()?;
        self.trace.write_at(frames, self.length)?;
        if self.cuts.last().is_none_or(|last| self.length - last >= CUT_BYTES) {
            self.cuts.push(self.length);
        }
        self.index.note_appended(self.length, frames);
        self.length += frames.len() as u64;
        Ok(())
    }

    fn watch_free_space(&mut self) {
        let (checked, length) = self.space_checked;
        let grown = self.length.saturating_sub(length);
        if grown >= self.budget.bytes_between_looks || (grown >= CUT_BYTES && checked.elapsed() >= SPACE_PERIOD) {
            self.space_checked = (Instant::now(), self.length);
            let free = Volume::of(&self.trace).ok().and_then(|volume| volume.free_bytes);
            let mut queue = lock(&self.shared.queue);
            if queue.keeps_events() && free.is_some_and(|free| free < self.budget.least_free_bytes) {
                queue.end_events(Shortage::LowFreeSpace);
            }
        }
    }

    /// Each slot's header, and the bytes of its block that the live file lacks.
    fn read_slots(&mut self) -> Vec<(SlotHeaderCopy, Vec<u8>)> {
        self.copies.made = Instant::now();
        let slots = lock(&self.shared.slots).clone();
        let copied = |number: usize, header: &SlotHeaderCopy| {
            self.copies
                .headers
                .get(number)
                .filter(|old| old.sequence() == header.sequence())
                .map_or(0, SlotHeaderCopy::length)
        };
        slots.iter().enumerate().map(|(number, slot)| slot.snapshot(|header| copied(number, header))).collect()
    }

    fn write_slots(&mut self, slots: Vec<(SlotHeaderCopy, Vec<u8>)>) -> io::Result<()> {
        let layout = self.shared.layout;
        if slots.len() > self.copies.headers.len() {
            self.live()?.set_length(layout.slot_at(slots.len()))?;
        }
        for (number, (header, bytes)) in slots.iter().enumerate() {
            if self.copies.headers.get(number) != Some(header) {
                // The header comes last, because it makes the bytes valid.
                self.write_live(bytes, layout.slot_at(number) + (HEADER_BYTES + header.length() - bytes.len()) as u64)?;
                self.write_live(&header.to_bytes(), layout.slot_at(number))?;
            }
        }
        self.copies.headers = slots.into_iter().map(|(header, _)| header).collect();
        Ok(())
    }

    fn write_totals(&mut self) -> io::Result<()> {
        let queue = lock(&self.shared.queue);
        let generation = queue.generation;
        if generation == self.copies.totals_generation {
            return Ok(());
        }
        let entry = self.shared.layout.totals_entry(self.copies.times_totals_written + 1, &queue.totals);
        drop(queue);
        self.copies.lacks_totals = entry.is_none();
        if let Some((at, entry)) = entry {
            self.write_live(&entry, at as u64)?;
            self.copies.times_totals_written += 1;
        }
        self.copies.totals_generation = generation;
        Ok(())
    }

    /// On NFS a check sends all that is cached to the server, so it is made only where it is needed.
    fn live(&self) -> io::Result<&OwnFile> {
        if !self.has_own_descriptors {
            self.shared.live.check()?;
        }
        Ok(&self.shared.live)
    }

    fn write_live(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.live()?.write_at(bytes, offset)
    }

    fn close(&mut self) -> io::Result<()> {
        let slots = lock(&self.shared.slots).clone();
        lock(&self.shared.queue).close(&slots);
        self.append_queued()?;
        let last_frames = lock(&self.shared.queue).last_frames(&self.index, self.length);
        self.append(&last_frames)?;
        let _ = std::fs::remove_file(folder::live_file(&self.shared.folder, self.rank));
        Ok(())
    }

    /// Turns the later three quarters of the events into totals; the second time, all of them.
    fn release_disk_space(&mut self) -> io::Result<()> {
        let kept_length = if self.times_released == 0 { self.length / 4 } else { 0 };
        self.times_released += 1;
        let mut queue = lock(&self.shared.queue);
        queue.begin_releasing_space();
        self.held.extend(queue.take());
        drop(queue);
        let mut totals = Totals::default();
        self.held.iter_mut().for_each(|piece| *piece = frame::reduce_to_totals(piece, &mut totals));
        // From the end, so that the first room is free at once.
        self.trace.set_length(self.length)?;
        while let Some(cut) = self.cuts.pop_if(|_| self.length > kept_length) {
            let frames = self.trace.read_at(cut, (self.length - cut) as usize)?;
            self.held.push_front(frame::reduce_to_totals(&frames, &mut totals));
            self.trace.set_length(cut)?;
            self.index.note_truncated(cut);
            self.length = cut;
        }
        lock(&self.shared.queue).add_totals(totals);
        Ok(())
    }

    fn tell_shortage(&mut self) {
        let reason = match lock(&self.shared.queue).shortage {
            Some(Shortage::DiskFull) => "is full or over its quota, so room was given back",
            Some(Shortage::SlowStorage) => "cannot keep up",
            _ => return,
        };
        if !std::mem::replace(&mut self.shortage_told, true) {
            let (rank, folder) = (self.rank, self.shared.folder.display());
            trouble::say(format_args!("rank {rank} keeps only totals from here on: {folder} {reason}"));
        }
    }

    fn give_up(&mut self, error: &io::Error) {
        trouble::stop(cannot_write(&self.shared.folder, error));
        if !self.shared.is_mapped {
            let slots = self.read_slots();
            let _ = self.write_slots(slots);
        }
    }
}
