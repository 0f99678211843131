//! Numbers that stand for things. Each kind has a type of its own, which indexes a list directly.

use std::hash::Hash;
use std::ops::{Add, AddAssign, Index, IndexMut, Range, Sub};

use derive_more::Display;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, Display, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }

            /// From 0, without end.
            #[inline]
            pub fn in_order() -> impl Iterator<Item = Self> + Clone {
                (0..).map(Self)
            }

            /// The first `count`.
            #[inline]
            pub fn up_to(count: usize) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator + Clone {
                (0..count as u32).map(Self)
            }
        }

        ids!(@index $name, [T]);
        ids!(@index $name, Vec<T>);
    )*};
    (@index $name:ident, $list:ty) => {
        impl<T> Index<$name> for $list {
            type Output = T;

            #[inline]
            fn index(&self, id: $name) -> &T {
                &self[id.index()]
            }
        }

        impl<T> IndexMut<$name> for $list {
            #[inline]
            fn index_mut(&mut self, id: $name) -> &mut T {
                &mut self[id.index()]
            }
        }
    };
}

ids! {
    /// A rank of `MPI_COMM_WORLD`.
    WorldRank,
    /// One of a rank's calls, or a run of its failed polls. Rows lie thread after thread, each in order of time.
    Row,
    /// Indexes [`crate::Trace::sites`].
    SiteId,
}

impl SiteId {
    /// Stands for the tracer's own work, and where there is no site.
    pub const TRACER: Self = Self(rankscope_format::Arguments::TRACER_SITE);
    /// Of calls whose definition was lost.
    pub const UNKNOWN: Self = Self(1);
}

impl Row {
    /// The row so many before, or the rank's first.
    #[inline]
    pub fn saturating_sub(self, rows: u32) -> Self {
        Self(self.0.saturating_sub(rows))
    }
}

impl Add<u32> for Row {
    type Output = Self;

    #[inline]
    fn add(self, rows: u32) -> Self {
        Self(self.0 + rows)
    }
}

impl AddAssign<u32> for Row {
    #[inline]
    fn add_assign(&mut self, rows: u32) {
        self.0 += rows;
    }
}

impl Sub<u32> for Row {
    type Output = Self;

    #[inline]
    fn sub(self, rows: u32) -> Self {
        Self(self.0 - rows)
    }
}

/// Like `Range<Row>`, over which stable Rust cannot iterate.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rows {
    pub start: Row,
    pub end: Row,
}

impl Rows {
    #[inline]
    pub fn new(start: Row, end: Row) -> Self {
        Self { start, end }
    }

    #[inline]
    pub fn only(row: Row) -> Self {
        Self::new(row, row + 1)
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.start >= self.end
    }

    #[inline]
    pub fn contains(&self, row: Row) -> bool {
        (self.start..self.end).contains(&row)
    }

    /// For slicing a rank's columns.
    #[inline]
    pub fn indices(&self) -> Range<usize> {
        self.start.index()..self.end.index()
    }
}

impl Iterator for Rows {
    type Item = Row;

    #[inline]
    fn next(&mut self) -> Option<Row> {
        (self.start < self.end).then(|| {
            self.start.0 += 1;
            self.start - 1
        })
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.indices().size_hint()
    }

    #[inline]
    fn nth(&mut self, skipped: usize) -> Option<Row> {
        self.start.0 += skipped.min(self.len()) as u32;
        self.next()
    }
}

impl DoubleEndedIterator for Rows {
    #[inline]
    fn next_back(&mut self) -> Option<Row> {
        (self.start < self.end).then(|| {
            self.end.0 -= 1;
            self.end
        })
    }
}

impl ExactSizeIterator for Rows {}

/// A row of a world rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CallRef {
    pub rank: WorldRank,
    pub row: Row,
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_iterate_as_a_range_does() {
        for (start, end, step) in [(0, 0, 1), (3, 9, 1), (3, 9, 4), (9, 3, 2), (u32::MAX - 3, u32::MAX, 7)] {
            let (rows, range) = (Rows::new(Row(start), Row(end)), (start..end).map(Row));
            assert!(rows.clone().step_by(step).eq(range.clone().step_by(step)));
            assert!(rows.len() == range.len() && rows.rev().eq(range.rev()));
        }
    }
}
