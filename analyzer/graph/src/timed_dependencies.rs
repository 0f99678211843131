//! The dependencies that only aligned times reveal, and those that they rule out.

use std::ops::Range;

use rankscope_format::{Class, Function};
use rankscope_model::{CallRef, Certainty, Dependency, Kind, Message, Ns, Pattern, Rank, Row, Rows, WorldRank};

use rustc_hash::FxHashMap;

use crate::aligned::Aligned;
use crate::matching::lock_dependencies;

/// With no better evidence, smaller sends are taken to return without their receiver.
const USUAL_EAGER_BYTES: u64 = 4096;
/// A partner that is back in MPI sooner than this was not holding up a transfer.
const SHORTEST_STALL_NS: Ns = Ns(10_000);
/// How many of a partner's calls are searched for the computation that held up a transfer.
const STALL_SEARCH_ROWS: usize = 64;

/// `eager_bytes` is the [`eager_limit`].
pub fn settle(aligned: &mut Aligned, eager_bytes: u64) {
    let run = &*aligned;
    let holds = |rank: &Rank, dependency: &Dependency| match dependency.certainty {
        Certainty::Certain => true,
        certainty => {
            let (entered, call) = (run.entered(dependency.prerequisite), rank.times(dependency.row));
            entered <= call.end && (certainty == Certainty::Likely || entered > rank.waiting_from(dependency.row).1)
        }
    };
    let has_passive_targets = run.sites.iter().any(|site| site.function.class() == Class::Lock);
    let changes = run.ranks.map_own(|rank, number| {
        let mut added = late_receivers(run, number, eager_bytes);
        added.extend(stalls(run, number));
        if has_passive_targets {
            added.extend(absent_targets(run, number));
        }
        (rank.dependencies.iter().map(|dependency| holds(rank, dependency)).collect::<Vec<bool>>(), added)
    });
    let changes = changes.into_iter().zip(lock_dependencies(run)).collect();
    aligned.matched.trace.ranks.update(changes, |rank, ((kept, mut added), locks)| {
        let mut kept = kept.into_iter();
        rank.dependencies.retain(|_| kept.next() == Some(true));
        added.extend(locks);
        rank.add_dependencies(added);
    });
}

fn completed_sends(run: &Aligned, number: WorldRank) -> impl Iterator<Item = (Row, u32, Message<'_>)> {
    let sends = run.ranks[number].operations.sends.iter().zip(0..);
    sends.filter_map(move |(send, index)| Some((send.completed()?, index, run.message(number, Kind::Send, index)?)))
}

pub fn is_buffered(function: Function) -> bool {
    use Function::*;
    matches!(function, Bsend | Bsend_c | Ibsend | Ibsend_c | Bsend_init | Bsend_init_c)
}

pub fn is_synchronous(function: Function) -> bool {
    use Function::*;
    matches!(function, Ssend | Ssend_c | Issend | Issend_c | Ssend_init | Ssend_init_c)
}

/// The largest send that was seen to complete before its receive was posted.
pub fn eager_limit(run: &Aligned) -> u64 {
    let largest = |rank: &Rank, number: WorldRank| {
        let early = completed_sends(run, number).filter(|(row, _, message)| {
            message.arguments.bytes > USUAL_EAGER_BYTES
                && rank.times(*row).end < run.start(message.posted())
                && !is_buffered(run.function(message.arguments.site))
        });
        early.map(|(_, _, message)| message.arguments.bytes).max()
    };
    run.ranks.map(largest).into_iter().flatten().max().unwrap_or(USUAL_EAGER_BYTES)
}

fn late_receivers(run: &Aligned, number: WorldRank, eager_bytes: u64) -> Vec<Dependency> {
    let rank = &run.ranks[number];
    let dependency = |(row, operation, message): (Row, u32, Message)| {
        let (posted, function) = (run.start(message.posted()), run.function(message.arguments.site));
        let is_rendezvous = is_synchronous(function) || message.arguments.bytes > eager_bytes;
        let holds = posted < rank.times(row).end && (is_rendezvous || posted > rank.waiting_from(row).1);
        let certainty = if is_rendezvous { Certainty::Likely } else { Certainty::Possible };
        (holds && !is_buffered(function)).then(|| Dependency {
            row,
            prerequisite: message.posted().into(),
            pattern: Pattern::LateReceiver,
            certainty,
            operation,
        })
    };
    completed_sends(run, number).filter_map(dependency).collect()
}

/// Transfers that both sides had started, and that stood still while the partner computed.
fn stalls(run: &Aligned, number: WorldRank) -> Vec<Dependency> {
    let rank = &run.ranks[number];
    let mut dependencies = Vec::new();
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
            let prerequisite = longest_absence(&run.ranks[peer], other.started, other.completed(), &exposed);
            dependencies.extend(prerequisite.map(|back| Dependency {
                row,
                prerequisite: CallRef { rank: peer, row: back }.into(),
                pattern: Pattern::NoProgress,
                certainty: Certainty::Possible,
                operation,
            }));
        }
    }
    dependencies
}

/// One-sided calls that returned only as their target came back into MPI.
fn absent_targets(run: &Aligned, number: WorldRank) -> Vec<Dependency> {
    /// Where the network does the work, a call ends so soon after the target's return only by chance.
    const ABSENCE_OVER_REST: u64 = 10;
    let rank = &run.ranks[number];
    // By window: the target of the latest access, for the calls that name none.
    let mut accessed: FxHashMap<u32, WorldRank> = FxHashMap::default();
    let dependency = |row: Row| {
        let (arguments, times) = (rank.arguments_of(row), rank.times(row));
        run.class(arguments.site).needs_passive_target().then_some(())?;
        accessed.extend(arguments.peer.rank().map(|target| (arguments.comm, target)));
        let target = *accessed.get(&arguments.comm).filter(|_| times.end - times.start > SHORTEST_STALL_NS)?;
        let partner = (target != number && target.index() < run.ranks.count()).then(|| &run.ranks[target])?;
        let first = partner.touching(partner.threads.first()?.clone(), &times).start;
        let back = longest_absence(partner, first.saturating_sub(1), None, &times)?;
        let (left, entered) = (partner.times(back - 1).end.max(times.start), partner.times(back).start);
        (entered - left >= (times.end - entered) * ABSENCE_OVER_REST).then(|| Dependency {
            row,
            prerequisite: CallRef { rank: target, row: back }.into(),
            pattern: Pattern::NoProgress,
            certainty: Certainty::Possible,
            operation: 0,
        })
    };
    rank.rows().filter_map(dependency).collect()
}

/// The call that ends the partner's longest stay outside MPI during `exposed`, while its operation was open.
fn longest_absence(partner: &Rank, started: Row, completed: Option<Row>, exposed: &Range<Ns>) -> Option<Row> {
    let thread_end = partner.threads[partner.thread_of(started)].end;
    let open = Rows::new(
        started + 1,
        completed.filter(|&row| row > started).map_or(thread_end, |row| thread_end.min(row + 1)),
    );
    // What is asked below can only hold of a call in the second half.
    if open.is_empty() || partner.times(open.end - 1).start < (exposed.start + exposed.end) / 2 {
        return None;
    }
    let open = partner.touching(open, exposed);
    let absence = |row: Row| partner.times(row).start.saturating_sub(partner.times(row - 1).end.max(exposed.start));
    let candidates = open
        .take(STALL_SEARCH_ROWS)
        .filter(|&row| absence(row) >= SHORTEST_STALL_NS && partner.polls_at(row).is_none_or(|polls| polls.spinning));
    // A transfer that went on for longer after the partner was back was not standing still.
    candidates.max_by_key(|&row| absence(row)).filter(|&row| absence(row) >= exposed.end - partner.times(row).start)
}
