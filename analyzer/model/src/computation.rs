//! A rank's time between its calls.

use std::ops::Range;

use crate::ids::{Row, Rows};
use crate::rank::Rank;
use crate::time::Ns;

impl Rank {
    /// Visits the computation before each of a thread's rows, last first, with the call that it leads up to.
    /// The tracer's pauses do not end a computation.
    #[inline]
    pub fn for_each_gap(&self, rows: Rows, mut visit: impl FnMut(Row, Range<Ns>)) {
        let Some(thread) = self.threads.get(self.thread_of(rows.start)) else { return };
        let mut call = rows.end.saturating_sub(1);
        for row in Rows::new(rows.start.max(thread.start + 1), rows.end).rev() {
            if !self.is_tracer_work(row) {
                call = row;
            }
            visit(call, self.end[row - 1]..self.start[row]);
        }
    }

    /// Visits, in order, the stretches of its active time in which no thread is inside MPI.
    #[inline]
    pub fn for_each_time_outside_mpi(&self, mut visit: impl FnMut(Range<Ns>)) {
        let mut busy_until = self.active.start;
        let mut pass = |(start, end): (Ns, Ns)| {
            if start.min(self.active.end) > busy_until {
                visit(busy_until..start.min(self.active.end));
            }
            busy_until = busy_until.max(end);
        };
        let calls = self.start.iter().copied().zip(self.end.iter().copied());
        if self.threads.len() > 1 {
            let mut calls: Vec<(Ns, Ns)> = calls.collect();
            calls.sort();
            calls.into_iter().for_each(&mut pass);
        } else {
            calls.for_each(&mut pass);
        }
        pass((Ns::MAX, Ns::MAX));
    }
}
