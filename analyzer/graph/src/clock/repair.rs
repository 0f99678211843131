//! A controlled logical clock (Rabenseifner 1997): delays each call that returns before something it needed had begun.
//!
//! The delay carries on to the thread's later calls and fades, so that no stretch changes by more than 1%.

use rankscope_model::{CallRef, Certainty, Dependency, Ns, Prerequisite, Rank};

use crate::joins::JoinTimes;
use crate::matched::Matched;
use crate::schedule::{Schedule, Timing};

const FADE_DIVISOR: u64 = 100;

fn is_certain(dependency: &Dependency) -> bool {
    dependency.certainty == Certainty::Certain
}

pub fn count_violations(run: &Matched, join_times: &JoinTimes) -> u64 {
    let count = |rank: &Rank, _| {
        let is_violated = |dependency: &&Dependency| {
            is_certain(dependency) && join_times.entered(run, dependency.prerequisite) > rank.times(dependency.row).end
        };
        rank.dependencies.iter().filter(is_violated).count() as u64
    };
    run.ranks.map(count).into_iter().sum()
}

/// Returns the largest delay.
pub fn repair(run: &mut Matched) -> Ns {
    let mut delaying =
        Delaying { run, ends: run.ranks.map_own(|rank, _| vec![Ns::ZERO; rank.end.len()]), largest: Ns::ZERO };
    let starts = Schedule::new(run, is_certain).walk(&mut delaying).starts;
    let Delaying { ends, largest, .. } = delaying;
    run.trace.ranks.update(starts.into_iter().zip(ends).collect(), |rank, times| (rank.start, rank.end) = times);
    run.workers().merge(largest, |largest, other| *largest = other.max(*largest))
}

struct Delaying<'a> {
    run: &'a Matched,
    ends: Vec<Vec<Ns>>,
    largest: Ns,
}

impl Timing for Delaying<'_> {
    fn gap(&mut self, rank: &Rank, call: CallRef, measured: Ns, previous_end: Ns) -> Ns {
        let delay = previous_end + measured - rank.times(call.row).start;
        measured - delay.min(measured / FADE_DIVISOR)
    }

    fn end(
        &mut self,
        rank: &Rank,
        call: CallRef,
        start: Ns,
        dependencies: &[Dependency],
        time_of: impl Fn(Prerequisite) -> Ns,
    ) -> Ns {
        let measured = rank.times(call.row);
        // A call that waits takes up any delay in its waiting.
        let length = measured.end - measured.start;
        let own =
            measured.end.max(start + if dependencies.is_empty() { length - length / FADE_DIVISOR } else { Ns::ZERO });
        let end = dependencies
            .iter()
            .filter(|dependency| is_certain(dependency))
            .map(|dependency| time_of(dependency.prerequisite))
            .fold(own, Ns::max);
        self.largest = self.largest.max(end - measured.end);
        self.ends[self.run.ranks.own_index(call.rank)][call.row] = end;
        end
    }
}
