//! The memory that the application's threads store into. It is never unmapped.

use std::io;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering, fence};

use rankscope_format::journal::{self, Layout};
use rankscope_format::live::{BLOCK_BYTES, HEADER_BYTES, SLOT_BYTES, Slot, SlotHeader, SlotHeaderCopy};
use rankscope_format::record::Totals;

use super::file::OwnFile;

fn map(bytes: usize, flags: libc::c_int, descriptor: libc::c_int, offset: u64) -> io::Result<NonNull<u8>> {
    let protection = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the kernel chooses the address.
    let address = unsafe { libc::mmap(std::ptr::null_mut(), bytes, protection, flags, descriptor, offset as i64) };
    NonNull::new(address.cast()).filter(|_| address != libc::MAP_FAILED).ok_or_else(io::Error::last_os_error)
}

fn map_file(file: &OwnFile, offset: u64, bytes: usize) -> io::Result<NonNull<u8>> {
    file.reserve(offset, bytes)?;
    map(bytes, libc::MAP_SHARED, file.descriptor(), offset)
}

/// A slot, for the one stream that writes it.
pub struct OwnedSlot(SlotView);

impl OwnedSlot {
    pub fn in_file(file: &OwnFile, offset: u64) -> io::Result<Self> {
        Ok(Self(SlotView(map_file(file, offset, SLOT_BYTES)?)))
    }

    pub fn in_memory() -> io::Result<Self> {
        Ok(Self(SlotView(map(SLOT_BYTES, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0)?)))
    }

    pub fn view(&self) -> SlotView {
        self.0
    }
}

impl Slot for OwnedSlot {
    #[inline(always)]
    fn header(&self) -> &SlotHeader {
        self.0.header()
    }

    #[inline(always)]
    fn block(&mut self) -> &mut [u8; BLOCK_BYTES] {
        // SAFETY: the block follows the header, and only this value hands it out.
        unsafe { self.0.0.add(HEADER_BYTES).cast().as_mut() }
    }
}

/// A slot, for any other thread.
#[derive(Clone, Copy)]
pub struct SlotView(NonNull<u8>);

// SAFETY: the header is atomic, and the block is only copied as `snapshot` describes.
unsafe impl Send for SlotView {}
// SAFETY: as above.
unsafe impl Sync for SlotView {}

impl SlotView {
    #[inline(always)]
    pub fn header(&self) -> &'static SlotHeader {
        // SAFETY: the mapping starts with a header and lasts for good, and any bytes are a valid header.
        unsafe { self.0.cast().as_ref() }
    }

    /// The header, and the valid bytes of the block from where `from` says, as they were at one moment.
    ///
    /// Valid bytes never change until the stream starts its next block, and then the copy is made again.
    pub fn snapshot(&self, from: impl Fn(&SlotHeaderCopy) -> usize) -> (SlotHeaderCopy, Vec<u8>) {
        loop {
            let header = self.header().copy();
            // SAFETY: the length is within the block.
            let byte = |at| unsafe { self.0.add(HEADER_BYTES + at).read_volatile() };
            let bytes = (from(&header)..header.length()).map(byte).collect();
            fence(Ordering::Acquire);
            if self.header().sequence() == header.sequence() {
                return (header, bytes);
            }
        }
    }
}

/// The journal, where the live file is mapped.
pub struct MappedJournal {
    start: NonNull<u8>,
    layout: Layout,
    /// `None` while it lacks some of the pending frames.
    pending_bytes: Option<usize>,
    /// The live file lacks totals or a slot, for good.
    is_incomplete: bool,
}

// SAFETY: the mapping belongs to no thread in particular.
unsafe impl Send for MappedJournal {}

impl MappedJournal {
    pub fn create(file: &OwnFile, layout: Layout, trace_length: u64) -> io::Result<Self> {
        let start = map_file(file, 0, layout.bytes)?;
        let mut journal = Self { start, layout, pending_bytes: None, is_incomplete: false };
        journal.restart(trace_length);
        Ok(journal)
    }

    fn set(&self, word: usize, value: u64) {
        // SAFETY: the mapping starts with these words.
        unsafe { self.start.cast::<AtomicU64>().add(word).as_ref() }.store(value, Ordering::Release);
    }

    fn store(&mut self, at: usize, bytes: &[u8]) {
        // SAFETY: the mapping has the layout's size, and only this value writes it.
        let all = unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.layout.bytes) };
        all[at..at + bytes.len()].copy_from_slice(bytes);
    }

    fn note_whether_behind(&self) {
        self.set(journal::BEHIND, (!self.is_whole() || self.is_incomplete).into());
    }

    pub fn is_whole(&self) -> bool {
        self.pending_bytes.is_some()
    }

    pub fn append(&mut self, frames: &[u8]) {
        let Some(length) = self.pending_bytes else { return };
        if length + frames.len() > self.layout.pending().len() {
            self.pending_bytes = None;
            return self.note_whether_behind();
        }
        self.store(self.layout.pending().start + length, frames);
        self.pending_bytes = Some(length + frames.len());
        self.set(journal::PENDING_BYTES, (length + frames.len()) as u64);
    }

    /// For when the trace is about to be rewritten, so that the pending frames would no longer continue it.
    pub fn discard(&mut self) {
        self.pending_bytes = None;
        self.note_whether_behind();
        self.set(journal::PENDING_BYTES, 0);
    }

    pub fn restart(&mut self, trace_length: u64) {
        self.set(journal::PENDING_BYTES, 0);
        self.set(journal::PENDING_AT, trace_length);
        self.pending_bytes = Some(0);
        self.note_whether_behind();
    }

    pub fn store_totals(&mut self, generation: u64, totals: &Totals) {
        match self.layout.totals_entry(generation, totals) {
            Some((at, entry)) => self.store(at, &entry),
            None => self.note_incomplete(),
        }
    }

    pub fn note_incomplete(&mut self) {
        self.is_incomplete = true;
        self.note_whether_behind();
    }
}
