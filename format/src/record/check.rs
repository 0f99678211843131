//! What `run --check` adds to a trace.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::item::{Arguments, CommRank};

/// Add new variants at the end, here and in the enums within.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum CheckRecord {
    /// The rank is checked.
    Begun,
    /// `id` is a hash of the runs, and so equal on all ranks.
    Signature {
        id: u32,
        runs: Signature,
    },
    Layout {
        id: u32,
        layout: Layout,
    },
    Window {
        comm: u32,
        memory: WindowMemory,
    },
    /// What the rank has found out by itself. Of the records that differ only in `count`, the largest holds.
    /// `other` is a second site, or 0.
    Misuse {
        misuse: Misuse,
        site: u32,
        other: u32,
        count: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Misuse {
    /// `other` is the call that completed the operation.
    BufferChanged,
    /// `other` started the operation that was pending. Without one, the call's own two buffers overlap.
    BuffersOverlap,
    Leaked(Object),
    /// Not from the main thread, below `MPI_THREAD_SERIALIZED`.
    WrongThread,
    /// While another thread was in MPI, below `MPI_THREAD_MULTIPLE`.
    ConcurrentCall,
    BeforeInit,
    AfterFinalize,
    /// In the MPI's own words.
    ErrorReturned(String),
    FatalError(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Object {
    Communicator,
    Window,
    File,
    Datatype,
    Operator,
    Group,
    Request,
}

/// The basic types of which a datatype is made. Its type signature is this list, repeated.
pub type Signature = Vec<BasicRun>;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BasicRun {
    /// As in "MPI_INT".
    pub name: String,
    /// Of one element.
    pub size: u32,
    pub count: u64,
}

/// The bytes that one element of a datatype touches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Layout {
    pub blocks: Vec<Range<i64>>,
    pub extent: i64,
}

impl Layout {
    /// A buffer of more blocks is not checked.
    pub const MOST_BLOCKS: usize = 1 << 18;

    /// Appends the blocks of `count` elements that begin at `base`. `None` if they are too many.
    pub fn place(&self, base: i64, count: u64, blocks: &mut Vec<Range<i64>>) -> Option<()> {
        let mut add = |block: Range<i64>| match blocks.last_mut() {
            Some(last) if last.end == block.start => {
                last.end = block.end;
                Some(())
            }
            _ => (blocks.len() < Self::MOST_BLOCKS).then(|| blocks.push(block)),
        };
        match &self.blocks[..] {
            _ if count == 0 || self.blocks.is_empty() => Some(()),
            [only] if only.end.checked_sub(only.start) == Some(self.extent) => {
                let start = base.checked_add(only.start)?;
                add(start..start.checked_add(self.extent.checked_mul(count.try_into().ok()?)?)?)
            }
            all if count.saturating_mul(all.len() as u64) > Self::MOST_BLOCKS as u64 => None,
            all => (0..count as i64).try_for_each(|element| {
                let at = base.checked_add(element.checked_mul(self.extent)?)?;
                all.iter().try_for_each(|block| add(at.checked_add(block.start)?..at.checked_add(block.end)?))
            }),
        }
    }
}

/// Whether two lists of blocks, each in order of their starts, share a byte.
pub fn intersect(mut one: &[Range<i64>], mut other: &[Range<i64>]) -> bool {
    while let ([first, ..], [second, ..]) = (one, other) {
        if first.end <= second.start {
            one = &one[1..];
        } else if second.end <= first.start {
            other = &other[1..];
        } else {
            return true;
        }
    }
    false
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct WindowMemory {
    /// The bytes of one unit of displacement.
    pub unit: u32,
    /// `None` for a dynamic window.
    pub bytes: Option<u64>,
}

/// The predefined reduction operators, without `MPI_`. An annotation gives one by its index, and any other by a larger.
pub const OPERATORS: [&str; 14] =
    ["MAX", "MIN", "SUM", "PROD", "LAND", "BAND", "LOR", "BOR", "LXOR", "BXOR", "MINLOC", "MAXLOC", "REPLACE", "NO_OP"];

/// One fact about a call. It is stored as an operand of the tracer's own row that follows the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Annotation {
    pub kind: AnnotationKind,
    pub id: u32,
    pub value: u64,
}

/// Says what `id` and `value` are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AnnotationKind {
    /// A signature, or 0 if it is unknown, and bytes. A call has one for each send that it starts, in order.
    Sent,
    /// The same for each receive, with the most bytes that it can take.
    Received,
    /// A signature, and for how many bytes it must agree with those of the collective's other members.
    Shared,
    /// An index of [`OPERATORS`].
    Operator,
    /// The value says where the next access begins in the target's window, in its units.
    Displacement,
    /// Or in the caller's own window, in bytes, if its buffer lies there.
    OwnOffset,
    /// An access, with a layout and a count.
    Read,
    Write,
    AtomicRead,
    AtomicWrite,
}

impl Annotation {
    /// Marks the operand.
    const COMM: u32 = u32::MAX;
    const KINDS: [AnnotationKind; 10] = {
        use AnnotationKind::*;
        [Sent, Received, Shared, Operator, Displacement, OwnOffset, Read, Write, AtomicRead, AtomicWrite]
    };

    pub fn to_operand(self) -> Arguments {
        let (peer, tag) = (CommRank(self.id as i32), self.kind as i32);
        Arguments { comm: Self::COMM, peer, tag, bytes: self.value, ..Arguments::operand() }
    }

    pub fn of_operand(operand: &Arguments) -> Option<Self> {
        let kind = *Self::KINDS.get(operand.tag as usize).filter(|_| operand.comm == Self::COMM)?;
        Some(Self { kind, id: operand.peer.0 as u32, value: operand.bytes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_that_interleave_do_not_intersect() {
        let column = |base| {
            let mut blocks = Vec::new();
            Layout { blocks: vec![0..8, 80..88], extent: 160 }.place(base, 2, &mut blocks).unwrap();
            blocks
        };
        assert_eq!(column(8), [8..16, 88..96, 168..176, 248..256]);
        assert_eq!([8, 4, 240, 248].map(|base| intersect(&column(0), &column(base))), [false, true, true, false]);
    }
}
