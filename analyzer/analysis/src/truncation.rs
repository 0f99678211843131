//! Messages that are longer than their receives allow.

use rankscope_graph::Run;
use rankscope_model::{Arguments, Kind, Operation, Rank, SiteId, WorldRank};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Truncation {
    pub sender: WorldRank,
    pub send: SiteId,
    pub receive: SiteId,
    pub bytes: u64,
    /// `None` where only MPI's error tells.
    pub capacity: Option<u64>,
}

/// Of one of a rank's receives. `capacity` is what it could take, if that is known.
pub fn of_receive(run: &Run, receiver: WorldRank, index: u32, capacity: Option<u64>) -> Option<Truncation> {
    let message = run.message(receiver, Kind::Receive, index)?;
    let (sender, send, bytes) = (message.sender, message.arguments.site, message.arguments.bytes);
    let receive = run.ranks[receiver].arguments_for(message.receive).site;
    capacity.is_none_or(|capacity| bytes > capacity).then_some(Truncation { sender, send, receive, bytes, capacity })
}

/// How many of a rank's receives are surely paired with their own messages. A wildcard that has not completed may
/// have taken any, and where threads share a tag the trace cannot tell which message was whose.
pub fn surely_paired(rank: &Rank) -> usize {
    let is_open = |receive: &Operation| {
        let &Arguments { peer, tag, .. } = rank.arguments_for(receive);
        receive.matched().is_none() && !receive.is_void() && (peer.rank().is_none() || tag == Arguments::ANY_TAG)
    };
    let receives = &rank.operations.receives;
    if rank.threads.len() == 1 { receives.iter().position(is_open).unwrap_or(receives.len()) } else { 0 }
}

/// Among the receives that a rank's last call waits for. MPI ends the job there, unless it was told otherwise.
pub fn in_last_call(run: &Run, receiver: WorldRank) -> Option<Truncation> {
    let rank = &run.ranks[receiver];
    let is_sure = |index: u32, found: &Truncation| {
        let sending = run.ranks.metadata(found.sender);
        let has_all_calls = sending.lost_calls.is_none() && rank.lost_calls.is_none();
        has_all_calls && sending.threads.len() == 1 && (index as usize) < surely_paired(rank)
    };
    let mut capacities = rank.operations.capacities.iter();
    capacities
        .find_map(|&(index, capacity)| of_receive(run, receiver, index, Some(capacity)).filter(|it| is_sure(index, it)))
}
