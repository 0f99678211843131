//! The bodies of frames in version 1, which release 0.1.0 wrote. Numbers are little-endian.
//!
//! | what | bytes |
//! |---|---|
//! | record | 0, then a [`records::Record`] |
//! | block | 1 or 2, thread (4), sequence number (4), the event block: in LZ4 after a 1 |
//!
//! Its event blocks and live slots are a subset of version 2's, and share that decoder.

mod records;
mod upgrade;

use super::{Frame, StoredBlock, codec};

const RECORD: u8 = 0;
const COMPRESSED_BLOCK: u8 = 1;
const BLOCK: u8 = 2;

/// `None` if the body is malformed.
pub fn parse(body: &[u8]) -> Option<Frame<'_>> {
    match body.split_first()? {
        (&RECORD, fields) => codec::take::<records::Record>(fields).map(Frame::from),
        (&kind @ (BLOCK | COMPRESSED_BLOCK), rest) => {
            let (thread, rest) = rest.split_first_chunk()?;
            let (sequence, bytes) = rest.split_first_chunk()?;
            let (thread, sequence) = (u32::from_le_bytes(*thread), u32::from_le_bytes(*sequence));
            let is_compressed = kind == COMPRESSED_BLOCK;
            Some(Frame::Block(StoredBlock { thread, sequence, ticks: None, bytes, is_compressed }))
        }
        _ => None,
    }
}
