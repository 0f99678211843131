//! Numbers distinct values in order of appearance.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Interner<T: Eq + Hash> {
    pub items: Vec<T>,
    numbers: FxHashMap<T, u32>,
}

impl<T: Eq + Hash> Default for Interner<T> {
    fn default() -> Self {
        Self { items: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Interner<T> {
    pub fn number(&mut self, item: &T) -> u32 {
        if let Some(&number) = self.numbers.get(item) {
            return number;
        }
        self.numbers.insert(item.clone(), self.items.len() as u32);
        self.items.push(item.clone());
        self.items.len() as u32 - 1
    }
}
