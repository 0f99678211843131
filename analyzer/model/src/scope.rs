//! Communicators, windows and files.

use rankscope_format::record::ScopeKind;
use rankscope_format::{Members, peer};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// A communicator, window or file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scope {
    pub kind: ScopeKind,
    /// As the application named it, or empty.
    pub name: String,
    pub members: Members,
    /// The second group of an intercommunicator.
    pub remote: Members,
    /// The site that made it, or 0.
    pub site: u32,
}

impl Scope {
    /// Among the members and then the second group.
    pub fn position(&self, rank: u32) -> Option<usize> {
        self.members.position(rank as i32).or_else(|| Some(self.members.len() + self.remote.position(rank as i32)?))
    }

    /// Those of both groups that belong to a job of so many ranks.
    pub fn ranks_in_job(&self, ranks: usize) -> impl Iterator<Item = u32> {
        self.members
            .iter()
            .chain(self.remote.iter())
            .map(|rank| rank as u32)
            .filter(move |&rank| (rank as usize) < ranks)
    }
}

/// For each of a rank's scopes, the group that its peers are ranks of.
#[derive(Default)]
pub struct PeerGroups {
    pub groups: FxHashMap<u32, Members>,
    pub ranks: u32,
}

impl PeerGroups {
    pub fn world_rank(&self, scope: u32, peer: i32) -> i32 {
        match (usize::try_from(peer), self.groups.get(&scope)) {
            (Err(_), _) => peer,
            (_, None) => peer::NONE,
            (Ok(index), Some(group)) => {
                Some(group.get(index)).filter(|&rank| (rank as u32) < self.ranks).unwrap_or(peer::OUTSIDE)
            }
        }
    }
}
