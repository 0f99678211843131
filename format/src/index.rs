//! Where a rank's file holds its event blocks, and which ticks each covers, so that a stretch of time can be read
//! without the rest. The writer appends the index when it closes the file. Where it could not, as after a kill,
//! the reader rebuilds it.

use std::io;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use crate::events::Events;
use crate::frame::envelope::{Envelope, Envelopes};
use crate::frame::{self, FILE_START_BYTES, Frame, INDEX_POINTER_BYTES, StoredBlock, Version};
use crate::limits;
use crate::read_at::ReadAt;
use crate::ticks::Ticks;

/// 5 MiB of the tracer's memory, for 16 GB of full blocks. A file with more blocks gets no index.
const MOST_STORED_BLOCKS: usize = 1 << 17;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Index {
    /// In the order of the file. The frames between them are records.
    pub blocks: Vec<IndexedBlock>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IndexedBlock {
    /// Of the block's frame in the file, in bytes.
    pub offset: u64,
    pub length: u32,
    pub thread: u32,
    pub sequence: u32,
    /// From the end of the thread's previous call to the last event in this block.
    pub first_tick: Ticks,
    pub last_tick: Ticks,
}

impl Index {
    /// The index stored in a rank's file, or else one rebuilt from all its intact blocks.
    pub fn read(file: &dyn ReadAt) -> io::Result<Self> {
        let version = version_of(file)?;
        if let Some(stored) = Self::stored(file)?.filter(|_| version == Version::Two) {
            return Ok(stored);
        }
        let bytes = file.bytes_at(0, file.size()? as usize)?;
        let indexed = |envelope| match version.parse(&envelope) {
            Frame::Block(block) => IndexedBlock::new(FILE_START_BYTES as u64, &envelope, &block),
            _ => None,
        };
        Ok(Self {
            blocks: Envelopes::new(bytes.get(FILE_START_BYTES..).unwrap_or_default()).filter_map(indexed).collect(),
        })
    }

    /// Reads only the end of the file.
    pub fn stored(file: &dyn ReadAt) -> io::Result<Option<Self>> {
        let Some(pointer_at) = file.size()?.checked_sub(INDEX_POINTER_BYTES as u64) else { return Ok(None) };
        let mut pointer = [0; INDEX_POINTER_BYTES];
        file.fill(&mut pointer, pointer_at)?;
        // In a file that was not closed, these are any bytes. They then lead to no intact index.
        let at = u64::from_le_bytes(pointer);
        if !(FILE_START_BYTES as u64..pointer_at).contains(&at) || pointer_at - at > limits::FRAME_BYTES as u64 {
            return Ok(None);
        }
        let end = file.bytes_at(at, (pointer_at - at) as usize)?;
        Ok(Envelopes::new(&end).next().and_then(|envelope| frame::parse_index(envelope.checked_body()?)))
    }

    /// The blocks that may hold an event within `ticks`.
    pub fn touching(&self, ticks: RangeInclusive<Ticks>) -> impl Iterator<Item = &IndexedBlock> {
        self.blocks.iter().filter(move |block| block.first_tick <= *ticks.end() && *ticks.start() <= block.last_tick)
    }
}

impl IndexedBlock {
    /// `start` is the offset in the file from which the envelope's range counts.
    fn new(start: u64, envelope: &Envelope, block: &StoredBlock) -> Option<Self> {
        let (first_tick, last_tick) = block.ticks.clone().or_else(|| Some(block.decode()?.1))?.into_inner();
        let (offset, length) = (start + envelope.range.start as u64, envelope.range.len() as u32);
        Some(Self { offset, length, thread: block.thread, sequence: block.sequence, first_tick, last_tick })
    }

    /// Decodes this block alone. A call with very many operands may have the first of them in the block before.
    pub fn events(&self, file: &dyn ReadAt) -> io::Result<Events> {
        let version = version_of(file)?;
        let bytes = file.bytes_at(self.offset, (self.length as usize).min(limits::FRAME_BYTES))?;
        let decoded = match Envelopes::new(&bytes).next().map(|envelope| version.parse(&envelope)) {
            Some(Frame::Block(block)) => block.decode(),
            _ => None,
        };
        decoded.map(|(events, _)| events).ok_or_else(|| invalid("the block is damaged"))
    }
}

fn version_of(file: &dyn ReadAt) -> io::Result<Version> {
    Version::of(&file.bytes_at(0, FILE_START_BYTES)?).map_err(|_| invalid("this is no trace file of a known version"))
}

fn invalid(reason: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, reason)
}

/// Follows what is written to a rank's file, and ends the file with the index of that.
#[derive(Default)]
pub struct IndexWriter {
    index: Index,
    has_too_many: bool,
}

impl IndexWriter {
    /// Whole frames were written at `offset`.
    pub fn note_appended(&mut self, offset: u64, frames: &[u8]) {
        let indexed = |envelope| IndexedBlock::new(offset, &envelope, &frame::own_block(&envelope)?);
        for block in Envelopes::new(frames).filter_map(indexed) {
            self.has_too_many |= self.index.blocks.len() == MOST_STORED_BLOCKS;
            if !self.has_too_many {
                self.index.blocks.push(block);
            }
        }
    }

    /// The file was cut to `length`, between two frames.
    pub fn note_truncated(&mut self, length: u64) {
        self.index.blocks.truncate(self.index.blocks.partition_point(|block| block.offset < length));
    }

    /// Appends the file's last frames to `out`, which will be written at `offset`.
    /// `blocks_written` counts each thread's blocks, so that a reader notices a lost last one.
    pub fn put_end(&self, out: &mut Vec<u8>, offset: u64, blocks_written: &[u32]) {
        let index_at = if self.has_too_many { 0 } else { offset + out.len() as u64 };
        if !self.has_too_many {
            frame::put_index(out, &self.index);
        }
        frame::put_end(out, blocks_written, index_at);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stream::Block;

    /// Appends empty blocks to a file, each a tick after the last.
    fn append(file: &mut Vec<u8>, writer: &mut IndexWriter, count: usize) {
        let at = file.len();
        for (sequence, tick) in (0..count as u32).zip(0u64..) {
            let block = Block {
                sequence,
                ticks: Ticks(tick)..=Ticks(tick),
                bytes: &tick.to_le_bytes(),
                is_worth_compressing: false,
            };
            frame::put_block(file, 0, &block);
        }
        writer.note_appended(at as u64, &file[at..]);
    }

    fn start() -> (Vec<u8>, IndexWriter) {
        let mut file = Vec::new();
        frame::put_file_start(&mut file);
        (file, IndexWriter::default())
    }

    #[test]
    fn a_file_that_was_cut_and_continued_gets_the_index_of_what_it_holds() {
        let (mut file, mut writer) = start();
        append(&mut file, &mut writer, 3);
        let cut = file.len();
        append(&mut file, &mut writer, 5);
        file.truncate(cut);
        writer.note_truncated(cut as u64);
        append(&mut file, &mut writer, 1);
        let rebuilt = Index::read(&file).unwrap();
        writer.put_end(&mut file, 0, &[4]);
        assert_eq!(rebuilt.blocks.len(), 4);
        assert_eq!(Index::stored(&file).unwrap(), Some(rebuilt));
    }

    #[test]
    fn past_its_limit_the_writer_stops_growing_and_the_reader_rebuilds() {
        let (mut file, mut writer) = start();
        append(&mut file, &mut writer, MOST_STORED_BLOCKS + 1);
        writer.put_end(&mut file, 0, &[]);
        assert!(writer.index.blocks.capacity() * size_of::<IndexedBlock>() <= 5 << 20);
        assert_eq!(Index::stored(&file).unwrap(), None);
        assert_eq!(Index::read(&file).unwrap().blocks.len(), MOST_STORED_BLOCKS + 1);
    }
}
