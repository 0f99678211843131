//! Paths and arguments are bytes, and a trace holds text. A byte that is not UTF-8 is written `\xE9`.

use std::fmt::Write;

pub fn escape(bytes: &[u8]) -> String {
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        chunk.invalid().iter().for_each(|byte| write!(text, "\\x{byte:02X}").expect("a string takes any text"));
    }
    text
}
