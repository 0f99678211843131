//! The chain of work that sets the run's length. It is found backwards, jumping to the late rank at each wait.

use std::collections::BTreeMap;
use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::{CallRef, Cursor, Ns, Rank, Row, WorldRank};
use serde::{Deserialize, Serialize};

use crate::activity::Activity;
use crate::causes::Tally;
use crate::window::Window;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leg {
    pub rank: WorldRank,
    pub thread: usize,
    pub times: Range<Ns>,
}

#[derive(Debug, Default)]
pub struct CriticalPath {
    /// In order of time, each beginning where the last ends.
    pub legs: Vec<Leg>,
    pub by_rank: Vec<Ns>,
    pub by_activity: BTreeMap<Activity, Ns>,
}

/// The state of the backward walk. It is sent on when the path reaches a rank of another process.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Walker {
    at: CallRef,
    now: Ns,
    jumps_left: usize,
}

impl CriticalPath {
    pub fn of(run: &Run, window: &Window) -> Self {
        let (ranks, workers) = (&run.ranks, run.workers());
        let (mut legs, mut tally) = (Vec::new(), Tally::new(run));
        let mut cursors = vec![Cursor::default(); ranks.own().len()];
        // Each wait is crossed at most once, unless the trace contradicts itself.
        let waits = ranks.map(|rank, _| rank.waits.len() + rank.threads.len());
        let mut jumps_left = waits.into_iter().sum::<usize>() + 2 * window.parts().len();
        for part in window.parts().iter().rev() {
            let Some(at) = last_to_arrive(run, part.end) else { continue };
            let mut walker = Walker { at, now: part.end, jumps_left };
            while walker.now > part.start {
                walker = workers.broadcast(ranks.owner(walker.at.rank), || {
                    walker.walk_back(run, part.start, &mut tally, &mut cursors, &mut legs)
                });
            }
            jumps_left = walker.jumps_left;
        }
        let mut path =
            Self { legs: workers.gather(legs), by_rank: vec![Ns::ZERO; ranks.count()], by_activity: BTreeMap::new() };
        path.legs.sort_by_key(|leg| leg.times.start);
        path.legs.iter().for_each(|leg| path.by_rank[leg.rank] += leg.times.end - leg.times.start);
        for (activity, time) in workers.gather(tally.times()) {
            *path.by_activity.entry(activity).or_default() += time;
        }
        path
    }
}

impl Walker {
    /// Walks back until it reaches `start`, or a rank of another process.
    fn walk_back(self, run: &Run, start: Ns, tally: &mut Tally, cursors: &mut [Cursor], legs: &mut Vec<Leg>) -> Self {
        let Self { mut at, mut now, mut jumps_left } = self;
        while now > start
            && let Some(local_index) = run.ranks.local_index(at.rank)
        {
            let rank = &run.ranks[at.rank];
            let thread = rank.thread_of(at.row);
            let first_row = rank.threads[thread].start;
            let near = &mut cursors[local_index];
            let ended =
                near.seek(&rank.waits, |wait| wait.row < first_row || (wait.row <= at.row && wait.until <= now));
            let wait = rank.waits[..ended].last().filter(|wait| wait.row >= first_row && jumps_left > 0);
            let began = if thread > 0 && jumps_left > 0 { rank.times(first_row).start } else { Ns::ZERO };
            let times = wait.map_or(began, |wait| wait.until).clamp(start, now)..now;
            tally.add_times(rank, at.row, &times, near, |_, _| ());
            now = times.start;
            legs.extend((!times.is_empty()).then_some(Leg { rank: at.rank, thread, times }));
            // Other threads are taken to have been started by the main one, where the path goes on.
            at = wait.map_or_else(|| CallRef { row: row_after(rank, now), ..at }, |wait| wait.culprit);
            jumps_left = jumps_left.saturating_sub(1);
        }
        Self { at, now, jumps_left }
    }
}

/// The first of the main thread's rows to start at `time` or later, or else its last.
fn row_after(rank: &Rank, time: Ns) -> Row {
    let rows = &rank.threads[0];
    (rows.start + rank.start[rows.indices()].partition_point(|&start| start < time) as u32).min(rows.end - 1)
}

/// Where the path ends: on the last rank to finish or, within the run, on the one that has not waited for longest.
fn last_to_arrive(run: &Run, end: Ns) -> Option<CallRef> {
    let candidate = |rank: &Rank, number: WorldRank| {
        let waits = rank.waits_of(rank.threads.first()?.clone());
        let waited_until =
            waits[..waits.partition_point(|wait| wait.from < end)].last().map_or(Ns::ZERO, |wait| wait.until);
        Some((
            rank.active.end.min(end),
            std::cmp::Reverse(waited_until),
            CallRef { rank: number, row: row_after(rank, end) },
        ))
    };
    run.ranks.map(candidate).into_iter().flatten().max().map(|(_, _, call)| call)
}
