//! One clock for all ranks, in three layers.
//!
//! Ranks on one kernel share a clock. Between clocks, the tracer's round trips and the application's own
//! messages bound the offset at every instant (`offset`); the tightest pairs form a tree (`tree`); and
//! whatever still arrives before it was sent is moved (`repair`).

mod evidence;
mod local;
pub mod offset;
mod repair;
pub(crate) mod suspension;
mod tree;

use serde::Serialize;

pub(crate) use self::local::{Local, TickScale};
use crate::quality::Anomaly;
use crate::rank::{Ending, Outline, Rank};
use crate::run::{Ns, Run};
use crate::units;

#[derive(Clone, Debug, Default, Serialize)]
pub struct ClockReport {
    /// How many different clocks the ranks read.
    pub clocks: usize,
    /// No two ranks' times differ from the truth by more. `None` if some clock could not be measured.
    pub error_bound_s: Option<f64>,
    /// Calls that seemed to return before something that they needed had begun.
    pub violations_before_repair: u64,
    pub violations_after_repair: u64,
    pub largest_repair_s: f64,
    /// The time in waits that were shorter than the error, and are counted nowhere else.
    pub uncertain_wait_s: f64,
    /// Each clock's error against the first; `Ns::MAX` where unknown.
    #[serde(skip)]
    errors: Vec<Ns>,
}

impl ClockReport {
    pub fn description(&self) -> String {
        let mut text = match (self.clocks, self.error_bound_s) {
            (1, _) => "all ranks read one clock".into(),
            (clocks, Some(bound)) => format!("{clocks} clocks, aligned to within {}", units::duration(bound)),
            (clocks, None) => format!("{clocks} clocks, not all of which could be aligned"),
        };
        if self.violations_before_repair > 0 {
            let calls = units::counted(self.violations_before_repair, "call");
            text += &format!("; {calls} moved by up to {}, ", units::duration(self.largest_repair_s));
            text += &match self.violations_after_repair {
                0 => "so that nothing arrives before it was sent".into(),
                left => format!("which leaves {} in an impossible order", units::counted(left, "call")),
            };
        }
        if self.uncertain_wait_s > 0.0 {
            text +=
                &format!("; {} of waits are within the error, and left out", units::duration(self.uncertain_wait_s));
        }
        text
    }

    #[inline]
    pub fn error_between(&self, one: &Outline, other: &Outline) -> Ns {
        if one.clock == other.clock {
            0
        } else {
            self.errors[one.clock as usize].saturating_add(self.errors[other.clock as usize])
        }
    }
}

pub(crate) fn correct(run: &mut Run, local: &Local) {
    run.clock = ClockReport { clocks: local.count(), errors: vec![0; local.count()], ..ClockReport::default() };
    if local.count() > 1 {
        let alignment = tree::align(run, local);
        let firsts = run
            .ranks
            .outlines()
            .filter(|rank| rank.ending != Ending::Missing)
            .map(|rank| alignment.maps[rank.clock as usize].apply(0.0));
        let origin = firsts.fold(f64::INFINITY, f64::min);
        run.ranks.change(|rank| {
            let map = &alignment.maps[rank.clock as usize];
            retime(rank, |time| (map.apply(time as f64) - origin).min(local::LATEST_NS as f64) as Ns);
        });
        run.clock.errors = alignment.errors;
    }
    for (rank, number) in run.ranks.outlines().zip(0..).filter(|(rank, _)| rank.ending != Ending::Missing) {
        run.quality.add(Anomaly::UnalignedClocks, number, (run.clock.errors[rank.clock as usize] == Ns::MAX).into());
    }
    run.suspended = suspension::cut_out(run);
    run.clock.violations_before_repair = repair::count_violations(run);
    let mut largest_repair = 0;
    if run.clock.violations_before_repair > 0 {
        largest_repair = repair::repair(run);
        run.clock.violations_after_repair = repair::count_violations(run);
        run.quality.add(Anomaly::ImpossibleOrder, 0, run.clock.violations_after_repair);
    }
    let mut errors = run.clock.errors.clone();
    errors.sort_unstable();
    let worst_pair =
        errors.iter().rev().take(2).try_fold(0, |sum: Ns, &error| sum.checked_add(error).filter(|_| error != Ns::MAX));
    run.clock.largest_repair_s = units::seconds(largest_repair);
    run.clock.error_bound_s = worst_pair.map(|error| units::seconds(error.saturating_add(largest_repair)));
}

/// Maps all of a rank's times, keeping each thread's in order.
fn retime(rank: &mut Rank, map: impl Fn(Ns) -> Ns) {
    for rows in &rank.outline.threads {
        let mut now = 0;
        for row in rows.start as usize..rows.end as usize {
            for time in [&mut rank.start[row], &mut rank.end[row]] {
                now = map(*time).max(now);
                *time = now;
            }
        }
    }
    rank.polls.iter_mut().for_each(|polls| polls.from = map(polls.from));
    rank.life.iter_mut().for_each(|life| life.tick = map(life.tick));
    rank.started = rank.started.map(&map);
    rank.samples.iter_mut().for_each(|sample| sample.time = map(sample.time));
    rank.queued.iter_mut().for_each(|reading| reading.0 = map(reading.0));
    for times in rank
        .visits
        .iter_mut()
        .map(|visit| &mut visit.times)
        .chain(&mut rank.outline.pauses)
        .chain(&mut rank.outline.suspensions)
    {
        *times = map(times.start)..map(times.end).max(map(times.start));
    }
    for (_, total) in &mut rank.totals {
        (total.first_end, total.last_start) = (map(total.first_end), map(total.last_start));
    }
    if let Some(unsound) = &mut rank.unsound {
        *unsound = map(unsound.start)..if unsound.end == Ns::MAX { Ns::MAX } else { map(unsound.end) };
    }
}
