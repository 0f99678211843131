//! Collectives: the bytes that this rank gives to other members, and whose data it needs.

use std::ffi::c_int;

use rankscope_abi::Neighbours;
use rankscope_format::function::Role;
use rankscope_format::{Arguments, Collective, CommRank};

use super::recording::Recording;
use crate::mpi::communicators::Communicator;

/// A sparse exchange lists its sources up to this many.
const MAX_LISTED_SOURCES: usize = 64;

/// The arguments that describe one direction's buffer.
#[derive(Clone, Copy)]
struct Side {
    count: Role,
    counts: Role,
    datatype: Role,
    datatypes: Role,
}

const SEND: Side =
    Side { count: Role::count, counts: Role::counts, datatype: Role::datatype, datatypes: Role::datatypes };
const RECEIVE: Side =
    Side { count: Role::recvcount, counts: Role::recvcounts, datatype: Role::recvtype, datatypes: Role::recvtypes };

pub fn collective(recording: &mut Recording, kind: Collective) -> c_int {
    if recording.forward() {
        // Moved out of the cache while the lane is written, because cloning the `Arc` costs an atomic operation.
        if let Some(comm) = recording.comm().and_then(Option::take) {
            recording.arguments.bytes = Exchange { recording, comm: &comm }.record(kind);
            if let Some(cached @ None) = recording.comm() {
                *cached = Some(comm);
            }
        }
    }
    recording.finish()
}

struct Exchange<'a, 'lane> {
    recording: &'a mut Recording<'lane>,
    comm: &'a Communicator,
}

impl Exchange<'_, '_> {
    /// Writes the operands, and returns the bytes sent.
    fn record(&mut self, kind: Collective) -> u64 {
        use Collective::*;
        let (call, root) = (&self.recording.call, self.recording.arguments.peer);
        let own = self.comm.groups.own_rank;
        let is_root = root == CommRank::ROOT || (self.comm.groups.remote.is_empty() && root == CommRank(own as i32));
        let in_place = call.get(Role::sendbuf) == Some(self.recording.abi().in_place);
        match kind {
            _ if root == CommRank::PROC_NULL => 0,
            Barrier => 0,
            Broadcast if is_root => self.block(SEND, 0),
            Broadcast => self.receives(CommRank::ANY, self.block(SEND, 0)),
            Scatter if is_root => self.all_blocks(SEND),
            Scatter => self.receives(CommRank::ANY, self.block(RECEIVE, 0)),
            Gather if is_root => self.receives_from_all(),
            Reduce if is_root => self.receives(CommRank::ANY, self.block(SEND, 0)),
            Gather | Reduce => self.block(SEND, 0),
            Allreduce | Scan => self.receives(CommRank::ANY, self.block(SEND, 0)) + self.block(SEND, 0),
            Allgather => {
                self.receives_from_all() + if in_place { self.block(RECEIVE, own) } else { self.block(SEND, 0) }
            }
            Alltoall => self.receives_from_all() + self.all_blocks(if in_place { RECEIVE } else { SEND }),
            ReduceScatter => {
                let whole = (0..self.comm.groups.local.len())
                    .fold(0u64, |sum, index| sum.saturating_add(self.block(SEND, index)));
                self.receives(CommRank::ANY, self.block(SEND, own)) + whole
            }
            NeighbourAllgather | NeighbourAlltoall => self.with_neighbours(kind == NeighbourAllgather),
        }
    }

    /// The bytes of one member's block.
    fn block(&self, side: Side, index: usize) -> u64 {
        let (recording, call) = (&*self.recording, &self.recording.call);
        let count = call.count(side.count).or_else(|| call.count_at(side.counts, index)).unwrap_or(0);
        let datatype = call.get(side.datatype).or_else(|| recording.handle_at(side.datatypes, index));
        datatype.map_or(0, |datatype| recording.bytes_of(count, datatype))
    }

    /// The members on the other side of the exchange.
    fn others(&self) -> (usize, impl Iterator<Item = usize> + use<>) {
        let groups = &self.comm.groups;
        let (size, own) = if groups.remote.is_empty() {
            (groups.local.len(), Some(groups.own_rank))
        } else {
            (groups.remote.len(), None)
        };
        (size - usize::from(own.is_some()), (0..size).filter(move |&index| Some(index) != own))
    }

    fn all_blocks(&self, side: Side) -> u64 {
        let (count, others) = self.others();
        match self.recording.call.has(side.counts) {
            true => others.fold(0, |sum, index| sum.saturating_add(self.block(side, index))),
            false => self.block(side, 0).saturating_mul(count as u64),
        }
    }

    /// Returns 0, as receiving sends nothing.
    fn receives(&mut self, peer: CommRank, bytes: u64) -> u64 {
        if bytes > 0 {
            self.recording.operand(Arguments { comm: self.comm.id, peer, bytes, ..Arguments::operand() }, None);
        }
        0
    }

    fn receives_from_all(&mut self) -> u64 {
        let call = &self.recording.call;
        let (count, others) = self.others();
        let sources = match call.has(Role::recvcounts) {
            true => others.filter(|&index| self.block(RECEIVE, index) > 0).count(),
            false => count,
        };
        if sources == count || sources > MAX_LISTED_SOURCES {
            return self
                .receives(if sources == count { CommRank::ANY } else { CommRank::NONE }, self.all_blocks(RECEIVE));
        }
        self.others().1.map(|index| self.receives(CommRank(index as i32), self.block(RECEIVE, index))).sum()
    }

    fn with_neighbours(&mut self, one_buffer: bool) -> u64 {
        let Neighbours { sources, destinations } = self.comm.neighbours.get_or_init(|| {
            self.recording
                .as_overhead(|recording| recording.mpi().neighbours(recording.comm_key()?.1))
                .flatten()
                .unwrap_or_default()
        });
        let real = |&(_, &rank): &(usize, &c_int)| rank >= 0;
        for (index, &source) in sources.iter().enumerate().filter(real) {
            self.receives(CommRank(source), self.block(RECEIVE, index));
        }
        let blocks = destinations.iter().enumerate().filter(real).map(|(index, _)| self.block(SEND, index));
        blocks.take(if one_buffer { 1 } else { usize::MAX }).fold(0, u64::saturating_add)
    }
}
