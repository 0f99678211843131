//! The framing of a rank's file. Numbers are little-endian.
//!
//! | what | bytes |
//! |---|---|
//! | file | `RANKSCOP`, version (4), frames |
//! | frame | `RSfr`, length (4), CRC-32 of the length (4), CRC-32 of the body (4), body |
//! | record body | 0, the [`Record`] in bincode |
//! | block body | 1 or 2, thread (4), sequence number (4), the block: in LZ4 after a 1 |
//!
//! After damage, the reader looks for the next marker.

use bincode::config::{self, Config};

use crate::limits;
use crate::live::BLOCK_BYTES;
use crate::record::{Record, Totals};
use crate::stream::Block;

pub const MAGIC: &[u8; 8] = b"RANKSCOP";
pub const VERSION: u32 = 2;

pub(crate) const FILE_START_BYTES: usize = MAGIC.len() + size_of_val(&VERSION);

const MARKER: &[u8; 4] = b"RSfr";
const HEAD_BYTES: usize = 16;
const RECORD: u8 = 0;
const PACKED_BLOCK: u8 = 1;
const BLOCK: u8 = 2;

fn bincode_config() -> impl Config {
    config::standard().with_limit::<{ limits::FRAME_BYTES }>()
}

pub fn put_file_start(out: &mut Vec<u8>) {
    out.extend(MAGIC);
    out.extend(VERSION.to_le_bytes());
}

fn put_frame(out: &mut Vec<u8>, kind: u8, put_body: impl FnOnce(&mut Vec<u8>)) {
    let body_at = out.len() + HEAD_BYTES;
    out.resize(body_at, 0);
    out.push(kind);
    put_body(out);
    let length = ((out.len() - body_at) as u32).to_le_bytes();
    let head =
        [*MARKER, length, crc32fast::hash(&length).to_le_bytes(), crc32fast::hash(&out[body_at..]).to_le_bytes()];
    out[body_at - HEAD_BYTES..body_at].copy_from_slice(head.as_flattened());
}

pub fn put_record(out: &mut Vec<u8>, record: &Record) {
    put_frame(out, RECORD, |out| {
        bincode::serde::encode_into_std_write(record, out, bincode_config()).expect("records are plain data");
    });
}

pub fn put_block(out: &mut Vec<u8>, thread: u32, &Block { sequence, bytes: block, is_worth_packing }: &Block) {
    put_frame(out, if is_worth_packing { PACKED_BLOCK } else { BLOCK }, |out| {
        out.extend(thread.to_le_bytes());
        out.extend(sequence.to_le_bytes());
        if !is_worth_packing {
            return out.extend(block);
        }
        let at = out.len();
        out.resize(at + lz4_flex::block::get_maximum_output_size(block.len()), 0);
        let length = lz4_flex::block::compress_into(block, &mut out[at..]).expect("there is room for the worst case");
        out.truncate(at + length);
    });
}

pub(crate) struct PackedBlock<'a> {
    pub thread: u32,
    pub sequence: u32,
    packed: &'a [u8],
    is_packed: bool,
}

impl PackedBlock<'_> {
    pub fn stored_bytes(&self) -> usize {
        self.packed.len()
    }

    pub fn unpack<'b>(&'b self, buffer: &'b mut Vec<u8>) -> Option<&'b [u8]> {
        if !self.is_packed {
            return Some(self.packed).filter(|block| block.len() <= BLOCK_BYTES);
        }
        buffer.resize(BLOCK_BYTES, 0);
        let length = lz4_flex::block::decompress_into(self.packed, buffer).ok()?;
        Some(&buffer[..length])
    }
}

pub(crate) enum Frame<'a> {
    Record(Record),
    Block(PackedBlock<'a>),
    /// Bytes that are no frame.
    Damage,
    /// The file ends inside a frame, as when the writer was killed or is still writing.
    CutOff,
}

/// The frames of a file, after its magic and version.
pub(crate) struct Frames<'a>(pub &'a [u8]);

impl<'a> Iterator for Frames<'a> {
    type Item = Frame<'a>;

    fn next(&mut self) -> Option<Frame<'a>> {
        if self.0.is_empty() {
            return None;
        }
        let bytes = std::mem::take(&mut self.0);
        let Some((head, rest)) = bytes.split_first_chunk::<HEAD_BYTES>() else { return Some(Frame::CutOff) };
        let word = |index: usize| u32::from_le_bytes(head.as_chunks().0[index]);
        if !head.starts_with(MARKER) || !is_intact(&head[4..8], word(2)) {
            let next = bytes[1..].windows(MARKER.len()).position(|window| window == MARKER);
            self.0 = next.map_or(&[], |offset| &bytes[1 + offset..]);
            return Some(Frame::Damage);
        }
        let Some((body, rest)) = rest.split_at_checked(word(1) as usize) else { return Some(Frame::CutOff) };
        self.0 = rest;
        Some(is_intact(body, word(3)).then(|| parse_body(body)).flatten().unwrap_or(Frame::Damage))
    }
}

/// Adds the blocks among `frames` to `totals`, and returns the frames that a trace without those events still needs.
pub fn reduce_to_totals(frames: &[u8], totals: &mut Totals) -> Vec<u8> {
    let (mut kept, mut buffer) = (Vec::new(), Vec::new());
    for frame in Frames(frames) {
        match frame {
            Frame::Block(block) => {
                totals.add_block(block.thread, block.sequence, block.unpack(&mut buffer).unwrap_or_default());
            }
            Frame::Record(Record::Threads(_)) => {}
            // The totals lack whatever was there, so the reader must still find damage.
            Frame::Damage | Frame::CutOff => kept.extend([0; HEAD_BYTES]),
            Frame::Record(record) => put_record(&mut kept, &record),
        }
    }
    kept
}

/// A fuzzer cannot guess checksums, and what lies behind them must be safe too.
fn is_intact(bytes: &[u8], checksum: u32) -> bool {
    cfg!(fuzzing) || crc32fast::hash(bytes) == checksum
}

fn parse_body(body: &[u8]) -> Option<Frame<'_>> {
    match body.split_first()? {
        (&RECORD, body) => {
            Some(Frame::Record(bincode::serde::borrow_decode_from_slice(body, bincode_config()).ok()?.0))
        }
        (&kind @ (BLOCK | PACKED_BLOCK), body) => {
            let (thread, body) = body.split_first_chunk()?;
            let (sequence, packed) = body.split_first_chunk()?;
            let (thread, sequence) = (u32::from_le_bytes(*thread), u32::from_le_bytes(*sequence));
            (thread < limits::THREADS).then_some(Frame::Block(PackedBlock {
                thread,
                sequence,
                packed,
                is_packed: kind == PACKED_BLOCK,
            }))
        }
        _ => None,
    }
}
