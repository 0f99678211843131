//! Sends, receives, collectives and transfers, apart from the calls that start and complete them.

use rankscope_format::Function;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::calls::Arguments;
use crate::ids::{CallRef, Row, WorldRank};

/// Something that one call starts and one call, perhaps the same, completes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Operation {
    pub started: Row,
    /// A row, or one of the constants below.
    pub completed: Row,
    /// Indexes the rank's argument sets, with wildcards resolved.
    pub arguments: u32,
    /// The other end in the peer's list, or the number of a collective's [`Instance`].
    pub matched: u32,
}

impl Operation {
    pub const PENDING: Row = Row(u32::MAX);
    pub const FREED: Row = Row(u32::MAX - 1);
    /// Cancelled or failed.
    pub const VOID: Row = Row(u32::MAX - 2);
    pub const UNMATCHED: u32 = u32::MAX;

    #[inline]
    pub fn completed(&self) -> Option<Row> {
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
    pub probes: Vec<(Row, u32)>,
    /// The operations that a thread's last call waits for, by that call's row.
    pub awaited: Vec<(Row, Kind, u32)>,
    /// Those of them that are receives, with the bytes that fit, where that is known.
    pub capacities: Vec<(u32, u64)>,
    /// The waits that left other requests with the same handle open, so that which they completed is a guess. In order.
    pub ambiguous_waits: Vec<Row>,
    /// For each partitioned send, the row that declared its last partition ready.
    pub last_partitions: FxHashMap<u32, Row>,
    /// Partitioned and persistent collective requests match by the order in which they were made, not started.
    /// Each has an argument set of its own, listed here with that ordinal from 1 and the row that made it.
    pub own_channels: FxHashMap<u32, (u32, Row)>,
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
    pub fn of_mut(&mut self, kind: Kind) -> &mut Vec<Operation> {
        match kind {
            Kind::Send => &mut self.sends,
            Kind::Receive => &mut self.receives,
            Kind::Collective => &mut self.collectives,
            Kind::Transfer => &mut self.transfers,
        }
    }

    #[inline]
    pub fn ordinal(&self, arguments: u32) -> u32 {
        if self.own_channels.is_empty() { 0 } else { self.own_channels.get(&arguments).map_or(0, |own| own.0) }
    }

    /// The row that holds a collective's arguments.
    pub fn defining_row(&self, operation: &Operation) -> Row {
        self.own_channels.get(&operation.arguments).map_or(operation.started, |own| own.1)
    }
}

/// A send with the receive that took it.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    pub sender: WorldRank,
    pub receiver: WorldRank,
    pub send: &'a Operation,
    pub receive: &'a Operation,
    /// The sender's: site, communicator, tag and bytes.
    pub arguments: &'a Arguments,
}

impl Message<'_> {
    pub fn sent(&self) -> CallRef {
        CallRef { rank: self.sender, row: self.send.started }
    }

    pub fn posted(&self) -> CallRef {
        CallRef { rank: self.receiver, row: self.receive.started }
    }
}

/// One collective operation, on all its members.
#[derive(Clone, Debug)]
pub struct Instance {
    pub comm: u32,
    pub function: Function,
    /// False if a member never entered, is not in the trace, or has another function or root.
    pub is_whole: bool,
    pub has_mixed_functions: bool,
}
