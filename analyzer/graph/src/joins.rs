//! A gate opens with the last of the calls that enter it. It lets every member of a collective need every other at
//! linear cost. Each rank lists its own entries, so no process holds those of another.

use rankscope_model::{CallRef, Ns, Rank, Source, Trace};

use crate::matched::Matched;

/// When each gate opens, and by which call. One that nobody enters opens at 0.
pub struct GateTimes(Vec<(Ns, CallRef)>);

impl GateTimes {
    pub fn of(run: &Matched) -> Self {
        let entered = |rank: &Rank, call: CallRef| (rank.start[call.row as usize], call);
        let mut opened =
            run.over_entries((0, CallRef { rank: 0, row: 0 }), entered, |last, more| *last = more.max(*last));
        for gate in (1..opened.len()).filter(|&gate| run.is_chained[gate]) {
            opened[gate] = opened[gate].max(opened[gate - 1]);
        }
        Self(opened)
    }

    #[inline]
    pub fn entered(&self, trace: &Trace, source: Source) -> Ns {
        source.call().map_or_else(|| self.last_to_enter(source).0, |call| trace.start(call))
    }

    #[inline]
    pub fn culprit(&self, source: Source) -> CallRef {
        source.call().unwrap_or_else(|| self.last_to_enter(source).1)
    }

    #[inline]
    fn last_to_enter(&self, source: Source) -> (Ns, CallRef) {
        self.0[source.gate().unwrap_or_default()]
    }
}
