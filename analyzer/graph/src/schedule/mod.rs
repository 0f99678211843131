//! Gives every call a new time, each after all that it depends on.
//!
//! A thread runs until it needs a call that has not begun, and sleeps until that does. When all of a process's threads
//! sleep, the processes exchange what has begun since. If nothing has, the dependencies form a cycle, which a trace's own do
//! only if it contradicts itself: the sleeping call that was measured to end first goes on without them.

mod walk;

use rankscope_model::{CallRef, Dependency, Ns, Prerequisite, Rank, Row};

use self::walk::Walk;
use crate::matched::Matched;

/// Decides the new times.
pub trait Timing {
    /// The computation before a call, which took `measured`.
    fn gap(&mut self, rank: &Rank, call: CallRef, measured: Ns, previous_end: Ns) -> Ns;

    /// When a call that starts at `start` returns. `time_of` gives the new time of a prerequisite, or 0 if it has none yet.
    fn end(
        &mut self,
        rank: &Rank,
        call: CallRef,
        start: Ns,
        dependencies: &[Dependency],
        time_of: impl Fn(Prerequisite) -> Ns,
    ) -> Ns;

    /// Told of a call whose turn is near.
    fn prefetch(&self, _call: CallRef) {}

    /// Told on every process of a cycle, and of the call that is `released` to break it. All or none must ask for the
    /// `sleepers`.
    fn is_stuck(&mut self, _released: CallRef, _sleepers: impl FnOnce() -> Vec<Sleeper>) {}
}

/// A call that cannot end, with what it needs first.
pub type Sleeper = (CallRef, Prerequisite);

/// What all walks of one run have in common.
pub struct Schedule<'a, F> {
    run: &'a Matched,
    /// By rank of this process's share, in order of rows.
    dependencies: Vec<&'a [Dependency]>,
    follows: F,
    /// By rank of this process's share: the rows that other processes need, in order, each with such a process.
    exports: Vec<Vec<(Row, u32)>>,
    /// By join: how many calls arrive at it here, and how many inputs it has in all.
    own_inputs: Vec<u32>,
    all_inputs: Vec<u32>,
}

pub struct Walked {
    /// By rank of this process's share, and row.
    pub starts: Vec<Vec<Ns>>,
    pub had_cycles: bool,
}

impl<'a, F: Fn(&Dependency) -> bool> Schedule<'a, F> {
    /// By the dependencies that `follows` picks.
    pub fn new(run: &'a Matched, follows: F) -> Self {
        Self::along(run, run.ranks.own().iter().map(|rank| &rank.dependencies[..]).collect(), follows)
    }

    /// The same among other dependencies than the run's own.
    pub fn along(run: &'a Matched, dependencies: Vec<&'a [Dependency]>, follows: F) -> Self {
        let (ranks, workers) = (&run.ranks, run.workers());
        let followed = dependencies.iter().copied().flatten().filter(|dependency| follows(dependency));
        let mut exports = vec![Vec::new(); ranks.own().len()];
        for (calls, process) in workers
            .all_to_all(ranks.by_owner(followed.filter_map(|dependency| dependency.prerequisite.call())))
            .iter()
            .zip(0..)
        {
            calls.iter().for_each(|call| exports[ranks.own_index(call.rank)].push((call.row, process)));
        }
        exports.iter_mut().for_each(|rows| rows.sort());

        let mut own_inputs = vec![0; run.join_count()];
        ranks.own().iter().flat_map(|rank| &rank.arrivals).for_each(|arrival| own_inputs[arrival.join as usize] += 1);
        let mut all_inputs = workers.merge_each(own_inputs.clone(), |all, more| *all += more);
        all_inputs.iter_mut().zip(&run.is_chained).for_each(|(all, &is_chained)| *all += u32::from(is_chained));
        Self { run, dependencies, follows, exports, own_inputs, all_inputs }
    }

    pub fn walk(&self, timing: &mut impl Timing) -> Walked {
        Walk::new(self).finish(timing)
    }
}
