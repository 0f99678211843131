//! The items of an event block. Every number is a varint unless noted.
//!
//! | item | bytes |
//! |---|---|
//! | block start | the tick that the first gap counts from, as 8 little-endian bytes |
//! | known arguments | `FIRST_KNOWN` + its number in this block, then the tail |
//! | new arguments | `DEFINE`, site × 4 + shape, communicator, peer, tag, bytes, then the tail |
//! | tail | a handle if the shape has `HANDLE`; gap and duration unless it has `OPERAND` |
//! | handle | its number in this block + 1, or 0 and the handle XOR the last new one |
//! | mark | `MARK`, region × 2 + whether it ends, ticks since the last call's end |
//! | failed polls | `POLLS`, gap, span, sites × 2 + spinning, and per site: communicator × 2³² + site, count, ticks inside |
//!
//! A call's operands come before it. Numbers start afresh in each block, so that blocks decode alone.

use derive_more::From;
use serde::{Deserialize, Serialize};

use crate::ticks::Ticks;

pub(crate) const DEFINE: u64 = 0;
pub(crate) const POLLS: u64 = 1;
pub(crate) const MARK: u64 = 2;
pub(crate) const FIRST_KNOWN: u64 = 3;

pub(crate) const HANDLE: u64 = 1;
pub(crate) const OPERAND: u64 = 2;

/// Everything about a call except its times and handles. Programs repeat a few of these.
///
/// A call's own arguments say what it sends or, if it only receives, from whom. Its operands say what
/// else it receives, or which requests it starts or completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arguments {
    /// The function and call path: a [`crate::record::Site`].
    pub site: u32,
    /// The communicator, window or file: a [`crate::record::Communicator`].
    pub comm: u32,
    /// The root, for a collective.
    pub peer: CommRank,
    pub tag: i32,
    pub bytes: u64,
}

impl Arguments {
    /// The site of operands, and of the tracer's own pauses.
    pub const TRACER_SITE: u32 = 0;
    pub const NO_COMM: u32 = 0;
    pub const WORLD: u32 = 1;
    pub const ANY_TAG: i32 = -1;
    /// The tag of a lock that excludes all others.
    pub const EXCLUSIVE: i32 = 1;
    /// In place of a receive's bytes, which are its sender's: it took a message but failed.
    pub const TRUNCATED: u64 = 1;

    /// The most that the format holds. Larger sizes are stored as this.
    pub const MOST_BYTES: u64 = crate::varint::MAX;

    pub const fn at(site: u32) -> Self {
        Self { site, comm: Self::NO_COMM, peer: CommRank::NONE, tag: 0, bytes: 0 }
    }

    pub const fn operand() -> Self {
        Self::at(Self::TRACER_SITE)
    }
}

pub(crate) const MAX_POLL_SITES: usize = 8;

#[derive(Clone, Copy, Default)]
pub(crate) struct PollSite {
    /// The communicator in the high half, the site in the low.
    pub key: u64,
    pub count: u64,
    pub inside: Ticks,
}

/// The item for failed polls.
#[derive(Default)]
pub(crate) struct PollRun {
    pub start: Ticks,
    pub end: Ticks,
    pub spinning: bool,
    pub site_count: usize,
    pub sites: [PollSite; MAX_POLL_SITES],
}

impl PollRun {
    pub fn sites(&self) -> &[PollSite] {
        &self.sites[..self.site_count]
    }
}

/// A rank of the communicator that a call names, or one of the constants, which are the same under every MPI.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, From)]
pub struct CommRank(pub i32);

impl CommRank {
    /// The call has no peer, or the status was not needed.
    pub const NONE: Self = Self(-1);
    /// `MPI_ANY_SOURCE`; in a collective's operand, every member.
    pub const ANY: Self = Self(-2);
    pub const PROC_NULL: Self = Self(-3);
    /// `MPI_ROOT`, on an intercommunicator.
    pub const ROOT: Self = Self(-4);
    pub const CANCELLED: Self = Self(-5);
    pub const FAILED: Self = Self(-6);
    /// A process of another job, such as a spawned one.
    pub const OUTSIDE: Self = Self(-7);

    /// Its position in the group; `None` for the constants.
    #[inline]
    pub fn position(self) -> Option<usize> {
        self.0.try_into().ok()
    }

    /// Two bits above any rank say that a source or tag is that of a status, in place of a wildcard.
    const ANY_SOURCE_BIT: i32 = 1 << 30;
    const ANY_TAG_BIT: i32 = 1 << 29;

    #[inline(always)]
    pub fn with_wildcards(self, any_source: bool, any_tag: bool) -> Self {
        let bits = i32::from(any_source) * Self::ANY_SOURCE_BIT + i32::from(any_tag) * Self::ANY_TAG_BIT;
        if self.0 >= 0 { Self(self.0 | bits) } else { self }
    }

    /// The inverse of [`Self::with_wildcards`].
    pub fn without_wildcards(self) -> (Self, bool, bool) {
        let bits = self.0.max(0) & (Self::ANY_SOURCE_BIT | Self::ANY_TAG_BIT);
        (Self(self.0 ^ bits), bits & Self::ANY_SOURCE_BIT != 0, bits & Self::ANY_TAG_BIT != 0)
    }
}
