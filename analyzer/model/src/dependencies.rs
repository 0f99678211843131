//! Which entries into MPI, on other ranks, each call had to wait for.
//!
//! This one graph gives the waits, the constraints on the clock, and the order of a replay.

use serde::{Deserialize, Serialize};

use crate::ids::{CallRef, Row, WorldRank};
use crate::waits::Pattern;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Certainty {
    /// MPI's semantics demand it, so it holds whatever the clocks say.
    Certain,
    /// It holds if the prerequisite came before the call returned.
    Likely,
    /// It holds only if the call was seen to wait for it. Sends below the eager limit never do in a replay.
    Possible,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Dependency {
    /// The call that cannot return before `prerequisite`.
    pub row: Row,
    pub prerequisite: Prerequisite,
    pub pattern: Pattern,
    pub certainty: Certainty,
    /// Indexes the rank's receives for a late sender, its sends for a late receiver, or its collectives.
    pub operation: u32,
}

/// The entry into one call, or a join: the last of several entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Prerequisite(CallRef);

impl Prerequisite {
    const JOIN: WorldRank = WorldRank(u32::MAX);

    #[inline]
    pub fn of_join(join: u32) -> Self {
        Self(CallRef { rank: Self::JOIN, row: Row(join) })
    }

    #[inline]
    pub fn call(self) -> Option<CallRef> {
        (self.0.rank != Self::JOIN).then_some(self.0)
    }

    #[inline]
    pub fn join(self) -> Option<usize> {
        (self.0.rank == Self::JOIN).then_some(self.0.row.index())
    }
}

impl From<CallRef> for Prerequisite {
    fn from(call: CallRef) -> Self {
        Self(call)
    }
}

/// The entry into a call counts towards a join.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Arrival {
    pub row: Row,
    pub join: u32,
}
