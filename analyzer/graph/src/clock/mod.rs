//! One clock for all ranks, in three layers.
//!
//! Ranks on one kernel share a clock. Between clocks, the tracer's round trips and the application's own
//! messages bound the offset at every instant (`offset`); the tightest pairs form a tree (`tree`); and
//! whatever still arrives before it was sent is moved (`repair`).

mod evidence;
pub mod offset;
mod repair;
mod retime;
mod span;
mod suspension;
mod tree;

use rankscope_import::LATEST_NS;
use rankscope_model::{Anomaly, Ending, Ns, Trace, WorldRank};

use self::retime::retime;
use crate::aligned::{Accuracy, Aligned};
use crate::joins::JoinTimes;
use crate::matched::Matched;

pub(crate) fn align(mut run: Matched) -> Aligned {
    let errors = if run.clocks.count > 1 { move_onto_first_clock(&mut run) } else { vec![Ns::ZERO; run.clocks.count] };
    let Trace { ranks, anomalies, .. } = &mut run.trace;
    for (rank, number) in
        ranks.all_metadata().zip(WorldRank::in_order()).filter(|(rank, _)| rank.ending != Ending::Missing)
    {
        anomalies.add(Anomaly::UnalignedClocks, number, (errors[rank.clock as usize] == Ns::MAX).into());
    }
    let suspended = suspension::cut_out(&mut run.trace);

    let mut join_times = JoinTimes::of(&run);
    let violations_before_repair = repair::count_violations(&run, &join_times);
    let mut accuracy =
        Accuracy { errors, violations_before_repair, violations_after_repair: 0, largest_repair: Ns::ZERO };
    if violations_before_repair > 0 {
        accuracy.largest_repair = repair::repair(&mut run);
        join_times = JoinTimes::of(&run);
        accuracy.violations_after_repair = repair::count_violations(&run, &join_times);
        run.trace.anomalies.add(Anomaly::ImpossibleOrder, WorldRank(0), accuracy.violations_after_repair);
    }
    let span = span::find(&mut run.trace);
    let last_event = run.ranks.map(|rank, _| rank.last_event()).into_iter().max().unwrap_or(Ns::ZERO);
    Aligned { matched: run, join_times, accuracy, span, last_event, suspended }
}

/// Returns each clock's error.
fn move_onto_first_clock(run: &mut Matched) -> Vec<Ns> {
    let tree::Alignment { maps, errors } = tree::align(run);
    let traced = run.ranks.all_metadata().filter(|rank| rank.ending != Ending::Missing);
    let origin = traced.map(|rank| maps[rank.clock as usize].apply(0.0)).fold(f64::INFINITY, f64::min);
    run.trace.ranks.change(|rank| {
        let map = &maps[rank.clock as usize];
        retime(rank, |time| Ns::from_f64((map.apply(time.as_f64()) - origin).min(LATEST_NS.as_f64())));
    });
    errors
}
