//! Recognises a call path by repeating the steps of earlier walks. It finds what a plain unwind would find.
//!
//! Many paths share their first return addresses: every call through a Fortran layer, and every helper called from
//! two lines. So the steps form a trie. Its unbranched stretches lie side by side, so that the processor can check
//! them all at once.

use std::hash::Hash;

use rankscope_format::{Function, rarely};
use rustc_hash::FxHashMap;

use super::unwind::{Action, MAX_BASES, Step, code_address, first_bases, stack_word};
use crate::call::Call;

/// Recursion can make paths without end, so the trie starts afresh at this size.
const MAX_STEPS: usize = 1 << 18;
const RECENT_ROOTS: usize = 512;
/// Each branch taken costs a look-up, and a recursion branches at every level. So a new path that takes more than
/// this many is laid out whole, while there is room.
const FEW_BRANCHES: usize = 4;
const ROOM_FOR_WHOLE_PATHS: usize = MAX_STEPS / 16;

#[derive(Clone, Copy)]
struct Node {
    /// A node may be laid out more than once.
    id: u32,
    /// The last branch taken here: the step that follows, and the return address.
    recent_next: u32,
    recent_address: usize,
}

impl Node {
    fn new(id: u32) -> Self {
        Self { id, recent_next: 0, recent_address: usize::MAX }
    }

    /// Where to go on when another return address is found than the one laid out.
    #[inline(always)]
    fn next_step(&mut self, branches: &FxHashMap<(u32, usize), u32>, found: usize) -> Option<usize> {
        if self.recent_address != found {
            (self.recent_next, self.recent_address) = (look_up(branches, (self.id, found))?, found);
        }
        Some(self.recent_next as usize)
    }
}

#[derive(Clone, Copy)]
struct RecentRoot {
    key: usize,
    first: *const Step,
}

impl Default for RecentRoot {
    fn default() -> Self {
        Self { key: 0, first: std::ptr::null() }
    }
}

pub struct PathTrie {
    /// Direct-mapped, in front of `roots`.
    recent_roots: Box<[RecentRoot; RECENT_ROOTS]>,
    roots: FxHashMap<usize, u32>,
    steps: Vec<Step>,
    /// For each step.
    nodes: Vec<Node>,
    /// For each node with several children, the step that follows each return address.
    branches: FxHashMap<(u32, usize), u32>,
    bases: Box<[usize; MAX_BASES]>,
}

/// One line may call several functions through a pointer, and by either name. Addresses leave their top bits free.
#[inline(always)]
fn root_key<const F: usize>(call: &Call<F>) -> usize {
    const { assert!(Function::COUNT < 1 << 10) };
    call.return_address ^ (call.function as usize) << 54
}

/// It never passes through the stack, of which a user-level thread may have only 16 KiB.
fn zeroed<T: Clone + Default, const N: usize>() -> Box<[T; N]> {
    vec![T::default(); N].try_into().unwrap_or_else(|_| unreachable!("the lengths are equal"))
}

impl Default for PathTrie {
    fn default() -> Self {
        let (roots, steps, nodes, branches) = Default::default();
        Self { recent_roots: zeroed(), roots, steps, nodes, branches, bases: zeroed() }
    }
}

impl PathTrie {
    #[inline(always)]
    pub fn find<const F: usize>(&mut self, call: &Call<F>) -> Option<u32> {
        let key = root_key(call);
        let recent = &mut self.recent_roots[call.return_address % RECENT_ROOTS];
        let Self { steps, nodes, branches, bases, .. } = self;
        if recent.key != key {
            *recent = RecentRoot { key, first: steps.as_ptr().wrapping_add(look_up(&self.roots, key)? as usize) };
        }
        let (mut next, mut base) = (recent.first, call.stack_pointer);
        loop {
            // SAFETY: the steps have not moved since this root was noted, and an `End` closes each stretch of them.
            let step = unsafe { &*next };
            // SAFETY: all return addresses so far are those of an earlier walk, whose rules led here.
            let word = || unsafe { stack_word(base, step.offset) };
            next = next.wrapping_add(1);
            if step.action == Action::Check {
                let found = code_address(word());
                if found != step.value {
                    let node = nodes.get_mut((next.addr() - steps.as_ptr().addr()) / size_of::<Step>() - 1)?;
                    next = steps.as_ptr().wrapping_add(node.next_step(branches, found)?);
                }
            } else if step.action == Action::End {
                return Some(step.value as u32);
            } else if step.loads_base {
                rarely();
                base = word();
                bases[step.value % MAX_BASES] = base;
            } else {
                rarely();
                base = first_bases(call).get(step.value).copied().unwrap_or(bases[step.value % MAX_BASES]);
            }
        }
    }

    /// The first `needed` of a walk's steps are enough to tell that it leads to `value`.
    pub fn insert(&mut self, call: &Call, walk: &[Step], needed: usize, value: u32) {
        if self.steps.len() > MAX_STEPS {
            *self = Self::default();
        }
        self.recent_roots.fill(RecentRoot::default());
        let (key, first) = (root_key(call), self.steps.len());
        let (shared, branches_taken, last) = self.follow(key, walk).unwrap_or_default();
        let is_whole = shared.is_empty() || (branches_taken > FEW_BRANCHES && self.steps.len() < ROOM_FOR_WHOLE_PATHS);
        if is_whole {
            self.roots.insert(key, first as u32);
            self.steps.extend(&walk[..shared.len()]);
            self.nodes.extend(shared.iter().copied().map(Node::new));
        }
        if let Some(&node) = shared.last() {
            self.branches.entry((node, self.steps[last].value)).or_insert(last as u32 + 1);
            self.branches.insert((node, walk[shared.len() - 1].value), self.steps.len() as u32);
        }
        self.steps.extend(walk.get(shared.len()..needed).unwrap_or_default());
        self.steps.push(Step::new(Action::End, value as usize, 0));
        self.nodes.extend((self.nodes.len() as u32..self.steps.len() as u32).map(Node::new));
    }

    /// The nodes up to that at which a walk leaves the trie, how many branches it took, and that last node's step.
    fn follow(&self, key: usize, walk: &[Step]) -> Option<(Vec<u32>, usize, usize)> {
        let (mut index, mut nodes, mut branches_taken) = (*self.roots.get(&key)? as usize, Vec::new(), 0);
        for step in walk {
            let known = Some(self.steps[index]).filter(|known| known.action == step.action)?;
            nodes.push(self.nodes[index].id);
            if known.value == step.value {
                index += 1;
                continue;
            }
            branches_taken += 1;
            match self.branches.get(&(self.nodes[index].id, step.value)) {
                Some(&next) => index = next as usize,
                None => return Some((nodes, branches_taken, index)),
            }
        }
        None
    }
}

#[cold]
#[inline(never)]
fn look_up<K: Eq + Hash>(steps: &FxHashMap<K, u32>, key: K) -> Option<u32> {
    steps.get(&key).copied()
}
