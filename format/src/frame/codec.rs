//! The fields of a record as bytes. No other module of this crate names bincode.
//!
//! bincode is pinned to 2.0.1 because its bytes are part of the trace format: a release that encoded one type
//! differently would make stored traces unreadable, and `cargo update` would bring it in unnoticed. Move the pin only
//! if the frozen traces and the tests below pass unchanged.
//!
//! The encoding is its standard configuration: fields in order without names, numbers as varints, a length before
//! each string, list and map, and a number before an enum's variant.

use bincode::config::{self, Config};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::limits;

/// A field that is 0, false, `None` or empty takes one byte, so a record has room for this many new ones.
const MOST_ABSENT_BYTES: usize = 64;

fn configuration() -> impl Config {
    config::standard().with_limit::<{ limits::FRAME_BYTES }>()
}

pub fn put(out: &mut Vec<u8>, fields: &impl Serialize) {
    bincode::serde::encode_into_std_write(fields, out, configuration()).expect("records are plain data");
}

/// Ignores what follows the last field of `T`.
pub fn take<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    Some(bincode::serde::decode_from_slice(bytes, configuration()).ok()?.0)
}

/// Like [`take`], and the last fields of `T` may be absent: they read as 0, false, `None` or empty.
pub fn take_with_defaults<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    take(bytes).or_else(|| take(&[bytes, &[0; MOST_ABSENT_BYTES]].concat()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn encoded(fields: &impl Serialize) -> Vec<u8> {
        let mut bytes = Vec::new();
        put(&mut bytes, fields);
        bytes
    }

    #[test]
    fn the_encoding_is_the_documented_one() {
        let fields = (250u32, 251u32, 1u64 << 32, -2i32, "ab", Some(true), vec![7u32]);
        assert_eq!(encoded(&fields), [250, 251, 251, 0, 253, 0, 0, 0, 0, 1, 0, 0, 0, 3, 2, b'a', b'b', 1, 1, 1, 7]);
    }

    #[test]
    fn a_record_that_gained_fields_reads_both_ways() {
        type Older = (u32, String);
        type Newer = (u32, String, u64, Option<u32>, Vec<String>);
        let newer: Newer = (7, "a".into(), 1 << 40, Some(3), vec!["b".into()]);
        let older: Older = take_with_defaults(&encoded(&newer)).unwrap();
        assert_eq!(older, (7, "a".into()));
        assert_eq!(take_with_defaults::<Newer>(&encoded(&older)), Some((7, "a".into(), 0, None, Vec::new())));
    }
}
