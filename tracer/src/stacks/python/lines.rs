//! From an instruction's offset to its line. CPython has had three encodings of that table.

/// How many lines after the function's first. `None` for an instruction that belongs to no line.
pub fn lines_after_first(minor_version: u32, table: &[u8], offset: u32) -> Option<i32> {
    match minor_version {
        9 => Some(by_starts(table, offset)),
        10 => by_lengths(table, offset),
        _ => by_locations(table, offset),
    }
}

/// Pairs of bytes to the next line's start, and lines to it.
fn by_starts(table: &[u8], offset: u32) -> i32 {
    let mut start = 0;
    let passed = table.as_chunks().0.iter().take_while(|[bytes, _]| {
        start += u32::from(*bytes);
        start <= offset
    });
    passed.map(|&[_, lines]| i32::from(lines as i8)).sum()
}

/// Pairs of a range's bytes, and the lines from the range before.
fn by_lengths(table: &[u8], offset: u32) -> Option<i32> {
    const NO_LINE: u8 = 0x80;
    let (mut end, mut line) = (0, 0);
    for &[bytes, lines] in table.as_chunks().0 {
        end += u32::from(bytes);
        line += if lines == NO_LINE { 0 } else { i32::from(lines as i8) };
        if offset < end {
            return (lines != NO_LINE).then_some(line);
        }
    }
    None
}

/// Only an entry's first byte has the top bit set. It gives the entry's form and its number of instructions.
fn by_locations(table: &[u8], offset: u32) -> Option<i32> {
    const NO_LINE: u8 = 15;
    let (mut end, mut line) = (0, 0i32);
    for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
        let form = entry[0] >> 3 & 15;
        end += 2 * (u32::from(entry[0] & 7) + 1);
        line = line.wrapping_add(match form {
            10..=12 => i32::from(form) - 10,
            13 | 14 => signed_varint(&entry[1..]),
            _ => 0,
        });
        if offset < end {
            return (form != NO_LINE).then_some(line);
        }
    }
    None
}

/// Six bits a byte, the lowest first, and the sign in the lowest bit.
fn signed_varint(bytes: &[u8]) -> i32 {
    let length = bytes.iter().position(|byte| byte & 0x40 == 0).map_or(0, |last| last + 1);
    let number = bytes[..length].iter().rfold(0u32, |number, byte| number << 6 | u32::from(byte & 0x3f));
    if number & 1 == 0 { (number >> 1) as i32 } else { -((number >> 1) as i32) }
}
