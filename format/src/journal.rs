//! The start of the live file: what a rank has finished, but its writer has not yet appended to the trace.
//!
//! | part | bytes |
//! |---|---|
//! | words | `RSjourn2`, the journal's size, the size of one totals area, then the words below |
//! | two totals areas, written in turn | generation (8), length (8), a file start and one frame |
//! | pending frames | a copy of the trace's bytes from `PENDING_AT` on |
//!
//! The slots of [`crate::live`] follow. In format version 1, and in a pack that needs no journal, the file
//! holds nothing else.

use std::io;
use std::ops::Range;

use crate::frame::{self, Frame};
use crate::limits;
use crate::live::{Progress, SLOT_BYTES, SlotCopy};
use crate::read_at::ReadAt;
use crate::record::{Record, Totals};

const MAGIC: u64 = u64::from_le_bytes(*b"RSjourn2");
/// Not 0 while the rank's latest calls may be in its memory only.
pub const BEHIND: usize = 3;
pub const PENDING_AT: usize = 4;
pub const PENDING_BYTES: usize = 5;
const WORDS: usize = 8;

/// The largest page size, so that slots can be mapped wherever the journal ends.
const ALIGNMENT: usize = 64 << 10;
/// A dozen blocks, and the totals of ten thousand call paths twice.
const MOST_BYTES: usize = 2 << 20;

#[derive(Clone, Copy)]
pub struct Layout {
    pub bytes: usize,
    totals_bytes: usize,
}

impl Layout {
    /// The largest journal that fits in `room`, or else the smallest.
    pub fn within(room: u64) -> Self {
        let bytes = (room.min(MOST_BYTES as u64) as usize / ALIGNMENT).max(1) * ALIGNMENT;
        Self { bytes, totals_bytes: bytes / 8 }
    }

    /// For a live file that is not mapped, and so gains nothing from pending frames.
    pub fn without_pending(self) -> Self {
        Self { bytes: self.pending().start.next_multiple_of(ALIGNMENT), ..self }
    }

    pub fn first_words(&self, is_behind: bool) -> Vec<u8> {
        [MAGIC, self.bytes as u64, self.totals_bytes as u64, is_behind.into()].map(u64::to_le_bytes).concat()
    }

    pub fn pending(&self) -> Range<usize> {
        8 * WORDS + 2 * self.totals_bytes..self.bytes
    }

    pub fn slot_at(&self, number: usize) -> u64 {
        (self.bytes + number * SLOT_BYTES) as u64
    }

    fn totals_at(&self, generation: u64) -> usize {
        8 * WORDS + generation as usize % 2 * self.totals_bytes
    }

    /// Where to write what, to store the totals for the `generation`th time. `None` if they do not fit.
    pub fn totals_entry(&self, generation: u64, totals: &Totals) -> Option<(usize, Vec<u8>)> {
        let mut file = Vec::new();
        frame::put_file_start(&mut file);
        frame::put_record(&mut file, &Record::Totals(totals.clone()));
        let entry = totals_area(generation, &file);
        (entry.len() <= self.totals_bytes).then(|| (self.totals_at(generation), entry))
    }
}

fn totals_area(generation: u64, totals: &[u8]) -> Vec<u8> {
    [&generation.to_le_bytes(), &(totals.len() as u64).to_le_bytes(), totals].concat()
}

/// The smallest journal that reads back with this flag and these totals, and no pending frames.
pub(crate) fn smallest(is_behind: bool, totals: &[u8]) -> Vec<u8> {
    let area = totals_area(1, totals);
    let layout = Layout { bytes: (2 * (8 * WORDS + area.len())).next_multiple_of(ALIGNMENT), totals_bytes: area.len() };
    let mut journal = layout.first_words(is_behind);
    journal.resize(layout.totals_at(1), 0);
    journal.extend(area);
    journal.resize(layout.bytes, 0);
    journal
}

/// What a live file holds.
#[derive(Default)]
pub(crate) struct Live {
    pub slots: Vec<u8>,
    pub totals: Vec<u8>,
    pub is_behind: bool,
    pending_at: u64,
    pending: Vec<u8>,
}

impl Live {
    /// Appends the pending frames that `trace` lacks. False if some lie between the two.
    pub fn complete(&self, trace: &mut Vec<u8>) -> bool {
        let written = (trace.len() as u64).checked_sub(self.pending_at);
        trace.extend(written.and_then(|written| self.pending.get(written as usize..)).unwrap_or_default());
        written.is_some() || self.pending.is_empty()
    }
}

fn words_at<const N: usize>(file: &dyn ReadAt, at: usize) -> io::Result<[u64; N]> {
    let bytes = file.bytes_at(at as u64, 8 * N)?;
    Ok(std::array::from_fn(|word| u64::from_le_bytes(bytes.as_chunks().0[word])))
}

/// A slot that its thread reuses meanwhile is torn, but then that block is whole in what is read later.
fn slots_from(file: &dyn ReadAt, at: usize, file_bytes: usize) -> io::Result<Vec<u8>> {
    file.bytes_at(at as u64, ((file_bytes - at) / SLOT_BYTES).min(limits::THREADS as usize) * SLOT_BYTES)
}

/// For watching a running job. It takes two short reads.
pub fn progress(file: &dyn ReadAt) -> io::Result<Progress> {
    let [_, journal_bytes] = words_at(file, 0)?;
    Ok(Progress::of(words_at(file, journal_bytes as usize)?))
}

/// Whether the first thread is inside MPI. It reads that thread's whole slot.
pub fn is_in_call(file: &dyn ReadAt) -> io::Result<bool> {
    let [_, journal_bytes] = words_at(file, 0)?;
    Ok(file.bytes_at(journal_bytes, SLOT_BYTES)?.first_chunk().is_some_and(|slot| SlotCopy(slot).is_in_call()))
}

pub(crate) fn read(file: &dyn ReadAt) -> io::Result<Live> {
    let file_bytes = file.size()? as usize;
    let Ok([MAGIC, bytes, totals_bytes]) = words_at(file, 0) else {
        return Ok(Live { slots: slots_from(file, 0, file_bytes)?, ..Live::default() });
    };
    let layout = Layout { bytes: bytes as usize, totals_bytes: totals_bytes as usize };
    // The rank then reads as one whose live file is missing.
    if !(ALIGNMENT..=file_bytes.min(MOST_BYTES)).contains(&layout.bytes) || layout.totals_bytes > layout.bytes / 2 - 64
    {
        return Ok(Live::default());
    }
    let slots = slots_from(file, layout.bytes, file_bytes)?;
    let words: [u64; WORDS] = words_at(file, 0)?;
    let pending =
        file.bytes_at(layout.pending().start as u64, layout.pending().len().min(words[PENDING_BYTES] as usize))?;
    // The journal starts afresh only once the trace holds all of it.
    let is_current = words_at::<WORDS>(file, 0)?[PENDING_AT] == words[PENDING_AT];
    Ok(Live {
        slots,
        totals: latest_totals(file, layout)?,
        is_behind: words[BEHIND] != 0,
        pending_at: words[PENDING_AT],
        pending: if is_current { pending } else { Vec::new() },
    })
}

/// The area that was being written fails its checksum.
fn latest_totals(file: &dyn ReadAt, layout: Layout) -> io::Result<Vec<u8>> {
    let mut latest = (0, Vec::new());
    for at in [0, 1].map(|area| layout.totals_at(area)) {
        let [generation, length] = words_at(file, at)?;
        let totals = file.bytes_at((at + 16) as u64, layout.totals_bytes.min(length as usize))?;
        let first = frame::frames(&totals).ok().and_then(|mut frames| frames.next());
        if generation > latest.0 && matches!(first, Some(Frame::Record(Record::Totals(_)))) {
            latest = (generation, totals);
        }
    }
    Ok(latest.1)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::FileExt;

    use super::*;

    #[test]
    fn every_layout_reads_back_with_its_slots_and_its_latest_whole_totals() {
        let layouts = (0..=MOST_BYTES).step_by(ALIGNMENT).map(|room| Layout::within(room as u64));
        for layout in layouts.flat_map(|layout| [layout, layout.without_pending()]) {
            let file = tempfile::tempfile().unwrap();
            file.set_len(layout.slot_at(2)).unwrap();
            file.write_all_at(&layout.first_words(true), 0).unwrap();
            let entry = |generation| {
                layout.totals_entry(generation, &Totals { last_tick: crate::Ticks(generation), ..Totals::default() })
            };
            let [(older_at, older), (newer_at, newer)] = [1, 2].map(|generation| entry(generation).unwrap());
            file.write_all_at(&older, older_at as u64).unwrap();
            // As a kill in the middle of the write leaves it.
            file.write_all_at(&newer[..20], newer_at as u64).unwrap();
            assert_eq!(read(&file).unwrap().totals, older[16..]);
            file.write_all_at(&newer, newer_at as u64).unwrap();
            let live = read(&file).unwrap();
            assert_eq!((&live.totals[..], live.slots.len(), live.is_behind), (&newer[16..], 2 * SLOT_BYTES, true));
        }
    }
}
