//! Which entries into MPI, on other ranks, each call had to wait for.
//!
//! This one graph gives the waits, the constraints on the clock, and the order of a replay.

use std::ops::Range;

use rankscope_format::Function;
use serde::{Deserialize, Serialize};

use crate::gates::Source;
use crate::matching::{Kind, Message, lock_needs};
use crate::rank::Rank;
use crate::run::{CallRef, Ns, Run};
use crate::waits::Pattern;

/// With no better evidence, smaller sends are taken to return without their receiver.
const USUAL_EAGER_BYTES: u64 = 4096;
/// A partner that is back in MPI sooner than this was not holding up a transfer.
const SHORTEST_STALL_NS: Ns = 10_000;
/// How many of a partner's calls are searched for the computation that held up a transfer.
const STALL_SEARCH_ROWS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Certainty {
    /// MPI's semantics demand it, so it holds whatever the clocks say.
    Certain,
    /// It holds if the source came before the call returned.
    Likely,
    /// It holds only if the call was seen to wait for it. Sends below the eager limit never do in a replay.
    Possible,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Need {
    /// The call that cannot return before `source`.
    pub row: u32,
    pub source: Source,
    pub pattern: Pattern,
    pub certainty: Certainty,
    /// Indexes the rank's receives for a late sender, its sends for a late receiver, or its collectives.
    pub operation: u32,
}

/// Adds to a rank's needs, keeping them in order of rows.
pub(crate) fn extend(needs: &mut Vec<Need>, mut more: Vec<Need>) {
    if more.len() > needs.len() {
        std::mem::swap(&mut more, needs);
    }
    needs.reserve_exact(more.len());
    needs.extend(more);
    needs.sort_by_key(|need| need.row);
}

/// A receive, and a probe that finds its message, need the send, or its last partition.
pub(crate) fn of_messages(run: &Run, rank: &Rank, number: u32) -> Vec<Need> {
    let operations = &rank.operations;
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
}

/// Now that times can be compared: adds the needs that only they reveal, and drops those that they rule out.
pub(crate) fn settle(run: &mut Run) {
    let left = |rank: &Rank, call: CallRef| rank.end[call.row as usize];
    let first_left = run.over_entries(Ns::MAX, left, |first, more| *first = more.min(*first));
    for (gate, first_left) in first_left.into_iter().enumerate().take(run.collectives.len()) {
        let last_entered = run.entered(Source::of_gate(gate as u32));
        run.collectives[gate].synchronises = run.collectives[gate].is_whole && first_left >= last_entered;
    }
    run.eager_bytes = eager_limit(run);
    let holds = |rank: &Rank, need: &Need| match need.certainty {
        Certainty::Certain => true,
        certainty => {
            let (entered, call) = (run.entered(need.source), rank.times(need.row));
            entered <= call.end && (certainty == Certainty::Likely || entered > rank.waiting_from(need.row).1)
        }
    };
    let changes = run.ranks.map_own(|rank, number| {
        let mut added = late_receivers(run, number);
        added.extend(stalls(run, number));
        (rank.needs.iter().map(|need| holds(rank, need)).collect::<Vec<bool>>(), added)
    });
    let changes = changes.into_iter().zip(lock_needs(run)).collect();
    run.ranks.update(changes, |rank, ((kept, mut added), locks)| {
        let mut kept = kept.into_iter();
        rank.needs.retain(|_| kept.next() == Some(true));
        added.extend(locks);
        extend(&mut rank.needs, added);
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
    let largest = |rank: &Rank, number: u32| {
        let early = completed_sends(run, number).filter(|(row, _, message)| {
            message.signature.bytes > USUAL_EAGER_BYTES
                && rank.times(*row).end < run.start(message.posted())
                && !is_buffered(run.function(message.signature.site))
        });
        early.map(|(_, _, message)| message.signature.bytes).max()
    };
    run.ranks.map(largest).into_iter().flatten().max().unwrap_or(USUAL_EAGER_BYTES)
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
            if peer == number
                || other.completed() == Some(other.started)
                || exposed.end.saturating_sub(exposed.start) < SHORTEST_STALL_NS
            {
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
    let thread_end = partner.threads[partner.thread_of(started)].end;
    let open = started + 1..thread_end.min(completed.filter(|&row| row > started).map_or(u32::MAX, |row| row + 1));
    // What is asked below can only hold of a call in the second half.
    if open.is_empty() || partner.times(open.end - 1).start < exposed.start.midpoint(exposed.end) {
        return None;
    }
    let open = partner.touching(open, exposed);
    let absence = |row: u32| partner.times(row).start.saturating_sub(partner.times(row - 1).end.max(exposed.start));
    let candidates = open
        .take(STALL_SEARCH_ROWS)
        .filter(|&row| absence(row) >= SHORTEST_STALL_NS && partner.polls_at(row).is_none_or(|polls| polls.spinning));
    // A transfer that went on for longer after the partner was back was not standing still.
    candidates.max_by_key(|&row| absence(row)).filter(|&row| absence(row) >= exposed.end - partner.times(row).start)
}
