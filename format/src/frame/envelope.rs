//! What surrounds a frame's body: `RSfr`, length (4), CRC-32 of the length (4), CRC-32 of the body (4).
//!
//! After damage, the reader looks for the next marker.

use std::ops::Range;

const MARKER: &[u8; 4] = b"RSfr";
pub const HEADER_BYTES: usize = 16;

pub fn put(out: &mut Vec<u8>, put_body: impl FnOnce(&mut Vec<u8>)) {
    let body_at = out.len() + HEADER_BYTES;
    out.resize(body_at, 0);
    put_body(out);
    let length = ((out.len() - body_at) as u32).to_le_bytes();
    let header =
        [*MARKER, length, crc32fast::hash(&length).to_le_bytes(), crc32fast::hash(&out[body_at..]).to_le_bytes()];
    out[body_at - HEADER_BYTES..body_at].copy_from_slice(header.as_flattened());
}

/// A fuzzer cannot guess checksums, and what lies behind them must be safe too.
pub fn is_intact(bytes: &[u8], checksum: u32) -> bool {
    cfg!(fuzzing) || crc32fast::hash(bytes) == checksum
}

/// One frame, or a stretch of bytes that is none.
pub struct Envelope<'a> {
    /// Where it lies among the bytes given to [`Envelopes::new`].
    pub range: Range<usize>,
    content: Content<'a>,
}

enum Content<'a> {
    Body { bytes: &'a [u8], checksum: u32 },
    Damage,
    CutOff,
}

impl<'a> Envelope<'a> {
    pub fn checked_body(&self) -> Option<&'a [u8]> {
        let Content::Body { bytes, checksum } = self.content else { return None };
        is_intact(bytes, checksum).then_some(bytes)
    }

    pub fn unchecked_body(&self) -> Option<&'a [u8]> {
        let Content::Body { bytes, .. } = self.content else { return None };
        Some(bytes)
    }

    pub fn is_cut_off(&self) -> bool {
        matches!(self.content, Content::CutOff)
    }
}

pub struct Envelopes<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Envelopes<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, at: 0 }
    }
}

impl<'a> Iterator for Envelopes<'a> {
    type Item = Envelope<'a>;

    fn next(&mut self) -> Option<Envelope<'a>> {
        let rest = Some(&self.bytes[self.at..]).filter(|rest| !rest.is_empty())?;
        let (content, length) = first_of(rest);
        self.at += length;
        Some(Envelope { range: self.at - length..self.at, content })
    }
}

/// What `bytes` start with, and its length.
fn first_of(bytes: &[u8]) -> (Content<'_>, usize) {
    let Some((header, rest)) = bytes.split_first_chunk::<HEADER_BYTES>() else { return (Content::CutOff, bytes.len()) };
    let word = |index: usize| u32::from_le_bytes(header.as_chunks().0[index]);
    if !header.starts_with(MARKER) || !is_intact(&header[4..8], word(2)) {
        let next = bytes[1..].windows(MARKER.len()).position(|window| window == MARKER);
        return (Content::Damage, next.map_or(bytes.len(), |offset| 1 + offset));
    }
    match rest.get(..word(1) as usize) {
        Some(body) => (Content::Body { bytes: body, checksum: word(3) }, HEADER_BYTES + body.len()),
        None => (Content::CutOff, bytes.len()),
    }
}
