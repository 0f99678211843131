//! Who talked to whom: requests to their operations, sends to receives, collectives to each other.

mod collectives;
mod epochs;
mod locks;
mod messages;
mod order;
mod requests;
mod wiring;

use rankscope_format::{Members, Signature, peer};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use self::collectives::Instance;
pub(crate) use self::locks::lock_needs;
pub(crate) use self::requests::pair_requests;
use self::wiring::Wiring;
use crate::needs;
use crate::quality::{Anomaly, Quality};
use crate::rank::{Ending, Rank};
use crate::run::{CallRef, Run};

/// Something that one call starts and one call, perhaps the same, completes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Operation {
    pub started: u32,
    /// A row, or one of the constants below.
    completed: u32,
    /// Indexes the rank's signatures, with wildcards resolved.
    pub signature: u32,
    /// The other end in the peer's list, or a collective's entry in [`Run::collectives`].
    matched: u32,
}

impl Operation {
    const PENDING: u32 = u32::MAX;
    const FREED: u32 = u32::MAX - 1;
    /// Cancelled or failed.
    const VOID: u32 = u32::MAX - 2;
    const UNMATCHED: u32 = u32::MAX;

    #[inline]
    pub fn completed(&self) -> Option<u32> {
        (self.completed < Self::VOID).then_some(self.completed)
    }

    #[inline]
    pub fn matched(&self) -> Option<u32> {
        (self.matched != Self::UNMATCHED).then_some(self.matched)
    }

    pub fn is_pending(&self) -> bool {
        self.completed == Self::PENDING
    }

    pub fn is_void(&self) -> bool {
        self.completed == Self::VOID
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Send,
    Receive,
    Collective,
    /// A one-sided access or an independent file access.
    Transfer,
}

impl Kind {
    pub const ALL: [Self; 4] = [Self::Send, Self::Receive, Self::Collective, Self::Transfer];
}

/// A rank's operations, each list in the order started.
#[derive(Default, Serialize, Deserialize)]
pub struct Operations {
    pub sends: Vec<Operation>,
    pub receives: Vec<Operation>,
    pub collectives: Vec<Operation>,
    pub transfers: Vec<Operation>,
    /// Each probe's row, with the receive that takes the message it found.
    pub probes: Vec<(u32, u32)>,
    /// The operations that a thread's last call waits for, by that call's row.
    pub awaited: Vec<(u32, Kind, u32)>,
    /// For each partitioned send, the row that declared its last partition ready.
    pub last_partitions: FxHashMap<u32, u32>,
    /// Partitioned and persistent collective requests match by the order in which they were made, not started.
    /// Each has a signature of its own, listed here with that ordinal from 1 and the row that made it.
    own_channels: FxHashMap<u32, (u32, u32)>,
}

impl Operations {
    pub fn of(&self, kind: Kind) -> &[Operation] {
        match kind {
            Kind::Send => &self.sends,
            Kind::Receive => &self.receives,
            Kind::Collective => &self.collectives,
            Kind::Transfer => &self.transfers,
        }
    }

    #[inline]
    fn of_mut(&mut self, kind: Kind) -> &mut Vec<Operation> {
        match kind {
            Kind::Send => &mut self.sends,
            Kind::Receive => &mut self.receives,
            Kind::Collective => &mut self.collectives,
            Kind::Transfer => &mut self.transfers,
        }
    }

    #[inline]
    fn ordinal(&self, signature: u32) -> u32 {
        if self.own_channels.is_empty() { 0 } else { self.own_channels.get(&signature).map_or(0, |own| own.0) }
    }

    /// The row that holds a collective's arguments.
    pub fn defining_row(&self, operation: &Operation) -> u32 {
        self.own_channels.get(&operation.signature).map_or(operation.started, |own| own.1)
    }
}

/// For each of a rank's scopes, the group that its peers are ranks of.
pub(crate) struct PeerGroups {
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

/// A send with the receive that took it.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub sender: u32,
    pub receiver: u32,
    pub send: &'a Operation,
    pub receive: &'a Operation,
    /// The sender's: site, scope, tag and bytes.
    pub signature: &'a Signature,
}

impl Message<'_> {
    pub fn sent(&self) -> CallRef {
        CallRef { rank: self.sender, row: self.send.started }
    }

    pub fn posted(&self) -> CallRef {
        CallRef { rank: self.receiver, row: self.receive.started }
    }
}

impl Rank {
    #[inline]
    pub fn signature_for(&self, operation: &Operation) -> &Signature {
        &self.signatures[operation.signature as usize]
    }
}

impl Run {
    /// The message of a rank's send or receive, if the other end is known.
    #[inline]
    pub fn message(&self, rank: u32, kind: Kind, index: u32) -> Option<Message<'_>> {
        let own = &self.ranks[rank as usize];
        let operation = &own.operations.of(kind)[index as usize];
        let other_index = operation.matched()? as usize;
        let peer = own.signature_for(operation).peer as u32;
        let other = || &self.ranks[peer as usize];
        match kind {
            Kind::Send => {
                let receive = &other().operations.receives[other_index];
                Some(Message {
                    sender: rank,
                    receiver: peer,
                    send: operation,
                    receive,
                    signature: own.signature_for(operation),
                })
            }
            Kind::Receive => {
                let other = other();
                let send = &other.operations.sends[other_index];
                Some(Message {
                    sender: peer,
                    receiver: rank,
                    send,
                    receive: operation,
                    signature: other.signature_for(send),
                })
            }
            Kind::Collective | Kind::Transfer => None,
        }
    }

    /// The messages delivered to a rank, in the order in which their receives were posted.
    pub fn messages_to(&self, receiver: u32) -> impl Iterator<Item = Message<'_>> {
        let rank = &self.ranks[receiver as usize];
        let all = (0..rank.operations.receives.len() as u32)
            .filter_map(move |index| self.message(receiver, Kind::Receive, index));
        all.filter(|message| {
            !message.receive.is_pending() && rank.signature_for(message.receive).bytes != Signature::TRUNCATED
        })
    }
}

/// Matches everything, and gives each rank the needs that follow.
pub(crate) fn match_all(run: &mut Run) {
    messages::match_messages(run);
    collectives::match_collectives(run);
    let mut wiring = Wiring::new(run);
    let found = run.ranks.map_own(|rank, number| {
        let mut wired = wiring.wire(rank, number);
        needs::extend(&mut wired.needs, needs::of_messages(run, rank, number));
        wired
    });
    let is_chained = std::mem::take(&mut wiring.is_chained);
    let found = found.into_iter().zip(epochs::epoch_needs(run)).collect();
    run.gates.is_chained = is_chained;
    run.ranks.update(found, |rank, (wired, epochs)| {
        (rank.entries, rank.needs) = (wired.entries, wired.needs);
        needs::extend(&mut rank.needs, epochs);
    });
    run.quality.absorb(count_leftovers(run));
}

fn count_leftovers(run: &Run) -> Quality {
    // In a job that did not finish, loose ends are to be expected.
    let is_complete = run.is_complete();
    // Where one rank's events stop at the size limit, its partners' go on, and that is no fault of the program.
    let has_only_totals = |peer: i32| run.ranks.outline_of_peer(peer).is_some_and(|rank| !rank.totals.is_empty());
    let count = |quality: &mut Quality, rank: &Rank, number: u32| {
        for (kind, unmatched) in [(Kind::Send, Anomaly::UnmatchedSends), (Kind::Receive, Anomaly::UnmatchedReceives)] {
            for operation in rank
                .operations
                .of(kind)
                .iter()
                .filter(|operation| operation.matched().is_none() && !operation.is_void())
            {
                let signature = rank.signature_for(operation);
                let anomaly = match signature.peer {
                    _ if operation.is_pending() && (kind == Kind::Receive || !is_complete) => continue,
                    _ if signature.scope == Signature::NO_SCOPE => Anomaly::UnknownScopes,
                    peer if has_only_totals(peer) || !rank.totals.is_empty() => continue,
                    peer::OUTSIDE => Anomaly::OutsideMessages,
                    peer::ANY | peer::NONE if kind == Kind::Receive => Anomaly::UnknownWildcards,
                    _ if signature.tag == Signature::ANY_TAG => Anomaly::UnknownWildcards,
                    _ => unmatched,
                };
                quality.add(anomaly, number, 1);
            }
        }
        if rank.ending == Ending::Finalized && rank.unsound.is_none() {
            let all = Kind::ALL.into_iter().flat_map(|kind| rank.operations.of(kind));
            quality.add(
                Anomaly::UncompletedRequests,
                number,
                all.filter(|operation| operation.is_pending()).count() as u64,
            );
        }
    };
    run.ranks.fold(Quality::default, count, Quality::absorb)
}
