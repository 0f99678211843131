//! A trace in which every operation knows its partners.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;

use rankscope_exec::Transferable;
use rankscope_model::{Arguments, Arrival, CallRef, Instance, Kind, Message, Operation, Rank, Trace, WorldRank};

pub struct Matched {
    pub(crate) trace: Trace,
    pub collectives: Vec<Instance>,
    /// By join: whether it also waits for the one before, as in a scan. The first joins are those of `collectives`,
    /// at which all their members arrive.
    pub(crate) is_chained: Vec<bool>,
}

impl Deref for Matched {
    type Target = Trace;

    #[inline]
    fn deref(&self) -> &Trace {
        &self.trace
    }
}

impl Matched {
    /// The message of a rank's send or receive, if the other end is known.
    #[inline]
    pub fn message(&self, rank: WorldRank, kind: Kind, index: u32) -> Option<Message<'_>> {
        let own = &self.ranks[rank];
        let operation = &own.operations.of(kind)[index as usize];
        let other_index = operation.matched()? as usize;
        let peer = own.arguments_for(operation).peer.rank()?;
        let other = || &self.ranks[peer];
        match kind {
            Kind::Send => {
                let receive = &other().operations.receives[other_index];
                Some(Message {
                    sender: rank,
                    receiver: peer,
                    send: operation,
                    receive,
                    arguments: own.arguments_for(operation),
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
                    arguments: other.arguments_for(send),
                })
            }
            Kind::Collective | Kind::Transfer => None,
        }
    }

    /// The messages delivered to a rank, in the order in which their receives were posted.
    pub fn messages_to(&self, receiver: WorldRank) -> impl Iterator<Item = Message<'_>> {
        let rank = &self.ranks[receiver];
        let all = (0..rank.operations.receives.len() as u32)
            .filter_map(move |index| self.message(receiver, Kind::Receive, index));
        all.filter(|message| {
            !message.receive.is_pending() && rank.arguments_for(message.receive).bytes != Arguments::TRUNCATED
        })
    }

    /// The calls that started some instances, each with the arguments of its operation, in order of rank.
    pub fn member_calls(&self, instances: &BTreeSet<u32>) -> BTreeMap<u32, Vec<(CallRef, Arguments)>> {
        member_calls(self, instances)
    }

    pub(crate) fn join_count(&self) -> usize {
        self.is_chained.len()
    }

    /// For each join, the values of the calls that arrive at it, merged.
    pub(crate) fn over_arrivals<T: Transferable + Clone>(
        &self,
        none: T,
        value: impl Fn(&Rank, CallRef) -> T,
        absorb: impl Fn(&mut T, T),
    ) -> Vec<T> {
        let mut all = vec![none; self.join_count()];
        for (rank, number) in self.ranks.own_numbered() {
            for &Arrival { row, join } in &rank.arrivals {
                absorb(&mut all[join as usize], value(rank, CallRef { rank: number, row }));
            }
        }
        self.workers().merge_each(all, absorb)
    }
}

pub(crate) fn member_calls(trace: &Trace, instances: &BTreeSet<u32>) -> BTreeMap<u32, Vec<(CallRef, Arguments)>> {
    let of_rank = |rank: &Rank, number: WorldRank| {
        let wanted = rank.matched_collectives().filter(|(_, instance)| instances.contains(instance));
        let entry = |(operation, instance): (&Operation, u32)| {
            (instance, (CallRef { rank: number, row: operation.started }, *rank.arguments_for(operation)))
        };
        wanted.map(entry).collect::<Vec<_>>()
    };
    let mut member_calls: BTreeMap<u32, Vec<_>> = BTreeMap::new();
    if !instances.is_empty() {
        for (instance, entry) in trace.ranks.map(of_rank).into_iter().flatten() {
            member_calls.entry(instance).or_default().push(entry);
        }
    }
    member_calls
}
