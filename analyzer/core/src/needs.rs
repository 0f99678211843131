//! Which entries into MPI, on other ranks, each call had to wait for.
//!
//! This one graph gives the waits, the constraints on the clock, and the order of a replay.

use std::ops::Range;

use rankscope_format::Function;
use rayon::prelude::*;

use crate::matching::{Instance, Kind, Message, lock_needs};
use crate::run::{CallRef, Ns, Rank, Run};
use crate::waits::Pattern;

/// With no better evidence, smaller sends are taken to return without their receiver.
const USUAL_EAGER_BYTES: u64 = 4096;
/// A partner that is back in MPI sooner than this was not holding up a transfer.
const SHORTEST_STALL_NS: Ns = 10_000;
/// How many of a partner's calls are searched for the computation that held up a transfer.
const STALL_SEARCH_ROWS: usize = 64;

/// The entry into one call, or a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Source(CallRef);

impl Source {
    const GATE: u32 = u32::MAX;

    #[inline]
    pub fn call(self) -> Option<CallRef> {
        (self.0.rank != Self::GATE).then_some(self.0)
    }

    #[inline]
    pub fn gate(self) -> Option<usize> {
        (self.0.rank == Self::GATE).then_some(self.0.row as usize)
    }
}

impl From<CallRef> for Source {
    fn from(call: CallRef) -> Self {
        Self(call)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certainty {
    /// MPI's semantics demand it, so it holds whatever the clocks say.
    Certain,
    /// It holds if the source came before the call returned.
    Likely,
    /// It holds only if the call was seen to wait for it. Sends below the eager limit never do in a replay.
    Possible,
}

#[derive(Clone, Copy, Debug)]
pub struct Need {
    /// The call that cannot return before `source`.
    pub row: u32,
    pub source: Source,
    pub pattern: Pattern,
    pub certainty: Certainty,
    /// Indexes the rank's receives for a late sender, its sends for a late receiver, or its collectives.
    pub operation: u32,
}

/// A gate opens with the last of its inputs. It lets every member need every other at linear cost.
#[derive(Default)]
pub struct Gates {
    inputs: Vec<Source>,
    ends: Vec<u32>,
    /// The call that opens each gate, once the clock is settled.
    latest: Vec<CallRef>,
}

/// How far appended gates have moved.
#[derive(Clone, Copy)]
pub(crate) struct Shift {
    gates: u32,
    pub inputs: u32,
}

impl Shift {
    pub fn apply(self, source: Source) -> Source {
        Source(CallRef { row: source.0.row + source.gate().map_or(0, |_| self.gates), ..source.0 })
    }
}

impl Gates {
    /// Any gate among the inputs is an earlier one. There is at least one input.
    pub(crate) fn add(&mut self, inputs: impl Iterator<Item = Source>) -> (Source, Range<u32>) {
        let first = self.inputs.len() as u32;
        self.inputs.extend(inputs);
        self.ends.push(self.inputs.len() as u32);
        (Source(CallRef { rank: Source::GATE, row: self.ends.len() as u32 - 1 }), first..self.inputs.len() as u32)
    }

    pub(crate) fn append(&mut self, other: Self) -> Shift {
        let shift = Shift { gates: self.ends.len() as u32, inputs: self.inputs.len() as u32 };
        self.inputs.extend(other.inputs.into_iter().map(|input| shift.apply(input)));
        self.ends.extend(other.ends.into_iter().map(|end| end + shift.inputs));
        shift
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }

    #[inline]
    pub fn inputs(&self, gate: usize) -> &[Source] {
        self.inputs_in(gate.checked_sub(1).map_or(0, |previous| self.ends[previous])..self.ends[gate])
    }

    pub(crate) fn inputs_in(&self, range: Range<u32>) -> &[Source] {
        &self.inputs[range.start as usize..range.end as usize]
    }

    pub(crate) fn find_latest(&mut self, ranks: &[Rank]) {
        self.latest.clear();
        for gate in 0..self.count() {
            let calls = self.inputs(gate).iter().map(|&input| self.latest(input));
            let latest = calls.max_by_key(|call| ranks[call.rank as usize].start[call.row as usize]);
            self.latest.push(latest.expect("a gate has an input"));
        }
    }

    /// The call whose entry a source comes down to.
    #[inline]
    pub fn latest(&self, source: Source) -> CallRef {
        source.gate().map_or(source.0, |gate| self.latest[gate])
    }
}

fn extend_needs(run: &mut Run, more: impl Fn(&Run, u32) -> Vec<Need> + Sync) {
    let added: Vec<Vec<Need>> = (0..run.ranks.len() as u32).into_par_iter().map(|rank| more(run, rank)).collect();
    run.ranks.par_iter_mut().zip(added).for_each(|(rank, mut added)| {
        if added.len() > rank.needs.len() {
            std::mem::swap(&mut added, &mut rank.needs);
        }
        rank.needs.extend(added);
        rank.needs.sort_by_key(|need| need.row);
    });
}

/// A receive, and a probe that finds its message, need the send, or its last partition.
pub(crate) fn add_message_needs(run: &mut Run) {
    extend_needs(run, |run, number| {
        let operations = &run.ranks[number as usize].operations;
        let completions =
            operations.receives.iter().zip(0..).filter_map(|(receive, index)| Some((receive.completed()?, index)));
        let need = |(row, operation)| {
            let message = run.message(number, Kind::Receive, operation)?;
            let last_partitions = &run.ranks[message.sender as usize].operations.last_partitions;
            let ready = last_partitions.get(&message.receive.matched()?).copied();
            let source = CallRef { rank: message.sender, row: ready.unwrap_or(message.send.started) }.into();
            Some(Need { row, source, pattern: Pattern::LateSender, certainty: Certainty::Certain, operation })
        };
        let mut needs = Vec::with_capacity(operations.receives.len() + operations.probes.len());
        needs.extend(completions.chain(operations.probes.iter().copied()).filter_map(need));
        needs
    });
}

/// Now that times can be compared: adds the needs that only they reveal, and drops those that they rule out.
pub(crate) fn settle(run: &mut Run) {
    run.gates.find_latest(&run.ranks);
    let did_synchronise = |instance: &Instance| {
        let last_entry = run.start(run.gates.latest(instance.everyone));
        instance.is_whole
            && run.entries(instance).all(|call| run.ranks[call.rank as usize].times(call.row).end >= last_entry)
    };
    let synchronised: Vec<bool> = run.collectives.par_iter().map(did_synchronise).collect();
    run.collectives.iter_mut().zip(synchronised).for_each(|(instance, did)| instance.synchronises |= did);
    let holds = |rank: &Rank, need: &Need| match need.certainty {
        Certainty::Certain => true,
        certainty => {
            let (entered, call) = (run.start(run.gates.latest(need.source)), rank.times(need.row));
            entered <= call.end && (certainty == Certainty::Likely || entered > rank.waiting_from(need.row).1)
        }
    };
    let kept: Vec<Vec<bool>> =
        run.ranks.par_iter().map(|rank| rank.needs.iter().map(|need| holds(rank, need)).collect()).collect();
    run.ranks.par_iter_mut().zip(kept).for_each(|(rank, kept)| {
        let mut kept = kept.into_iter();
        rank.needs.retain(|_| kept.next() == Some(true));
    });
    run.eager_bytes = eager_limit(run);
    let locks = lock_needs(run);
    extend_needs(run, |run, number| {
        let mut needs = late_receivers(run, number);
        needs.extend(stalls(run, number));
        needs.extend(&locks[number as usize]);
        needs
    });
}

fn completed_sends(run: &Run, number: u32) -> impl Iterator<Item = (u32, u32, Message<'_>)> {
    let sends = run.ranks[number as usize].operations.sends.iter().zip(0..);
    sends.filter_map(move |(send, index)| Some((send.completed()?, index, run.message(number, Kind::Send, index)?)))
}

pub(crate) fn is_buffered(function: Function) -> bool {
    use Function::*;
    matches!(function, Bsend | Bsend_c | Ibsend | Ibsend_c | Bsend_init | Bsend_init_c)
}

pub(crate) fn is_synchronous(function: Function) -> bool {
    use Function::*;
    matches!(function, Ssend | Ssend_c | Issend | Issend_c | Ssend_init | Ssend_init_c)
}

/// The largest send that was seen to complete before its receive was posted.
fn eager_limit(run: &Run) -> u64 {
    let largest = |number: u32| {
        let rank = &run.ranks[number as usize];
        let early = completed_sends(run, number).filter(|(row, _, message)| {
            message.signature.bytes > USUAL_EAGER_BYTES
                && rank.times(*row).end < run.start(message.posted())
                && !is_buffered(run.function(message.signature.site))
        });
        early.map(|(_, _, message)| message.signature.bytes).max()
    };
    (0..run.ranks.len() as u32).into_par_iter().filter_map(largest).max().unwrap_or(USUAL_EAGER_BYTES)
}

fn late_receivers(run: &Run, number: u32) -> Vec<Need> {
    let rank = &run.ranks[number as usize];
    let need = |(row, operation, message): (u32, u32, Message)| {
        let (posted, function) = (run.start(message.posted()), run.function(message.signature.site));
        let is_rendezvous = is_synchronous(function) || message.signature.bytes > run.eager_bytes;
        let holds = posted < rank.times(row).end && (is_rendezvous || posted > rank.waiting_from(row).1);
        let certainty = if is_rendezvous { Certainty::Likely } else { Certainty::Possible };
        (holds && !is_buffered(function)).then(|| Need {
            row,
            source: message.posted().into(),
            pattern: Pattern::LateReceiver,
            certainty,
            operation,
        })
    };
    completed_sends(run, number).filter_map(need).collect()
}

/// Transfers that both sides had started, and that stood still while the partner computed.
fn stalls(run: &Run, number: u32) -> Vec<Need> {
    let rank = &run.ranks[number as usize];
    let mut needs = Vec::new();
    for kind in [Kind::Send, Kind::Receive] {
        for (own, operation) in rank.operations.of(kind).iter().zip(0..) {
            let Some(row) =
                own.completed().filter(|&row| rank.times(row).end - rank.waiting_from(row).1 > SHORTEST_STALL_NS)
            else {
                continue;
            };
            let Some(message) = run.message(number, kind, operation) else { continue };
            let (peer, other) =
                if kind == Kind::Send { (message.receiver, message.receive) } else { (message.sender, message.send) };
            let both_started = run.start(message.sent()).max(run.start(message.posted()));
            let exposed = both_started.max(rank.waiting_from(row).1)..rank.times(row).end;
            if peer == number || other.completed() == Some(other.started) || exposed.is_empty() {
                continue;
            }
            let source = longest_absence(&run.ranks[peer as usize], other.started, other.completed(), &exposed);
            needs.extend(source.map(|back| Need {
                row,
                source: CallRef { rank: peer, row: back }.into(),
                pattern: Pattern::NoProgress,
                certainty: Certainty::Possible,
                operation,
            }));
        }
    }
    needs
}

/// The call that ends the partner's longest stay outside MPI during `exposed`, while its operation was open.
fn longest_absence(partner: &Rank, started: u32, completed: Option<u32>, exposed: &Range<Ns>) -> Option<u32> {
    let rows = partner.rows_touching(partner.thread_of(started), exposed);
    let open = rows.start.max(started + 1)
        ..rows.end.min(completed.filter(|&row| row > started).map_or(u32::MAX, |row| row + 1));
    let absence = |row: u32| partner.times(row).start.saturating_sub(partner.times(row - 1).end.max(exposed.start));
    let candidates = open
        .take(STALL_SEARCH_ROWS)
        .filter(|&row| absence(row) >= SHORTEST_STALL_NS && partner.polls_at(row).is_none_or(|polls| polls.spinning));
    // A transfer that went on for longer after the partner was back was not standing still.
    candidates.max_by_key(|&row| absence(row)).filter(|&row| absence(row) >= exposed.end - partner.times(row).start)
}
