//! Gathers what one rank has for others, for [`crate::Ranks::exchange`].

use rustc_hash::FxHashMap;

pub struct Outbox<T> {
    /// By destination, in the order first named.
    pub batches: Vec<(u32, T)>,
    positions: FxHashMap<u32, usize>,
}

impl<T> Default for Outbox<T> {
    fn default() -> Self {
        Self { batches: Vec::new(), positions: FxHashMap::default() }
    }
}

impl<T: Default> Outbox<T> {
    /// Of a destination's batch.
    #[inline]
    pub fn position(&mut self, destination: u32) -> usize {
        *self.positions.entry(destination).or_insert_with(|| {
            self.batches.push((destination, T::default()));
            self.batches.len() - 1
        })
    }

    #[inline]
    pub fn to(&mut self, destination: u32) -> &mut T {
        let position = self.position(destination);
        &mut self.batches[position].1
    }
}
