//! Paths and arguments are bytes, and a trace holds text. A byte that is not UTF-8 is written `\xE9`.

use std::ffi::OsString;
use std::fmt::Write;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

pub fn escape(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for (at, letter) in chunk.valid().char_indices() {
            // A backslash stands for itself, unless it would be read as an escape.
            match escaped_byte(&chunk.valid().as_bytes()[at..]) {
                Some(_) => text.push_str(r"\x5C"),
                None => text.push(letter),
            }
        }
        chunk.invalid().iter().for_each(|byte| write!(text, "\\x{byte:02X}").expect("a string takes any text"));
    }
    text
}

/// The inverse of [`escape`].
pub fn unescape(text: &str) -> PathBuf {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    while let Some(&first) = rest.first() {
        let (byte, length) = escaped_byte(rest).map_or((first, 1), |byte| (byte, r"\xE9".len()));
        bytes.push(byte);
        rest = &rest[length..];
    }
    OsString::from_vec(bytes).into()
}

/// The byte whose escape `text` starts with.
fn escaped_byte(text: &[u8]) -> Option<u8> {
    let digits = text.strip_prefix(br"\x")?.get(..2).filter(|digits| !digits.iter().any(u8::is_ascii_lowercase))?;
    u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok().filter(|&byte| !byte.is_ascii() || byte == b'\\')
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStrExt;

    use proptest::prelude::*;

    use super::{escape, unescape};

    #[test]
    fn text_stays_readable() {
        assert_eq!(escape(b"caf\xE9/caf\xC3\xA9/a\\b\\x2d"), r"caf\xE9/café/a\b\x2d");
    }

    proptest! {
        #[test]
        fn any_bytes_come_back(bytes in prop::collection::vec(prop::sample::select(&b"\\\\xx5CE9\xE9\xC3\xA9"[..]), 0..24)) {
            let back = unescape(&escape(&bytes));
            prop_assert_eq!(back.as_os_str().as_bytes(), bytes);
        }
    }
}
