//! A join stands for the last of the calls that arrive at it. Through one, every member of a collective depends on
//! every other at linear cost. Each rank lists its own arrivals, so no process holds those of another.

use rankscope_model::{CallRef, Ns, Prerequisite, Rank, Trace};

use crate::matched::Matched;

/// For each join, the time of the last arrival, or 0 without any, and its call.
pub struct JoinTimes(Vec<(Ns, CallRef)>);

impl JoinTimes {
    pub fn of(run: &Matched) -> Self {
        let entered = |rank: &Rank, call: CallRef| (rank.start[call.row], call);
        let mut last = run.over_arrivals((Ns::ZERO, CallRef::default()), entered, |last, more| *last = more.max(*last));
        for join in (1..last.len()).filter(|&join| run.is_chained[join]) {
            last[join] = last[join].max(last[join - 1]);
        }
        Self(last)
    }

    #[inline]
    pub fn entered(&self, trace: &Trace, prerequisite: Prerequisite) -> Ns {
        prerequisite.call().map_or_else(|| self.last_to_enter(prerequisite).0, |call| trace.start(call))
    }

    #[inline]
    pub fn culprit(&self, prerequisite: Prerequisite) -> CallRef {
        prerequisite.call().unwrap_or_else(|| self.last_to_enter(prerequisite).1)
    }

    #[inline]
    fn last_to_enter(&self, prerequisite: Prerequisite) -> (Ns, CallRef) {
        self.0[prerequisite.join().unwrap_or_default()]
    }
}
