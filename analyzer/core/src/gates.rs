//! A gate opens with the last of the calls that enter it. It lets every member of a collective need every other at
//! linear cost. Each rank lists its own entries, so no process holds those of another.

use rankscope_format::Form;
use serde::{Deserialize, Serialize};

use crate::run::{CallRef, Ns, Run};
use crate::team::Wire;

/// The entry into one call, or a gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Source(CallRef);

impl Source {
    const GATE: u32 = u32::MAX;

    #[inline]
    pub fn of_gate(gate: u32) -> Self {
        Self(CallRef { rank: Self::GATE, row: gate })
    }

    #[inline]
    pub fn call(self) -> Option<CallRef> {
        (self.0.rank != Self::GATE).then_some(self.0)
    }

    #[inline]
    pub fn gate(self) -> Option<usize> {
        (self.0.rank == Self::GATE).then_some(self.0.row as usize)
    }
}

impl From<CallRef> for Source {
    fn from(call: CallRef) -> Self {
        Self(call)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    pub row: u32,
    pub gate: u32,
}

/// The first gates are those of [`Run::collectives`], which all their members enter.
#[derive(Default)]
pub struct Gates {
    /// By gate: whether it also waits for the one before, as in a scan.
    pub is_chained: Vec<bool>,
    /// When each opens and by which call, once the clock is settled. One that nobody enters opens at 0.
    opened: Vec<(Ns, CallRef)>,
}

impl Gates {
    pub fn count(&self) -> usize {
        self.is_chained.len()
    }
}

impl Run {
    /// For each gate, the values of the calls that enter it, merged.
    pub(crate) fn over_entries<T: Wire + Clone>(
        &self,
        none: T,
        value: impl Fn(&crate::Rank, CallRef) -> T,
        absorb: impl Fn(&mut T, T),
    ) -> Vec<T> {
        let mut all = vec![none; self.gates.count()];
        for (rank, number) in self.ranks.own().iter().zip(self.ranks.share()) {
            for &Entry { row, gate } in &rank.entries {
                absorb(&mut all[gate as usize], value(rank, CallRef { rank: number, row }));
            }
        }
        self.team().merge_each(all, absorb)
    }

    pub(crate) fn open_gates(&mut self) {
        let entered = |rank: &crate::Rank, call: CallRef| (rank.start[call.row as usize], call);
        let mut opened =
            self.over_entries((0, CallRef { rank: 0, row: 0 }), entered, |last, more| *last = more.max(*last));
        for gate in (1..opened.len()).filter(|&gate| self.gates.is_chained[gate]) {
            opened[gate] = opened[gate].max(opened[gate - 1]);
        }
        self.gates.opened = opened;
    }

    /// When a source was entered.
    #[inline]
    pub(crate) fn entered(&self, source: Source) -> Ns {
        source.gate().map_or_else(|| self.start(source.0), |gate| self.gates.opened[gate].0)
    }

    /// The call whose entry a source comes down to.
    #[inline]
    pub(crate) fn culprit(&self, source: Source) -> CallRef {
        source.gate().map_or(source.0, |gate| self.gates.opened[gate].1)
    }

    /// The scope and time of each blocking collective that no member left before all had entered.
    pub(crate) fn meetings(&self) -> impl Iterator<Item = (u32, Ns)> {
        let instances = self.collectives.iter().zip(&self.gates.opened);
        instances
            .filter(|(instance, _)| instance.synchronises && instance.function.row().form == Form::Blocking)
            .map(|(instance, opened)| (instance.scope, opened.0))
    }

    pub(crate) fn spans_job(&self, scope: u32) -> bool {
        self.scopes[scope as usize].members.len() == self.ranks.count()
    }
}
