//! Integers of up to 56 bits in one to eight bytes.
//!
//! The first byte's trailing zeros give the length. Unlike LEB128 this needs no branch, and call
//! durations are too noisy for a branch on their length to be predicted.

pub const MAX: u64 = (1 << 56) - 1;

/// Writes eight bytes at `at` and returns where the next value starts.
#[inline(always)]
pub fn put(out: &mut [u8], at: usize, value: u64) -> usize {
    if value >= 1 << 14 {
        return put_long(out, at, value & MAX);
    }
    // Nearly all values are this short, and finding the highest bit is slow on AMD's processors.
    put_with(out, at, value, u32::from(value >= 1 << 7))
}

#[cold]
#[inline(never)]
fn put_long(out: &mut [u8], at: usize, value: u64) -> usize {
    put_with(out, at, value, (value | 1).ilog2() / 7)
}

#[inline(always)]
fn put_with(out: &mut [u8], at: usize, value: u64, extra_bytes: u32) -> usize {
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
