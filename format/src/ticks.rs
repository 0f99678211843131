//! Time as the tracer reads it.

use derive_more::{Add, AddAssign, Mul, Sub, Sum};
use serde::{Deserialize, Serialize};

/// A reading of one host's clock, or the difference of two. Two [`crate::record::Anchor`]s give the length of a tick.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[derive(Add, AddAssign, Sub, Mul, Sum)]
pub struct Ticks(pub u64);

impl Ticks {
    pub const ZERO: Self = Self(0);

    #[inline(always)]
    pub fn saturating_sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }

    pub fn saturating_add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64
    }
}
