//! Time, once it is no longer in ticks.

use std::ops::Range;

use derive_more::{Add, AddAssign, Div, Mul, Sub, SubAssign, Sum};
use serde::{Deserialize, Serialize};

/// A length of time in nanoseconds, or a moment on the corrected clock, counted from the first entry into `MPI_Init`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[derive(Add, AddAssign, Sub, SubAssign, Mul, Div, Sum)]
pub struct Ns(pub u64);

impl Ns {
    pub const ZERO: Self = Self(0);
    pub const MAX: Self = Self(u64::MAX);

    /// Rounds down, and stops at both limits.
    #[inline]
    pub fn from_f64(ns: f64) -> Self {
        Self(ns as u64)
    }

    #[inline]
    pub fn as_f64(self) -> f64 {
        self.0 as f64
    }

    #[inline]
    pub fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    #[inline]
    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    #[inline]
    pub fn checked_sub(self, other: Self) -> Option<Self> {
        self.0.checked_sub(other.0).map(Self)
    }

    /// Negative if `other` is the later.
    #[inline]
    pub fn signed_since(self, other: Self) -> i64 {
        self.0.wrapping_sub(other.0) as i64
    }

    #[inline]
    pub fn abs_diff(self, other: Self) -> Self {
        Self(self.0.abs_diff(other.0))
    }
}

pub fn seconds(time: Ns) -> f64 {
    time.as_f64() / 1e9
}

/// How much time two ranges share.
#[inline]
pub fn overlap(one: &Range<Ns>, other: Range<Ns>) -> Ns {
    one.end.min(other.end).saturating_sub(one.start.max(other.start))
}
