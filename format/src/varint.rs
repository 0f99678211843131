//! Integers of up to 56 bits in one to eight bytes.
//!
//! The first byte's trailing zeros give the length, so unlike LEB128 no loop is needed.

pub const MAX: u64 = (1 << 56) - 1;

const ONE_BYTE: u64 = 1 << 7;

/// Writes up to eight bytes at `at` and returns where the next value starts.
///
/// The branch pays: numbers repeat, and a time of more than one byte is so long that a wrong guess does not show.
#[inline(always)]
pub fn put(out: &mut [u8], at: usize, value: u64) -> usize {
    if value < ONE_BYTE {
        out[at] = (value << 1 | 1) as u8;
        return at + 1;
    }
    crate::rarely();
    let value = value & MAX;
    // (bit * 37) >> 8 is bit / 7 for every bit below 56.
    let extra_bytes = ((value | 1).ilog2() * 37) >> 8;
    out[at..at + 8].copy_from_slice(&((value << 1 | 1) << extra_bytes).to_le_bytes());
    at + 1 + extra_bytes as usize
}

/// Takes one value off the front of `bytes`.
#[inline(always)]
pub fn take(bytes: &mut &[u8]) -> Option<u64> {
    let word = u64::from_le_bytes(bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 8];
        padded[..bytes.len()].copy_from_slice(bytes);
        padded
    }));
    let length = word.trailing_zeros() + 1;
    if length > 8 {
        return None;
    }
    *bytes = bytes.get(length as usize..)?;
    Some((word >> length) & ((1 << (7 * length)) - 1))
}

pub fn zigzag(value: i32) -> u64 {
    u64::from(((value << 1) ^ (value >> 31)) as u32)
}

pub fn unzigzag(value: u64) -> i32 {
    (value as u32 >> 1) as i32 ^ -(value as i32 & 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_width_takes_seven_bits_a_byte() {
        for bits in 1..=56usize {
            for value in [1 << (bits - 1), (1 << bits) - 1] {
                let mut out = [0xff; 8];
                let length = put(&mut out, 0, value);
                assert_eq!(length, bits.div_ceil(7));
                assert_eq!(take(&mut &out[..length]), Some(value));
                assert_eq!(take(&mut &out[..length - 1]), None);
            }
        }
    }

    #[test]
    fn signs_survive() {
        for value in [0, 1, -1, i32::MAX, i32::MIN] {
            assert_eq!(unzigzag(zigzag(value)), value);
        }
    }
}
