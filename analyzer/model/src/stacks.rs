//! All call stacks of a run, as one prefix tree. Call paths and samples refer to its nodes.

use crate::ids::{Number, Numbered};

/// A node of [`Stacks`]. Equal stacks are the same node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stack(u32);

impl Stack {
    pub const EMPTY: Self = Self(u32::MAX);

    pub fn number(self) -> u32 {
        self.0
    }
}

/// Each node is its caller's stack and an index into [`crate::Trace::places`].
#[derive(Default)]
pub struct Stacks(Numbered<(Stack, u32)>);

impl Stacks {
    /// `places` has the innermost first.
    pub fn add(&mut self, places: &[u32]) -> Stack {
        places.iter().rev().fold(Stack::EMPTY, |caller, &place| Stack(self.0.number(&(caller, place))))
    }

    /// The innermost first.
    pub fn places(&self, mut stack: Stack) -> impl Iterator<Item = u32> + Clone {
        std::iter::from_fn(move || {
            let &(caller, place) = self.0.get_index(stack.0 as usize)?;
            stack = caller;
            Some(place)
        })
    }

    pub fn innermost(&self, stack: Stack) -> Option<u32> {
        self.places(stack).next()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stacks_read_back_and_share_their_callers() {
        let (mut stacks, paths) = (Stacks::default(), [&[3, 2, 1][..], &[4, 2, 1], &[], &[2, 1], &[1, 1], &[3, 2, 1]]);
        let added = paths.map(|path| stacks.add(path));
        assert_eq!(added.map(|stack| Vec::from_iter(stacks.places(stack))), paths);
        assert_eq!((added[0], stacks.0.len()), (added[5], 5));
    }
}
