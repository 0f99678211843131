//! A rank's files, of any format version, are refused or read soundly.

#![no_main]

use rankscope_fuzz::{check, split};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let files = split(input);
    check::rank(&files);
    check::index(&files.trace);
});
