//! What the tracer knows of the MPI library and its objects: communicators, windows, files and datatypes.

pub mod communicators;
pub mod datatypes;
pub mod library;

/// Fibonacci hashing: handles differ in their low bits in some MPIs, and are aligned pointers in others.
#[inline(always)]
fn cache_index(handle: usize, entries: usize) -> usize {
    const GOLDEN_RATIO: usize = 0x9e37_79b9_7f4a_7c15;
    handle.wrapping_mul(GOLDEN_RATIO) >> (usize::BITS - entries.ilog2())
}
