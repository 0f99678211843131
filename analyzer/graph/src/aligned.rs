//! A matched trace on one clock.

use std::ops::{Deref, Range};

use rankscope_model::{CallRef, Ns, Prerequisite, RankMetadata};

use crate::joins::JoinTimes;
use crate::matched::Matched;

pub struct Aligned {
    pub(crate) matched: Matched,
    pub(crate) join_times: JoinTimes,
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
        Some(errors.into_iter().rev().take(2).fold(Ns::ZERO, Ns::saturating_add)).filter(|&sum| sum != Ns::MAX)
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
    /// When a call was entered, or the last call arrived at a join.
    #[inline]
    pub fn entered(&self, prerequisite: Prerequisite) -> Ns {
        self.join_times.entered(self, prerequisite)
    }

    /// That call itself.
    #[inline]
    pub fn culprit(&self, prerequisite: Prerequisite) -> CallRef {
        self.join_times.culprit(prerequisite)
    }

    /// By how much a difference between the times of two ranks may be off.
    #[inline]
    pub fn clock_error(&self, one: &RankMetadata, other: &RankMetadata) -> Ns {
        let error = |rank: &RankMetadata| self.accuracy.errors[rank.clock as usize];
        if one.clock == other.clock { Ns::ZERO } else { error(one).saturating_add(error(other)) }
    }
}
