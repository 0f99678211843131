//! A matched trace on one clock.

use std::ops::{Deref, Range};

use rankscope_model::{CallRef, Ns, Outline, Source};

use crate::joins::GateTimes;
use crate::matched::Matched;

pub struct Aligned {
    pub(crate) matched: Matched,
    pub(crate) gate_times: GateTimes,
    pub(crate) accuracy: Accuracy,
    /// From the end of the first `MPI_Init` to the start of the last `MPI_Finalize`, or to the last event.
    pub span: Range<Ns>,
    /// The end of the last call.
    pub last_event: Ns,
    /// For how long the whole job was suspended. That time is not on the clock.
    pub suspended: Ns,
}

/// How well the clocks agree.
pub struct Accuracy {
    /// Each clock's error against the first; `Ns::MAX` where unknown.
    pub errors: Vec<Ns>,
    /// Calls that seemed to return before something that they needed had begun.
    pub violations_before_repair: u64,
    pub violations_after_repair: u64,
    pub largest_repair: Ns,
}

impl Accuracy {
    /// Between the two least certain clocks, before any repair. `None` if some clock could not be measured.
    pub fn worst_error(&self) -> Option<Ns> {
        let mut errors = self.errors.clone();
        errors.sort_unstable();
        errors.iter().rev().take(2).try_fold(0, |sum: Ns, &error| sum.checked_add(error).filter(|_| error != Ns::MAX))
    }
}

impl Deref for Aligned {
    type Target = Matched;

    #[inline]
    fn deref(&self) -> &Matched {
        &self.matched
    }
}

impl Aligned {
    /// When a source was entered.
    #[inline]
    pub fn entered(&self, source: Source) -> Ns {
        self.gate_times.entered(self, source)
    }

    /// The call whose entry a source comes down to.
    #[inline]
    pub fn culprit(&self, source: Source) -> CallRef {
        self.gate_times.culprit(source)
    }

    /// By how much a difference between the times of two ranks may be off.
    #[inline]
    pub fn clock_error(&self, one: &Outline, other: &Outline) -> Ns {
        let error = |rank: &Outline| self.accuracy.errors[rank.clock as usize];
        if one.clock == other.clock { 0 } else { error(one).saturating_add(error(other)) }
    }
}
