//! What is known of a call besides its times. These are the format's types in the run's terms: its sites and
//! communicators, world ranks and nanoseconds.

use rankscope_format::{Arguments as Stored, CommRank, limits};
use serde::{Deserialize, Serialize};

use crate::ids::{Row, SiteId, WorldRank};
use crate::time::Ns;

/// What a call sends or, if it only receives, from whom. Programs repeat a few of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Arguments {
    pub site: SiteId,
    /// Indexes [`crate::Trace::comms`].
    pub comm: u32,
    /// The root, for a collective.
    pub peer: Peer,
    pub tag: i32,
    pub bytes: u64,
}

impl Arguments {
    pub const NO_COMM: u32 = Stored::NO_COMM;
    pub const WORLD: u32 = Stored::WORLD;
    pub const ANY_TAG: i32 = Stored::ANY_TAG;
    pub const EXCLUSIVE: i32 = Stored::EXCLUSIVE;
    pub const TRUNCATED: u64 = Stored::TRUNCATED;
    pub const MOST_BYTES: u64 = Stored::MOST_BYTES;
}

/// The other end of a call: a rank of the job, or one of the constants, which mean what [`CommRank`]'s do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Peer(i32);

impl Peer {
    pub const NONE: Self = Self(CommRank::NONE.0);
    pub const ANY: Self = Self(CommRank::ANY.0);
    pub const PROC_NULL: Self = Self(CommRank::PROC_NULL.0);
    pub const CANCELLED: Self = Self(CommRank::CANCELLED.0);
    pub const FAILED: Self = Self(CommRank::FAILED.0);
    pub const OUTSIDE: Self = Self(CommRank::OUTSIDE.0);

    /// A rank whose communicator is not known, such as the source in a status, is kept below all the constants.
    const FIRST_UNTRANSLATED: i32 = i32::MIN;

    /// A constant stays itself. A rank is no world rank, and only [`Self::comm_rank`] gives it back.
    #[inline]
    pub fn untranslated(rank: CommRank) -> Self {
        match rank.0 {
            number @ 0.. => Self(Self::FIRST_UNTRANSLATED + number.min(limits::RANKS as i32)),
            number if number < Self::OUTSIDE.0 => Self::NONE,
            constant => Self(constant),
        }
    }

    #[inline]
    pub fn comm_rank(self) -> Option<CommRank> {
        (self.0 < Self::OUTSIDE.0).then(|| CommRank(self.0 - Self::FIRST_UNTRANSLATED))
    }

    #[inline]
    pub fn rank(self) -> Option<WorldRank> {
        self.0.try_into().ok().map(WorldRank)
    }
}

impl From<WorldRank> for Peer {
    #[inline]
    fn from(rank: WorldRank) -> Self {
        Self(rank.0 as i32)
    }
}

impl From<Peer> for i64 {
    /// The world rank, or the constant's number in the format.
    fn from(peer: Peer) -> Self {
        if peer.comm_rank().is_some() { Peer::NONE } else { peer }.0.into()
    }
}

/// A request that a call starts or completes, or something that it receives.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Operand {
    pub call: Row,
    /// Indexes the rank's argument sets.
    pub arguments: u32,
    /// Equal for equal handles, or [`Self::NO_HANDLE`].
    pub handle: u32,
}

impl Operand {
    pub const NO_HANDLE: u32 = rankscope_format::events::Operand::NO_HANDLE;
}

/// Marks a row as failed polls. A spin's row covers all its time. Polls spread through work began at `from`,
/// and their row holds only the time inside MPI, gathered at the end.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Polls {
    pub call: Row,
    pub spinning: bool,
    pub count: u64,
    pub from: Ns,
}

/// Where a thread of an unfinished rank was last seen.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LastCall {
    pub row: Row,
    /// False if the thread had just left the call: a failed poll.
    pub in_progress: bool,
    /// Indexes the rank's argument sets.
    pub arguments: u32,
    /// The handles of the latest call that took any requests.
    pub awaited: Vec<u32>,
    pub awaited_is_whole: bool,
    /// The source and tag, if the call is a send-receive.
    pub receives_from: (CommRank, i32),
    /// The bytes that fit the latest receives with those handles, or with [`Operand::NO_HANDLE`] the latest blocking one.
    pub capacities: Vec<(u32, u64)>,
}

/// Sums over those of a site's calls whose events were not kept.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Total {
    pub calls: u64,
    pub time: Ns,
    pub bytes: u64,
    pub first_end: Ns,
    pub last_start: Ns,
}
