//! The frames that wait for the writer, in bounded memory, and the totals of the calls for which there is no room.

use std::collections::VecDeque;

use rankscope_format::frame;
use rankscope_format::index::IndexWriter;
use rankscope_format::record::{Notice, Record, Shortage, Totals};
use rankscope_format::stream::{self, Block};

use super::budget::DiskBudget;
use super::memory::{MappedJournal, SlotView};

/// About eight million calls.
const MOST_UNWRITTEN_BYTES: usize = 32 << 20;
/// Small frames are joined up to this size, and only so much is worth waking the writer for.
const PIECE_BYTES: usize = 64 << 10;

pub struct Queue {
    pieces: VecDeque<Vec<u8>>,
    /// Of `pieces`, and of what the writer has taken and not yet written.
    unwritten_bytes: usize,
    written_bytes: u64,
    budget: DiskBudget,
    journal: Option<MappedJournal>,
    /// By lane.
    next_blocks: Vec<u32>,
    pub shortage: Option<Shortage>,
    pub totals: Totals,
    /// How often `totals` has changed.
    pub generation: u64,
    is_closed: bool,
}

impl Queue {
    pub fn new(written_bytes: u64, budget: DiskBudget, journal: Option<MappedJournal>) -> Self {
        let mut queue = Self {
            pieces: VecDeque::new(),
            unwritten_bytes: 0,
            written_bytes,
            budget,
            journal,
            next_blocks: Vec::new(),
            shortage: None,
            totals: Totals::default(),
            generation: 0,
            is_closed: false,
        };
        if budget.max_bytes == 0 {
            queue.end_events(budget.limit);
        }
        queue
    }

    pub fn keeps_events(&self) -> bool {
        self.shortage.is_none()
    }

    /// Takes bytes of the live file out of the rank's share of the disk.
    pub fn spend(&mut self, bytes: u64) {
        if self.budget.limit == Shortage::ShareOfDisk {
            self.budget.max_bytes = self.budget.max_bytes.saturating_sub(bytes);
        }
    }

    pub fn note_slot_in_memory(&mut self) {
        self.journal.iter_mut().for_each(MappedJournal::note_incomplete);
    }

    /// Returns whether to wake the writer. A record is never refused, but it may be the end of events.
    pub fn push_record(&mut self, frame: Vec<u8>) -> bool {
        if self.is_closed {
            return false;
        }
        self.has_room_for(frame.len());
        self.push(frame)
    }

    /// Returns whether to wake the writer.
    pub fn push_block(&mut self, lane: u32, block: &Block) -> bool {
        if self.is_closed {
            return false;
        }
        *self.next_block(lane as usize) = block.sequence + 1;
        if self.keeps_events() {
            let mut bytes = Vec::new();
            frame::put_block(&mut bytes, lane, block);
            if self.has_room_for(bytes.len()) {
                return self.push(bytes);
            }
        }
        self.totals.add_block(lane, block.sequence, block.bytes);
        self.store_totals();
        false
    }

    fn next_block(&mut self, lane: usize) -> &mut u32 {
        self.next_blocks.resize(self.next_blocks.len().max(lane + 1), 0);
        &mut self.next_blocks[lane]
    }

    /// Ends events if there is none.
    fn has_room_for(&mut self, bytes: usize) -> bool {
        let unwritten = self.unwritten_bytes + bytes;
        match self.shortage {
            None if self.written_bytes + unwritten as u64 > self.budget.max_bytes => self.end_events(self.budget.limit),
            None if unwritten > MOST_UNWRITTEN_BYTES => self.end_events(Shortage::SlowStorage),
            _ => {}
        }
        self.keeps_events()
    }

    fn push(&mut self, frame: Vec<u8>) -> bool {
        self.journal.iter_mut().for_each(|journal| journal.append(&frame));
        let before = self.unwritten_bytes;
        self.unwritten_bytes += frame.len();
        match self.pieces.back_mut().filter(|last| last.len() + frame.len() <= PIECE_BYTES) {
            Some(last) => last.extend(frame),
            None => self.pieces.push_back(frame),
        }
        before / PIECE_BYTES != self.unwritten_bytes / PIECE_BYTES
    }

    pub fn end_events(&mut self, shortage: Shortage) {
        if self.shortage.replace(shortage) != Some(shortage) {
            let mut notice = Vec::new();
            frame::put_record(&mut notice, &Record::Notice(Notice::EventsEnded(shortage)));
            self.push(notice);
            self.store_totals();
        }
    }

    fn store_totals(&mut self) {
        self.generation += 1;
        self.journal.iter_mut().for_each(|journal| journal.store_totals(self.generation, &self.totals));
    }

    pub fn take(&mut self) -> VecDeque<Vec<u8>> {
        std::mem::take(&mut self.pieces)
    }

    /// The trace now has `length` bytes, and the writer still holds `held_bytes` of what it took.
    pub fn note_written(&mut self, length: u64, held_bytes: usize) {
        self.written_bytes = length;
        self.unwritten_bytes = held_bytes + self.pieces.iter().map(Vec::len).sum::<usize>();
        // A whole journal is not restarted under pending frames, since a kill at that moment would lose them.
        if let Some(journal) = &mut self.journal
            && held_bytes == 0
            && (self.pieces.is_empty() || !journal.is_whole())
        {
            journal.restart(length);
            self.pieces.iter().for_each(|piece| journal.append(piece));
        }
    }

    /// Before the writer turns events into totals.
    pub fn begin_releasing_space(&mut self) {
        self.journal.iter_mut().for_each(MappedJournal::discard);
        self.end_events(Shortage::DiskFull);
    }

    pub fn add_totals(&mut self, totals: Totals) {
        self.totals.absorb(totals);
        self.store_totals();
    }

    /// Takes each slot's last block from outside, since its thread may still be writing marks.
    pub fn close(&mut self, slots: &[SlotView]) {
        for (slot, lane) in slots.iter().zip(0..) {
            let (header, mut bytes) = slot.snapshot(|_| 0);
            if header.sequence() >= *self.next_block(lane as usize) && !bytes.is_empty() {
                self.push_block(lane, &stream::close_copy(&header, &mut bytes));
            }
        }
        self.is_closed = true;
    }

    /// What ends a whole trace, which so far has `length` bytes.
    pub fn last_frames(&self, index: &IndexWriter, length: u64) -> Vec<u8> {
        let mut bytes = Vec::new();
        if !self.keeps_events() {
            frame::put_record(&mut bytes, &Record::Totals(self.totals.clone()));
        }
        index.put_end(&mut bytes, length, &self.next_blocks);
        bytes
    }
}
