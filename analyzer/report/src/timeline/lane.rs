//! A lane: one thread of one rank.

use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::{CallRef, Ns, Rank, Rows, WorldRank};
use serde::{Deserialize, Serialize};

#[derive(Clone, Serialize, Deserialize)]
pub struct Lane {
    pub number: WorldRank,
    pub thread: usize,
    /// Empty for a rank without a trace.
    pub rows: Rows,
    pub times: Range<Ns>,
    /// The times of the last call, if it never returned.
    pub stuck: Option<Range<Ns>>,
}

impl Lane {
    pub fn new(rank: &Rank, number: WorldRank, thread: usize) -> Self {
        let rows = rank.threads.get(thread).cloned().unwrap_or_default();
        let stuck = rows.clone().next_back().filter(|&row| rank.is_in_progress(row)).map(|row| rank.times(row));
        let lane = Self { number, thread, rows, times: Range::default(), stuck };
        Self { times: lane.times_of(rank, &lane.rows), ..lane }
    }

    pub fn all(run: &Run) -> Vec<Self> {
        let lanes_of = |rank: &Rank, number: WorldRank| {
            (0..rank.threads.len().max(1)).map(|thread| Self::new(rank, number, thread)).collect::<Vec<_>>()
        };
        run.ranks.map(lanes_of).concat()
    }

    /// Where those of this process's ranks are among lanes in order of rank.
    pub fn own(run: &Run, lanes: &[Self]) -> Range<usize> {
        let first_of = |rank: WorldRank| lanes.partition_point(|lane| lane.number < rank);
        first_of(run.ranks.share().start)..first_of(run.ranks.share().end)
    }

    pub fn rank<'a>(&self, run: &'a Run) -> &'a Rank {
        &run.ranks[self.number]
    }

    /// Where a thread is among lanes in order of rank and thread.
    pub fn find(lanes: &[Self], rank: WorldRank, thread: usize) -> Option<usize> {
        lanes.binary_search_by_key(&(rank, thread), |lane| (lane.number, lane.thread)).ok()
    }

    pub fn holds(&self, call: CallRef) -> bool {
        self.number == call.rank && self.rows.contains(call.row)
    }

    /// Of some rows and the time outside MPI that follows them, so that neighbouring runs of rows leave no gap.
    pub fn times_of(&self, rank: &Rank, rows: &Rows) -> Range<Ns> {
        if rows.is_empty() {
            return Range::default();
        }
        let is_last = rows.end == self.rows.end;
        let end = if is_last { rank.times(rows.end - 1).end } else { rank.times(rows.end).start };
        rank.times(rows.start).start..end
    }
}
