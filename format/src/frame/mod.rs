//! A rank's file as a sequence of frames: `RANKSCOP`, the version as 4 little-endian bytes, then the frames.
//!
//! [`envelope`] finds and checks frames, alike in every version. What a frame's body means is up to the module of
//! the file's version, and only the latest version is written.

mod codec;
pub(crate) mod envelope;
mod version_1;
mod version_2;

use std::ops::RangeInclusive;

use self::envelope::{Envelope, Envelopes};
pub(crate) use self::version_2::{INDEX_POINTER_BYTES, parse_index, put_end, put_index};
pub use self::version_2::{put_block, put_record};
use crate::events::Events;
use crate::limits;
use crate::live::BLOCK_BYTES;
use crate::record::{Record, Totals};
use crate::ticks::Ticks;

pub const MAGIC: &[u8; 8] = b"RANKSCOP";
/// The version that is written.
pub const VERSION: u32 = 2;

pub(crate) const FILE_START_BYTES: usize = MAGIC.len() + size_of_val(&VERSION);

pub fn put_file_start(out: &mut Vec<u8>) {
    out.extend(MAGIC);
    out.extend(VERSION.to_le_bytes());
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Version {
    One,
    Two,
}

/// Why a file's first bytes give no [`Version`].
pub(crate) enum BadStart {
    Empty,
    Foreign,
    Damaged,
    Newer(u32),
}

impl Version {
    pub fn of(file: &[u8]) -> Result<Self, BadStart> {
        let Some(rest) = file.strip_prefix(MAGIC) else {
            return Err(match file {
                [] => BadStart::Empty,
                _ if MAGIC.starts_with(file) => BadStart::Damaged,
                _ => BadStart::Foreign,
            });
        };
        match u32::from_le_bytes(*rest.first_chunk().ok_or(BadStart::Damaged)?) {
            0 => Err(BadStart::Damaged),
            1 => Ok(Self::One),
            2 => Ok(Self::Two),
            newer => Err(BadStart::Newer(newer)),
        }
    }

    pub fn parse<'a>(self, envelope: &Envelope<'a>) -> Frame<'a> {
        let parsed = envelope.checked_body().and_then(match self {
            Self::One => version_1::parse,
            Self::Two => version_2::parse,
        });
        match parsed {
            Some(Frame::Block(block)) if block.thread >= limits::THREADS => Frame::Damage,
            Some(frame) => frame,
            None if envelope.is_cut_off() => Frame::CutOff,
            None => Frame::Damage,
        }
    }
}

pub(crate) enum Frame<'a> {
    Record(Record),
    Block(StoredBlock<'a>),
    /// MPI was shut down, and each thread had written this many blocks.
    End(Vec<u32>),
    /// The index, or a kind that a later release added.
    Skipped,
    /// Bytes that are no frame.
    Damage,
    /// The file ends inside a frame, as when the writer was killed or is still writing.
    CutOff,
}

/// The frames of a whole file.
pub(crate) fn frames(file: &[u8]) -> Result<impl Iterator<Item = Frame<'_>>, BadStart> {
    let version = Version::of(file)?;
    Ok(Envelopes::new(&file[FILE_START_BYTES..]).map(move |envelope| version.parse(&envelope)))
}

/// The block in a frame that this process has just encoded, and whose checksum therefore needs no check.
pub(crate) fn own_block<'a>(envelope: &Envelope<'a>) -> Option<StoredBlock<'a>> {
    version_2::parse_block(envelope.unchecked_body()?)
}

/// An event block as it lies in a file.
pub(crate) struct StoredBlock<'a> {
    pub thread: u32,
    pub sequence: u32,
    /// Version 1 does not store them.
    pub ticks: Option<RangeInclusive<Ticks>>,
    bytes: &'a [u8],
    is_compressed: bool,
}

impl StoredBlock<'_> {
    pub fn stored_bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn decompress<'b>(&'b self, buffer: &'b mut Vec<u8>) -> Option<&'b [u8]> {
        if !self.is_compressed {
            return Some(self.bytes).filter(|block| block.len() <= BLOCK_BYTES);
        }
        buffer.resize(BLOCK_BYTES, 0);
        let length = lz4_flex::block::decompress_into(self.bytes, buffer).ok()?;
        Some(&buffer[..length])
    }

    /// The events of this block alone, and the ticks that it covers.
    pub fn decode(&self) -> Option<(Events, RangeInclusive<Ticks>)> {
        Events::of_block(self.decompress(&mut Vec::new())?)
    }
}

/// Adds the blocks among `frames` to `totals`, and returns the frames that a trace without those events still needs.
pub fn reduce_to_totals(frames: &[u8], totals: &mut Totals) -> Vec<u8> {
    let (mut kept, mut buffer) = (Vec::new(), Vec::new());
    for envelope in Envelopes::new(frames) {
        match Version::Two.parse(&envelope) {
            Frame::Block(block) => {
                totals.add_block(block.thread, block.sequence, block.decompress(&mut buffer).unwrap_or_default());
            }
            Frame::Record(Record::Samples(_) | Record::Resources(_)) => {}
            // The totals lack whatever was there, so the reader must still find damage.
            Frame::Damage | Frame::CutOff => kept.extend([0; envelope::HEADER_BYTES]),
            Frame::Record(_) | Frame::End(_) | Frame::Skipped => kept.extend(&frames[envelope.range]),
        }
    }
    kept
}
