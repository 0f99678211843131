//! Communicators, windows and files.

use rankscope_format::record::CommunicatorKind;
use rankscope_format::{CommRank, Members};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::calls::Peer;
use crate::ids::{SiteId, WorldRank};

/// A communicator, window or file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Communicator {
    pub kind: CommunicatorKind,
    /// As the application named it, or empty.
    pub name: String,
    pub members: Members,
    /// The second group of an intercommunicator.
    pub remote: Members,
    /// The site that made it, or [`SiteId::TRACER`].
    pub site: SiteId,
}

impl Communicator {
    /// Among the members and then the second group.
    pub fn position(&self, rank: WorldRank) -> Option<usize> {
        self.members.position(rank.0 as i32).or_else(|| Some(self.members.len() + self.remote.position(rank.0 as i32)?))
    }

    /// Those of both groups that belong to a job of so many ranks.
    pub fn ranks_in_job(&self, ranks: usize) -> impl Iterator<Item = WorldRank> {
        self.ranks().filter(move |rank| rank.index() < ranks)
    }

    /// Those of both groups. A process of another job gets a number past all ranks.
    pub fn ranks(&self) -> impl Iterator<Item = WorldRank> {
        self.members.iter().chain(self.remote.iter()).map(|rank| WorldRank(rank as u32))
    }
}

/// For each of a rank's communicators, the group that its peers are ranks of.
#[derive(Default)]
pub struct PeerGroups {
    pub groups: FxHashMap<u32, Members>,
    pub ranks: u32,
}

impl PeerGroups {
    pub fn world_rank(&self, comm: u32, peer: CommRank) -> Peer {
        match (peer.position(), self.groups.get(&comm)) {
            (None, _) => Peer::untranslated(peer),
            (_, None) => Peer::NONE,
            (Some(position), Some(group)) => match group.get(position) as u32 {
                rank if rank < self.ranks => WorldRank(rank).into(),
                _ => Peer::OUTSIDE,
            },
        }
    }
}
