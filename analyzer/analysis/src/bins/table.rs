//! Numbers by key and bin.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A view says what the columns mean. Whole numbers give the same sums in any order.
pub type Cell = [u64; 5];

/// A cell that is zero but for one column.
#[inline]
pub fn only(column: usize, value: u64) -> Cell {
    std::array::from_fn(|index| if index == column { value } else { 0 })
}

#[derive(Serialize, Deserialize)]
pub struct Table<Key: Eq + Hash> {
    pub rows: FxHashMap<Key, Vec<Cell>>,
    bins: usize,
}

impl<Key: Copy + Eq + Hash> Table<Key> {
    pub fn new(bins: usize) -> Self {
        Self { rows: FxHashMap::default(), bins }
    }

    #[inline]
    pub fn add(&mut self, key: Key, cells: impl IntoIterator<Item = (usize, Cell)>) {
        let row = match self.rows.get_mut(&key) {
            Some(row) => row,
            None => self.rows.entry(key).or_insert(vec![Cell::default(); self.bins]),
        };
        for (bin, cell) in cells {
            row[bin].iter_mut().zip(cell).for_each(|(sum, value)| *sum = sum.saturating_add(value));
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other.rows.into_iter().for_each(|(key, row)| self.add(key, row.into_iter().enumerate()));
    }

    /// With the rows summed that `new_key` makes equal.
    pub fn grouped<NewKey: Copy + Eq + Hash>(&self, new_key: impl Fn(Key) -> NewKey) -> Table<NewKey> {
        let mut table = Table::new(self.bins);
        self.rows.iter().for_each(|(&key, row)| table.add(new_key(key), row.iter().copied().enumerate()));
        table
    }
}
