//! The bodies of frames in version 2. Each starts with its kind (2); fixed-width numbers are little-endian.
//!
//! | kind | what follows |
//! |---|---|
//! | `BLOCK` | thread (4), sequence number (4), first tick (8), last tick (8), the event block |
//! | `COMPRESSED_BLOCK` | the same, with the event block in LZ4 |
//! | `INDEX` | the fields of [`crate::index::Index`] |
//! | `END` | how many blocks each thread wrote, then the offset of the index (8), or 0 |
//! | a record's | its fields |
//!
//! The version can grow without a new number in three ways: by a kind, by a variant at the end of the enum of
//! notices or of checks, and by a field at the end of a record. A reader skips those that it does not know, and reads a field
//! that the writer did not know as 0 or empty. A type inside a record cannot grow, unless it is the last field
//! and not in a list.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Frame, StoredBlock, codec, envelope};
use crate::record::Record;
use crate::stream::Block;
use crate::ticks::Ticks;

const BLOCK: u16 = 1;
const COMPRESSED_BLOCK: u16 = 2;
const INDEX: u16 = 3;
const END: u16 = 4;
const NOTICE: u16 = 29;
const CHECK: u16 = 33;

/// The last bytes of a finished file.
pub const INDEX_POINTER_BYTES: usize = 8;

/// Defines both directions from one list. A kind's number is never changed or reused.
macro_rules! record_kinds {
    ($($kind:tt => $variant:ident $(($value:ident))? $({ $($field:ident),* })?,)*) => {
        pub fn put_record(out: &mut Vec<u8>, record: &Record) {
            match record {
                $(Record::$variant $(($value))? $({ $($field),* })? => {
                    put_frame(out, $kind, |out| codec::put(out, &($($value,)? $($($field,)*)?)))
                })*
            }
        }

        fn parse_record(kind: u16, fields: &[u8]) -> Option<Frame<'static>> {
            match kind {
                $($kind => {
                    let ($($value,)? $($($field,)*)?) = codec::take_with_defaults(fields)?;
                    Some(Frame::Record(Record::$variant $(($value))? $({ $($field),* })?))
                })*
                _ => Some(Frame::Skipped),
            }
        }
    };
}

record_kinds! {
    16 => Header(header),
    17 => Anchor(anchor),
    18 => Module(module),
    19 => Site(site),
    20 => Communicator(comm),
    21 => CommunicatorName { comm, name },
    22 => PingPong(ping_pong),
    23 => Totals(totals),
    24 => Sampling(state),
    25 => ThreadStarted { thread, stream },
    26 => Samples(samples),
    27 => Region(region),
    28 => Throttled { region },
    NOTICE => Notice(notice),
    30 => InterpretedFunction(function),
    31 => Resources(resources),
    32 => Crash(crash),
    CHECK => Check(check),
}

fn put_frame(out: &mut Vec<u8>, kind: u16, put_rest: impl FnOnce(&mut Vec<u8>)) {
    envelope::put(out, |out| {
        out.extend(kind.to_le_bytes());
        put_rest(out);
    });
}

pub fn put_block(out: &mut Vec<u8>, thread: u32, block: &Block) {
    put_frame(out, if block.is_worth_compressing { COMPRESSED_BLOCK } else { BLOCK }, |out| {
        out.extend([thread, block.sequence].map(u32::to_le_bytes).as_flattened());
        out.extend([block.ticks.start().0, block.ticks.end().0].map(u64::to_le_bytes).as_flattened());
        if !block.is_worth_compressing {
            return out.extend(block.bytes);
        }
        let at = out.len();
        out.resize(at + lz4_flex::block::get_maximum_output_size(block.bytes.len()), 0);
        let length = lz4_flex::block::compress_into(block.bytes, &mut out[at..]);
        out.truncate(at + length.expect("there is room for the worst case"));
    });
}

pub fn put_index(out: &mut Vec<u8>, index: &impl Serialize) {
    put_frame(out, INDEX, |out| codec::put(out, index));
}

pub fn put_end(out: &mut Vec<u8>, blocks_written: &[u32], index_at: u64) {
    put_frame(out, END, |out| {
        codec::put(out, &blocks_written);
        out.extend(index_at.to_le_bytes());
    });
}

fn split_kind(body: &[u8]) -> Option<(u16, &[u8])> {
    body.split_first_chunk().map(|(kind, rest)| (u16::from_le_bytes(*kind), rest))
}

/// `None` if the body is malformed.
pub fn parse(body: &[u8]) -> Option<Frame<'_>> {
    match split_kind(body)? {
        (BLOCK | COMPRESSED_BLOCK, _) => parse_block(body).map(Frame::Block),
        (END, rest) => codec::take_with_defaults(rest.split_last_chunk::<INDEX_POINTER_BYTES>()?.0).map(Frame::End),
        // It has passed its checksum, so it is a variant of a later release.
        (kind @ (NOTICE | CHECK), fields) => parse_record(kind, fields).or(Some(Frame::Skipped)),
        (kind, fields) => parse_record(kind, fields),
    }
}

/// `None` also if the frame is of another kind.
pub fn parse_block(body: &[u8]) -> Option<StoredBlock<'_>> {
    let (kind @ (BLOCK | COMPRESSED_BLOCK), rest) = split_kind(body)? else { return None };
    let (thread, rest) = rest.split_first_chunk()?;
    let (sequence, rest) = rest.split_first_chunk()?;
    let (first_tick, rest) = rest.split_first_chunk()?;
    let (last_tick, bytes) = rest.split_first_chunk()?;
    Some(StoredBlock {
        thread: u32::from_le_bytes(*thread),
        sequence: u32::from_le_bytes(*sequence),
        ticks: Some(Ticks(u64::from_le_bytes(*first_tick))..=Ticks(u64::from_le_bytes(*last_tick))),
        bytes,
        is_compressed: kind == COMPRESSED_BLOCK,
    })
}

pub fn parse_index<T: DeserializeOwned>(body: &[u8]) -> Option<T> {
    let (INDEX, fields) = split_kind(body)? else { return None };
    codec::take_with_defaults(fields)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::{frames, put_file_start};
    use crate::record::Anchor;

    #[test]
    fn what_a_later_release_adds_is_skipped_and_is_no_damage() {
        let mut file = Vec::new();
        put_file_start(&mut file);
        put_frame(&mut file, 999, |out| out.extend(b"RSfr and anything else"));
        put_frame(&mut file, NOTICE, |out| codec::put(out, &(200u32, "a new notice")));
        put_frame(&mut file, 17, |out| codec::put(out, &(5u64, 6u64, "a new field")));
        put_frame(&mut file, 17, |out| codec::put(out, &5u64));
        assert!(matches!(
            frames(&file).ok().unwrap().collect::<Vec<_>>()[..],
            [
                Frame::Skipped,
                Frame::Skipped,
                Frame::Record(Record::Anchor(Anchor { tick: Ticks(5), monotonic_ns: 6 })),
                Frame::Record(Record::Anchor(Anchor { tick: Ticks(5), monotonic_ns: 0 }))
            ]
        ));
    }
}
