//! Numbers that stand for things.

use std::hash::Hash;

use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

/// A row of a world rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CallRef {
    pub rank: u32,
    pub row: u32,
}

/// Distinct values, numbered in order of appearance.
pub type Numbered<T> = indexmap::IndexSet<T, FxBuildHasher>;

pub trait Number<T> {
    /// Adds a copy of the value if it is new.
    fn number(&mut self, value: &T) -> u32;
}

impl<T: Clone + Eq + Hash> Number<T> for Numbered<T> {
    fn number(&mut self, value: &T) -> u32 {
        self.get_index_of(value).unwrap_or_else(|| self.insert_full(value.clone()).0) as u32
    }
}
