//! Time, once it is no longer in ticks.

/// Nanoseconds on the corrected clock, from the first rank's entry into `MPI_Init`.
pub type Ns = u64;

pub fn seconds(ns: Ns) -> f64 {
    ns as f64 / 1e9
}
