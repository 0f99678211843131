//! Counts what the rank finds out by itself, and writes it to the trace.

use std::sync::{LazyLock, Mutex};

use rankscope_format::record::Record;
use rankscope_format::record::check::{CheckRecord, Misuse};
use rustc_hash::FxHashMap;

use crate::recorder::process::Process;
use crate::runtime::trouble::lock;

/// With its site and its second site.
type Found = (Misuse, u32, u32);

static COUNTS: LazyLock<Mutex<FxHashMap<Found, u64>>> = LazyLock::new(Mutex::default);

fn write(process: &Process, (misuse, site, other): Found, count: u64) {
    process.storage.record(&Record::Check(CheckRecord::Misuse { misuse, site, other, count }));
}

/// A job that is killed keeps at least half of each count.
pub fn add(process: &Process, misuse: Misuse, site: u32, other: u32) {
    let found = (misuse, site, other);
    let count = *lock(&COUNTS).entry(found.clone()).and_modify(|count| *count += 1).or_insert(1);
    if count.is_power_of_two() {
        write(process, found, count);
    }
}

pub fn write_final_counts(process: &Process) {
    let counts = lock(&COUNTS).clone();
    counts
        .into_iter()
        .filter(|(_, count)| !count.is_power_of_two())
        .for_each(|(found, count)| write(process, found, count));
}
