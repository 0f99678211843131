//! Messages that are longer than their receives allow.

use rankscope_graph::Run;
use rankscope_model::{Kind, SiteId, WorldRank};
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

/// Among the receives that a rank's last call waits for. MPI ends the job there, unless it was told otherwise.
pub fn in_last_call(run: &Run, receiver: WorldRank) -> Option<Truncation> {
    let mut capacities = run.ranks[receiver].operations.capacities.iter();
    capacities.find_map(|&(index, capacity)| of_receive(run, receiver, index, Some(capacity)))
}
