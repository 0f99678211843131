//! Recognises a call path from the stack slots in which its return addresses lay when it was unwound.
//!
//! Many paths share a return address and a stack pointer: every call through a Fortran layer, and every
//! helper called from two lines. So the slots' values form a trie. Its unbranched stretches lie side by side,
//! so that the processor can check them all at once.

use std::hash::Hash;

use rankscope_format::Function;
use rustc_hash::FxHashMap;

use super::unwind::ReturnSlot;
use crate::call::Call;

/// Frames of varying size make entries without end, so the trie starts afresh at this size.
const MAX_STEPS: usize = 1 << 16;
const MAX_ROOTS: usize = 1 << 13;
const RECENT_ROOTS: usize = 256;

/// A step at which the stack held another value than any known path.
pub type Fork = (u32, usize);

pub enum Lookup {
    Known(u32),
    New(Option<Fork>),
}

type RootKey = (usize, usize);

pub struct PathTrie {
    /// Direct-mapped, in front of `roots`.
    recent_roots: [(RootKey, u32); RECENT_ROOTS],
    roots: FxHashMap<RootKey, u32>,
    /// A step with no address ends a path, and its value is the site.
    steps: Vec<ReturnSlot>,
    forks: FxHashMap<Fork, u32>,
}

/// One line may call several functions, through a pointer. Addresses leave their top bits free.
#[inline(always)]
fn root_key<const F: usize>(call: &Call<F>) -> RootKey {
    const { assert!(Function::COUNT < 1 << 10) };
    (call.stack_pointer, call.return_address ^ (call.function as usize) << 54)
}

impl Default for PathTrie {
    fn default() -> Self {
        Self {
            recent_roots: [((0, 0), 0); RECENT_ROOTS],
            roots: FxHashMap::default(),
            steps: Vec::new(),
            forks: FxHashMap::default(),
        }
    }
}

impl PathTrie {
    #[inline(always)]
    pub fn find<const F: usize>(&mut self, call: &Call<F>) -> Lookup {
        let key = root_key(call);
        let recent = &mut self.recent_roots
            [(key.0 ^ key.1).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - RECENT_ROOTS.ilog2())];
        if recent.0 != key {
            let Some(root) = look_up(&self.roots, key) else { return Lookup::New(None) };
            *recent = (key, root);
        }
        let mut index = recent.1 as usize;
        while let Some(step) = self.steps.get(index) {
            if step.address == 0 {
                return Lookup::Known(step.value as u32);
            }
            // SAFETY: the slot was in a frame above this very stack pointer, and the frames below it still match.
            let value = unsafe { (step.address as *const usize).read_volatile() };
            index = match value == step.value {
                true => index + 1,
                false => match look_up(&self.forks, (index as u32, value)) {
                    Some(next) => next as usize,
                    None => return Lookup::New(Some((index as u32, value))),
                },
            };
        }
        Lookup::New(None)
    }

    pub fn insert(&mut self, call: &Call, mut fork: Option<Fork>, slots: &[ReturnSlot], site: u32) {
        if self.steps.len() > MAX_STEPS || self.roots.len() > MAX_ROOTS {
            self.clear();
            fork = None;
        }
        let first = self.steps.len() as u32;
        let mut checked = 0;
        match fork {
            Some(fork) => {
                let address = self.steps[fork.0 as usize].address;
                checked = slots.iter().position(|slot| slot.address == address).map_or(0, |position| position + 1);
                self.forks.insert(fork, first)
            }
            None => self.roots.insert(root_key(call), first),
        };
        self.steps.extend(&slots[checked..]);
        self.steps.push(ReturnSlot { address: 0, value: site as usize });
    }

    pub fn clear(&mut self) {
        *self = Self::default();
    }
}

#[cold]
#[inline(never)]
fn look_up<K: Eq + Hash>(steps: &FxHashMap<K, u32>, key: K) -> Option<u32> {
    steps.get(&key).copied()
}
