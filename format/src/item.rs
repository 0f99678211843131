//! The items of an event block. Every number is a varint unless noted.
//!
//! | item | bytes |
//! |---|---|
//! | block start | the tick that the first gap counts from, as 8 little-endian bytes |
//! | known signature | `FIRST_SIGNATURE` + its number in this block, then the tail |
//! | new signature | `DEFINE`, site × 4 + shape, scope, peer, tag, bytes, then the tail |
//! | tail | a handle if the shape has `HANDLE`; gap and duration unless it has `PART` |
//! | handle | its number in this block + 1, or 0 and the handle XOR the last new one |
//! | mark | `MARK`, region × 2 + whether it ends, ticks since the last call's end |
//! | failed polls | `POLLS`, gap, span, sites × 2 + spinning, and per site: scope × 2³² + site, count, ticks inside |
//!
//! A call's parts come before it. Numbers start afresh in each block, so that blocks decode alone.

use serde::{Deserialize, Serialize};

pub(crate) const DEFINE: u64 = 0;
pub(crate) const POLLS: u64 = 1;
pub(crate) const MARK: u64 = 2;
pub(crate) const FIRST_SIGNATURE: u64 = 3;

pub(crate) const HANDLE: u64 = 1;
pub(crate) const PART: u64 = 2;

/// Everything about a call except its times and handles. Programs repeat a few of these.
///
/// A call's own signature says what it sends or, if it only receives, from whom. Its parts say what
/// else it receives, or which requests it starts or completes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Signature {
    /// The function and call path: a [`crate::record::Site`].
    pub site: u32,
    /// The communicator, window or file: a [`crate::record::Scope`].
    pub scope: u32,
    /// A rank of the scope, or one of [`peer`]. The root, for a collective.
    pub peer: i32,
    pub tag: i32,
    pub bytes: u64,
}

impl Signature {
    /// The site of parts, and of the tracer's own pauses.
    pub const TRACER_SITE: u32 = 0;
    pub const NO_SCOPE: u32 = 0;
    pub const WORLD: u32 = 1;
    pub const ANY_TAG: i32 = -1;
    /// The tag of a lock that excludes all others.
    pub const EXCLUSIVE: i32 = 1;
    /// In place of a receive's bytes, which are its sender's: it took a message but failed.
    pub const TRUNCATED: u64 = 1;

    /// The most that the format holds. Larger sizes are stored as this.
    pub const MOST_BYTES: u64 = crate::varint::MAX;

    pub const fn at(site: u32) -> Self {
        Self { site, scope: Self::NO_SCOPE, peer: peer::NONE, tag: 0, bytes: 0 }
    }

    pub const fn part() -> Self {
        Self::at(Self::TRACER_SITE)
    }
}

pub(crate) const MAX_POLL_SITES: usize = 8;

#[derive(Clone, Copy, Default)]
pub(crate) struct PollSite {
    /// The scope in the high half, the site in the low.
    pub key: u64,
    pub count: u64,
    pub inside: u64,
}

/// The item for failed polls.
#[derive(Default)]
pub(crate) struct PollRun {
    pub start: u64,
    pub end: u64,
    pub spinning: bool,
    pub site_count: usize,
    pub sites: [PollSite; MAX_POLL_SITES],
}

impl PollRun {
    pub fn sites(&self) -> &[PollSite] {
        &self.sites[..self.site_count]
    }
}

/// What stands in [`Signature::peer`] when it is not a rank. The same under every MPI.
pub mod peer {
    /// The call has no peer, or the status was not needed.
    pub const NONE: i32 = -1;
    /// `MPI_ANY_SOURCE`; in a collective's part, every member.
    pub const ANY: i32 = -2;
    pub const PROC_NULL: i32 = -3;
    /// `MPI_ROOT`, on an intercommunicator.
    pub const ROOT: i32 = -4;
    pub const CANCELLED: i32 = -5;
    pub const FAILED: i32 = -6;
    /// A process of another job, such as a spawned one.
    pub const OUTSIDE: i32 = -7;
}
