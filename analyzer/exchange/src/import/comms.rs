//! The communicators, windows and files of one rank, each defined when it is first used.

use rankscope_format::record::{Communicator, CommunicatorKind, Record};
use rankscope_format::{Arguments, CommRank, Members, synthetic};
use rustc_hash::FxHashMap;

use super::archive::Archive;

/// OTF2's number for a window, or for the communicator of anything else.
pub type Reference = (CommunicatorKind, u32);

pub struct Known {
    pub id: u32,
    /// The group that peers are ranks of.
    peers: Members,
    events_name_world_ranks: bool,
    positions: FxHashMap<i32, CommRank>,
}

impl Known {
    /// The communicator's rank for one that an event gives.
    pub fn peer(&mut self, peer: CommRank) -> CommRank {
        if self.events_name_world_ranks && peer.0 >= 0 { self.position(peer.0) } else { peer }
    }

    pub fn position(&mut self, world_rank: i32) -> CommRank {
        if self.positions.is_empty() {
            self.positions = self.peers.iter().zip((0..).map(CommRank)).collect();
        }
        self.positions.get(&world_rank).copied().unwrap_or(CommRank::OUTSIDE)
    }
}

pub struct Communicators<'a> {
    archive: &'a Archive,
    rank: u32,
    known: FxHashMap<Reference, Option<Known>>,
}

impl<'a> Communicators<'a> {
    pub fn new(archive: &'a Archive, rank: u32) -> Self {
        Self { archive, rank, known: FxHashMap::default() }
    }

    pub fn get(&mut self, reference: Reference, file: &mut synthetic::Rank) -> Option<&mut Known> {
        let id = Arguments::WORLD + 1 + self.known.len() as u32;
        self.known.entry(reference).or_insert_with(|| define(self.archive, self.rank, reference, id, file)).as_mut()
    }
}

fn define(archive: &Archive, rank: u32, reference: Reference, id: u32, file: &mut synthetic::Rank) -> Option<Known> {
    let (kind, number) = reference;
    let window = if kind == CommunicatorKind::Window { Some(archive.windows.get(&number)?) } else { None };
    let (name, first, second) = archive.comms.get(&window.map_or(number, |window| window.1))?;
    let members_of = |group| {
        let members = archive.groups.get(group)?.members.clone();
        Some(members.unwrap_or_else(|| [rank as i32].into_iter().collect()))
    };
    let (mut members, mut remote) = (members_of(first)?, second.as_ref().map_or(Some(Members::default()), members_of)?);
    if remote.iter().any(|member| member == rank as i32) {
        std::mem::swap(&mut members, &mut remote);
    }
    let group = archive.groups.get(first)?;
    let peers = if remote.is_empty() { members.clone() } else { remote.clone() };
    let events_name_world_ranks = group.events_name_world_ranks;
    let known = Known { id, peers, events_name_world_ranks, positions: FxHashMap::default() };
    let is_world = kind == CommunicatorKind::Communicator && archive.world == Some(number);
    if is_world && members == Members::world(archive.ranks.len() as u32) {
        return Some(Known { id: Arguments::WORLD, ..known });
    }
    // One definition stands for every rank's MPI_COMM_SELF.
    let owner = if group.members.is_none() { u64::from(rank) + 1 } else { 0 };
    let identity = (kind as u64 + 1) << 60 | owner << 32 | u64::from(number);
    file.record(&Record::Communicator(Communicator { id, identity, kind, members, remote, site: 0 }));
    file.record(&Record::CommunicatorName { comm: id, name: window.map_or(name, |window| &window.0).clone() });
    Some(known)
}
