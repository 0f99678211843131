//! Takes the time for which the whole job was suspended off the clock, so that no result depends on it.

use std::ops::Range;

use rankscope_model::{Anomaly, Detail, Ending, Ns, Trace, WorldRank};

use super::retime::retime;

/// Ranks are stopped and continued at slightly different moments, which is not worth telling.
const LEAST_TOLD_NS: Ns = Ns(100_000_000);

/// Returns how much was cut out. Each rank keeps the suspensions that not all shared.
pub(super) fn cut_out(run: &mut Trace) -> Ns {
    let traced = || run.ranks.all_metadata().filter(|rank| rank.ending != Ending::Missing);
    if traced().all(|rank| rank.suspensions.is_empty()) {
        return Ns::ZERO;
    }
    let shared = traced().map(|rank| rank.suspensions.clone()).reduce(|all, own| intersection(&all, &own));
    let shared = shared.unwrap_or_default();
    // Entry N is the length of the first N suspensions.
    let cut_before: Vec<Ns> = [Ns::ZERO]
        .into_iter()
        .chain(shared.iter().scan(Ns::ZERO, |sum, it| {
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
    for (rank, number) in run.ranks.all_metadata().zip(WorldRank::in_order()) {
        run.anomalies.add(Anomaly::RanksSuspended, number, rank.suspensions.len() as u64);
    }
    let suspended = cut_before[shared.len()];
    if suspended > Ns::ZERO {
        run.anomalies.explain(Anomaly::Suspended, Detail::Duration(suspended));
    }
    suspended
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
