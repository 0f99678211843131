//! The memory that a call reads and writes. An argument that the standard says is ignored is never looked at.

use std::ops::Range;
use std::sync::Arc;

use rankscope_abi::{Abi, Handle};
use rankscope_format::function::Role;
use rankscope_format::{Class, Collective};

use super::datatypes::Datatype;
use crate::linking::invocation::Invocation;
use crate::mpi::communicators::Groups;

/// In order of their starts.
pub type Blocks = Vec<Range<i64>>;

pub struct Buffer {
    pub address: usize,
    pub datatype: Arc<Datatype>,
    /// Each one's displacement and count, in elements.
    pub pieces: Vec<(i64, u64)>,
    /// In a collective, so many elements have the signature of every other member's.
    pub shared: u64,
    /// False if a part of it stays the caller's own.
    pub is_exclusive: bool,
}

impl Buffer {
    /// `None` where they are unknown.
    pub fn blocks(&self) -> Option<Blocks> {
        let (layout, mut blocks) = (self.datatype.layout.as_ref().filter(|_| self.is_exclusive)?, Blocks::new());
        for &(displacement, count) in &self.pieces {
            let base = (self.address as i64).checked_add(displacement.checked_mul(layout.extent)?)?;
            layout.place(base, count, &mut blocks)?;
        }
        blocks.sort_unstable_by_key(|block| block.start);
        Some(blocks).filter(|blocks| !blocks.is_empty())
    }

    pub fn bytes(&self) -> u64 {
        self.pieces.iter().fold(0_u64, |sum, piece| sum.saturating_add(piece.1)).saturating_mul(self.datatype.size)
    }
}

/// The arguments of one direction. Of each list, the first that the function has counts.
struct Side {
    address: [Role; 2],
    count: [Role; 2],
    datatype: [Role; 2],
    counts: Role,
    displacements: Role,
}

const READ: Side = Side {
    address: [Role::sendbuf, Role::buffer],
    count: [Role::origincount, Role::count],
    datatype: [Role::origintype, Role::datatype],
    counts: Role::counts,
    displacements: Role::displs,
};
const WRITTEN: Side = Side {
    address: [Role::recvbuf, Role::buffer],
    count: [Role::recvcount, Role::count],
    datatype: [Role::recvtype, Role::datatype],
    counts: Role::recvcounts,
    displacements: Role::recvdispls,
};

/// How much of a buffer a call uses.
#[derive(Clone, Copy)]
enum Extent {
    Nothing,
    Count,
    /// A count for each member.
    AllMembers,
    /// The same, one after another.
    Packed,
    /// This member's, out of those.
    OwnShare,
}

/// What a call that has succeeded reads, and what it writes.
pub fn of_call(
    call: &Invocation,
    abi: &Abi,
    groups: Option<&Groups>,
    ignores_origin: bool,
    mut describe: impl FnMut(Handle) -> Option<Arc<Datatype>>,
) -> [Option<Buffer>; 2] {
    let (members, own) = groups.map_or((0, 0), |groups| (groups.local.len(), groups.own_rank));
    let is_in_place = [Role::sendbuf, Role::recvbuf].iter().any(|&role| call.get(role) == Some(abi.in_place));
    let [read, written] = extents(call, abi, groups);
    let mut buffer = |side: Side, extent: Extent| {
        let address = side.address.iter().find_map(|&role| call.get(role)).filter(|&it| it != abi.in_place)?;
        let count = side.count.iter().find_map(|&role| call.count(role));
        let count_of = |role, member| call.count_at(role, member).or(count).unwrap_or(0);
        let all_counts = || (0..members).map(|member| count_of(side.counts, member));
        let one = |count: u64| (vec![(0, count)], count);
        let (pieces, shared) = match extent {
            Extent::Nothing => return None,
            Extent::Count => one(count.unwrap_or(1)),
            Extent::OwnShare => one(count_of(Role::counts, own)),
            Extent::Packed => one(all_counts().fold(0, u64::saturating_add)),
            Extent::AllMembers if call.has(side.displacements) => {
                let displacements = (0..members).map_while(|member| call.number_at(side.displacements, member));
                // Members of an all-to-all that exchange nothing may have different types.
                let is_pairwise = call.info().class == Class::Collective(Collective::Alltoall);
                let shared = if is_pairwise { all_counts().min() } else { all_counts().max() };
                (displacements.zip(all_counts()).collect(), shared?)
            }
            Extent::AllMembers => (vec![(0, count?.saturating_mul(members as u64))], count?),
        };
        let datatype = side.datatype.iter().find_map(|&role| call.get(role));
        let datatype = describe(abi.handle(datatype.filter(|_| pieces.iter().any(|piece| piece.1 > 0))?))?;
        let is_exclusive = !(is_in_place && matches!(extent, Extent::AllMembers) && call.has(Role::peer));
        Some(Buffer { address, datatype, pieces, shared, is_exclusive })
    };
    [buffer(READ, if ignores_origin { Extent::Nothing } else { read }), buffer(WRITTEN, written)]
}

fn extents(call: &Invocation, abi: &Abi, groups: Option<&Groups>) -> [Extent; 2] {
    use Collective::*;
    use Extent::*;
    let only_if = |holds, extent| if holds { extent } else { Nothing };
    let Class::Collective(kind) = call.info().class else {
        let is_real = |role| call.int(role) != Some(abi.proc_null);
        // The parts of a partitioned buffer are the application's in turn.
        let is_whole = !call.has(Role::partitions) && !receives_no_message(call);
        let sender = if call.has(Role::source) { Role::source } else { Role::peer };
        return [Role::peer, sender].map(|role| only_if(is_whole && is_real(role), Count));
    };
    let Some(groups) = groups.filter(|groups| groups.remote.is_empty()) else { return [Nothing; 2] };
    let is_root = call.int(Role::peer) == Some(groups.own_rank as i32);
    match kind {
        Broadcast => [only_if(is_root, Count), only_if(!is_root, Count)],
        Scatter => [only_if(is_root, AllMembers), Count],
        Gather => [Count, only_if(is_root, AllMembers)],
        Reduce => [Count, only_if(is_root, Count)],
        Allreduce => [Count, Count],
        Scan => [Count, only_if(groups.own_rank > 0, Count)],
        Allgather => [Count, AllMembers],
        Alltoall => [AllMembers, AllMembers],
        ReduceScatter => [Packed, OwnShare],
        Barrier | NeighbourAllgather | NeighbourAlltoall => [Nothing; 2],
    }
}

/// A matched receive may be of `MPI_MESSAGE_NO_PROC`, which cannot be told afterwards; its buffer is then often null.
fn receives_no_message(call: &Invocation) -> bool {
    call.info().class == Class::MatchedReceive && call.pointer(Role::recvbuf).is_none()
}
