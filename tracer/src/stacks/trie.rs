//! Recognises a call path by repeating the steps of earlier walks. It finds what a plain unwind would find.
//!
//! Many paths share their first return addresses: every call through a Fortran layer, and every helper called from
//! two lines. So the steps form a trie. Its unbranched stretches lie side by side, so that the processor can check
//! them all at once.

use std::hash::Hash;

use rankscope_format::{Function, rarely};
use rustc_hash::FxHashMap;

use super::unwind::{Action, MAX_BASES, Step, code_address, first_bases, stack_word};
use crate::linking::invocation::Invocation;

/// Recursion can make paths without end, so the trie starts afresh at this size.
const MAX_NODES: usize = 1 << 18;
const RECENT_ROOTS: usize = 512;
/// Each branch taken costs a look-up, and a recursion branches at every level. So a new path that takes more than
/// this many is laid out whole, while there is room.
const FEW_BRANCHES: usize = 4;
const ROOM_FOR_WHOLE_PATHS: usize = MAX_NODES / 16;

/// A step, where it is laid out.
#[derive(Clone, Copy)]
struct Node {
    step: Step,
    /// The same for all copies, since a path may be laid out more than once.
    id: u32,
    /// The last branch taken here: the node that follows, and the return address.
    recent_next: u32,
    recent_address: usize,
}

#[derive(Clone, Copy)]
struct RecentRoot {
    key: usize,
    first: *mut Node,
}

impl Default for RecentRoot {
    fn default() -> Self {
        Self { key: 0, first: std::ptr::null_mut() }
    }
}

pub struct PathTrie {
    /// Direct-mapped, in front of `roots`.
    recent_roots: Box<[RecentRoot; RECENT_ROOTS]>,
    roots: FxHashMap<usize, u32>,
    nodes: Vec<Node>,
    /// For the id of a node with several children and a return address, the node that follows.
    branches: FxHashMap<(u32, usize), u32>,
    bases: Box<[usize; MAX_BASES]>,
}

/// One line may call several functions through a pointer, and by either name. Addresses leave their top bits free.
#[inline(always)]
fn root_key<const F: usize>(call: &Invocation<F>) -> usize {
    const { assert!(Function::COUNT < 1 << 10) };
    call.return_address ^ (call.function as usize) << 54
}

/// It never passes through the stack, of which a user-level thread may have only 16 KiB.
fn zeroed<T: Clone + Default, const N: usize>() -> Box<[T; N]> {
    vec![T::default(); N].try_into().unwrap_or_else(|_| unreachable!("the lengths are equal"))
}

impl Default for PathTrie {
    fn default() -> Self {
        let (roots, nodes, branches) = Default::default();
        Self { recent_roots: zeroed(), roots, nodes, branches, bases: zeroed() }
    }
}

impl PathTrie {
    #[inline(always)]
    pub fn find<const F: usize>(&mut self, call: &Invocation<F>) -> Option<u32> {
        let key = root_key(call);
        let recent = &mut self.recent_roots[call.return_address % RECENT_ROOTS];
        if recent.key != key {
            rarely();
            let first = self.nodes.as_mut_ptr().wrapping_add(look_up(&self.roots, key)? as usize);
            *recent = RecentRoot { key, first };
        }
        let (mut next, mut base) = (recent.first, call.stack_pointer);
        loop {
            // SAFETY: the nodes have not moved since this root was noted, and an `End` closes each stretch of them.
            let Node { step, id, recent_next, recent_address } = unsafe { &mut *next };
            // SAFETY: all return addresses so far are those of an earlier walk, whose rules led here.
            let word = || unsafe { stack_word(base, step.offset) };
            next = next.wrapping_add(1);
            if step.action == Action::Check {
                let found = code_address(word());
                if found != step.value {
                    if found != *recent_address {
                        (*recent_next, *recent_address) = (look_up(&self.branches, (*id, found))?, found);
                    }
                    next = self.nodes.as_mut_ptr().wrapping_add(*recent_next as usize);
                }
            } else if step.action == Action::End {
                return Some(step.value as u32);
            } else if step.loads_base {
                rarely();
                base = word();
                self.bases[step.value % MAX_BASES] = base;
            } else {
                rarely();
                base = first_bases(call).get(step.value).copied().unwrap_or(self.bases[step.value % MAX_BASES]);
            }
        }
    }

    /// The first `needed` of a walk's steps are enough to tell that it leads to `value`.
    pub fn insert(&mut self, call: &Invocation, walk: &[Step], needed: usize, value: u32) {
        if self.nodes.len() > MAX_NODES {
            *self = Self::default();
        }
        self.recent_roots.fill(RecentRoot::default());
        let key = root_key(call);
        let (shared, branches_taken, last) = self.follow(key, walk).unwrap_or_default();
        if shared.is_empty() || (branches_taken > FEW_BRANCHES && self.nodes.len() < ROOM_FOR_WHOLE_PATHS) {
            self.roots.insert(key, self.nodes.len() as u32);
            walk.iter().zip(&shared).for_each(|(&step, &id)| self.push(step, Some(id)));
        }
        if let Some(&id) = shared.last() {
            self.branches.entry((id, self.nodes[last].step.value)).or_insert(last as u32 + 1);
            self.branches.insert((id, walk[shared.len() - 1].value), self.nodes.len() as u32);
        }
        walk.get(shared.len()..needed).unwrap_or_default().iter().for_each(|&step| self.push(step, None));
        self.push(Step::new(Action::End, value as usize, 0), None);
    }

    fn push(&mut self, step: Step, copy_of: Option<u32>) {
        let id = copy_of.unwrap_or(self.nodes.len() as u32);
        self.nodes.push(Node { step, id, recent_next: 0, recent_address: usize::MAX });
    }

    /// The ids of the nodes up to that at which a walk leaves the trie, how many branches it took, and that last node.
    fn follow(&self, key: usize, walk: &[Step]) -> Option<(Vec<u32>, usize, usize)> {
        let (mut index, mut ids, mut branches_taken) = (*self.roots.get(&key)? as usize, Vec::new(), 0);
        for step in walk {
            let known = Some(self.nodes[index]).filter(|known| known.step.action == step.action)?;
            ids.push(known.id);
            if known.step.value == step.value {
                index += 1;
                continue;
            }
            branches_taken += 1;
            match self.branches.get(&(known.id, step.value)) {
                Some(&next) => index = next as usize,
                None => return Some((ids, branches_taken, index)),
            }
        }
        None
    }
}

#[inline(never)]
fn look_up<K: Eq + Hash>(nodes: &FxHashMap<K, u32>, key: K) -> Option<u32> {
    nodes.get(&key).copied()
}
