//! Takes the time for which the whole job was suspended off the clock, so that no result depends on it.

use std::ops::Range;

use super::retime;
use crate::rank::{Ending, Rank};
use crate::run::{Ns, Run};

/// Ranks are stopped and continued at slightly different moments, which is not worth telling.
const LEAST_TOLD_NS: Ns = 100_000_000;

/// The tracer knows only roughly when it was stopped. No call began or ended meanwhile, which narrows that down.
/// `None` if calls went on for most of that time, so that the rank cannot have been stopped.
pub(crate) fn narrow(rank: &Rank, rough: Range<Ns>) -> Option<Range<Ns>> {
    let rows = (0..rank.threads.len()).flat_map(|thread| rank.rows_touching(thread, &rough));
    let events = rows.flat_map(|row| [rank.times(row).start, rank.times(row).end]).filter(|time| rough.contains(time));
    let mut times: Vec<Ns> = events.chain([rough.start, rough.end]).collect();
    times.sort_unstable();
    times.windows(2).map(|pair| pair[0]..pair[1]).find(|gap| 2 * (gap.end - gap.start) > rough.end - rough.start)
}

/// Returns how much was cut out. Each rank keeps the suspensions that not all shared.
pub(super) fn cut_out(run: &mut Run) -> Ns {
    let traced = || run.ranks.outlines().filter(|rank| rank.ending != Ending::Missing);
    if traced().all(|rank| rank.suspensions.is_empty()) {
        return 0;
    }
    let shared = traced().map(|rank| rank.suspensions.clone()).reduce(|all, own| intersection(&all, &own));
    let shared = shared.unwrap_or_default();
    // Entry N is the length of the first N suspensions.
    let cut_before: Vec<Ns> = [0]
        .into_iter()
        .chain(shared.iter().scan(0, |sum, it| {
            *sum += it.end - it.start;
            Some(*sum)
        }))
        .collect();
    let shortened = |time: Ns| {
        let next = shared.partition_point(|suspension| suspension.end <= time);
        shared.get(next).map_or(time, |suspension| time.min(suspension.start)) - cut_before[next]
    };
    run.ranks.change(|rank| {
        retime(rank, shortened);
        rank.suspensions.retain(|rest| rest.end - rest.start >= LEAST_TOLD_NS);
    });
    cut_before[shared.len()]
}

/// Both lists are in order, and their ranges apart.
fn intersection(one: &[Range<Ns>], other: &[Range<Ns>]) -> Vec<Range<Ns>> {
    let within = |own: Range<Ns>| {
        let from = &other[other.partition_point(|theirs| theirs.end <= own.start)..];
        let touching = from.iter().take_while(move |theirs| theirs.start < own.end);
        touching.map(move |theirs| own.start.max(theirs.start)..own.end.min(theirs.end))
    };
    one.iter().cloned().flat_map(within).collect()
}
