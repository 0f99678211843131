//! A rank's files. After start-up the application's threads store only into memory, and a writer thread does the I/O.
//!
//! On a local file system that memory is a shared mapping of the live file, so that a kill loses nothing. Elsewhere
//! a store into a mapping can wait for a server or raise SIGBUS, so the writer copies the memory to the live file.

mod budget;
mod file;
pub mod folder;
mod memory;
mod queue;
pub mod roll_call;
mod writer;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use rankscope_format::frame;
use rankscope_format::journal::Layout;
use rankscope_format::live::{Life, SLOT_BYTES};
use rankscope_format::record::{Notice, Record};
use rankscope_format::stream::Block;

use self::budget::DiskBudget;
use self::file::{OwnFile, Volume};
use self::folder::TraceFile;
pub use self::memory::OwnedSlot;
use self::memory::{MappedJournal, SlotView};
use self::queue::Queue;
use self::writer::Writer;
use crate::runtime::background::{Background, STORAGE_TIMEOUT};
use crate::runtime::trouble::{self, lock};

/// What the writer shares with the other threads. No lock here is held during I/O that could wait for a server.
struct Shared {
    folder: PathBuf,
    live: OwnFile,
    layout: Layout,
    is_mapped: bool,
    queue: Mutex<Queue>,
    slots: Mutex<Vec<SlotView>>,
    is_closing: AtomicBool,
    /// The process is about to end, so the next copy of the slots is the final one.
    is_ending: AtomicBool,
}

pub struct Storage {
    shared: Arc<Shared>,
    first_slot: SlotView,
    writer: Background,
}

impl Storage {
    /// Also returns the first slot. `max_bytes` is the user's limit, if there is one.
    pub fn open(trace_file: TraceFile, sharers: u32, max_bytes: Option<u64>) -> io::Result<(Self, OwnedSlot)> {
        let live_path = rankscope_format::folder::live_file(&trace_file.folder, trace_file.rank);
        let budget = DiskBudget::of(&Volume::of(&trace_file.trace)?, sharers, max_bytes)?;
        let live = OwnFile::create(&live_path)?;
        let opened = Self::start(trace_file, live, budget);
        opened.inspect_err(|_| drop(std::fs::remove_file(live_path)))
    }

    fn start(trace_file: TraceFile, live: OwnFile, budget: DiskBudget) -> io::Result<(Self, OwnedSlot)> {
        let journal =
            budget.is_local.then(|| MappedJournal::create(&live, budget.layout, trace_file.length).ok()).flatten();
        let is_mapped = journal.is_some();
        let layout = if is_mapped { budget.layout } else { budget.layout.without_pending() };
        live.write_at(&layout.first_words(!is_mapped), 0)?;
        if !is_mapped {
            live.set_length(layout.slot_at(1))?;
        }
        let queue = Mutex::new(Queue::new(trace_file.length, budget, journal));
        let (slots, is_closing, is_ending) = Default::default();
        let (folder, rank) = (trace_file.folder.clone(), trace_file.rank);
        let shared = Arc::new(Shared { folder, live, layout, is_mapped, queue, slots, is_closing, is_ending });
        let (_, slot) = shared.add_slot()?;
        let writer = Writer::start(shared.clone(), trace_file, budget)?;
        trouble::set_trace(rank, slot.view().header());
        Ok((Self { shared, first_slot: slot.view(), writer }, slot))
    }

    pub fn writer_thread_id(&self) -> u32 {
        self.writer.thread_id
    }

    pub fn keeps_events(&self) -> bool {
        lock(&self.shared.queue).keeps_events()
    }

    pub fn record(&self, record: &Record) {
        self.push(record);
    }

    /// Returns its size in bytes.
    fn push(&self, record: &Record) -> usize {
        let mut bytes = Vec::new();
        frame::put_record(&mut bytes, record);
        let size = bytes.len();
        if lock(&self.shared.queue).push_record(bytes) {
            self.writer.wake();
        }
        size
    }

    pub fn notice(&self, notice: Notice) {
        self.record(&Record::Notice(notice));
    }

    /// For what only events refer to. Returns the bytes that it took.
    pub fn record_with_events(&self, record: &Record) -> usize {
        if self.keeps_events() { self.push(record) } else { 0 }
    }

    pub fn block(&self, lane: u32, block: &Block) {
        if lock(&self.shared.queue).push_block(lane, block) {
            self.writer.wake();
        }
    }

    /// Returns the slot with its number.
    pub fn add_slot(&self) -> Option<(u32, OwnedSlot)> {
        let added = self.shared.add_slot().inspect_err(|error| trouble::stop(cannot_write(&self.shared.folder, error)));
        added.ok().inspect(|_| lock(&self.shared.queue).spend(SLOT_BYTES as u64))
    }

    /// Takes no lock.
    pub fn note_life(&self, life: Life) {
        self.first_slot.header().note_life(life);
    }

    /// Waits until the files hold everything so far, for a process that is about to end.
    pub fn flush(&self) {
        self.shared.is_ending.store(true, Ordering::Release);
        self.await_writer();
    }

    /// Marks the trace as whole, and removes the live file. Later calls and marks are dropped.
    pub fn close(&self) {
        self.shared.is_closing.store(true, Ordering::Release);
        self.await_writer();
    }

    fn await_writer(&self) {
        if self.writer.finish_round_or_time_out() {
            let (folder, seconds) = (self.shared.folder.display(), STORAGE_TIMEOUT.as_secs());
            trouble::say(format_args!(
                "{folder} has not answered in {seconds} s, so the trace may lack this rank's end"
            ));
        }
    }
}

impl Shared {
    /// The one place where an application's thread asks the file system, which is local then, for anything.
    fn add_slot(&self) -> io::Result<(u32, OwnedSlot)> {
        let mut slots = lock(&self.slots);
        let slot = match self.is_mapped.then(|| OwnedSlot::in_file(&self.live, self.layout.slot_at(slots.len()))) {
            Some(Ok(slot)) => slot,
            Some(Err(error)) if slots.is_empty() => return Err(error),
            // On a full disk, a further thread's calls still reach the trace block by block.
            Some(Err(_)) | None => {
                lock(&self.queue).note_slot_in_memory();
                OwnedSlot::in_memory()?
            }
        };
        slots.push(slot.view());
        Ok((slots.len() as u32 - 1, slot))
    }
}

pub fn cannot_write(folder: &Path, error: &io::Error) -> String {
    format!("cannot write to {}: {error}; set RANKSCOPE_DIR to a writable folder with room", folder.display())
}
