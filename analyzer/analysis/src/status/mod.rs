//! A running, hung or dead job: where each rank is, who waits for whom, and what went wrong.

mod deadlock;
mod first_to_stop;
mod groups;
mod loose_ends;
mod one_sided;
mod outside_mpi;
mod position;
mod problems;
mod standing;

use rankscope_graph::Run;
use rankscope_model::{Ending, seconds};
use serde::Serialize;

pub use self::deadlock::Deadlock;
pub use self::first_to_stop::{FirstToStop, Stop};
pub use self::groups::{Group, SharedPeer, Whereabouts};
pub use self::loose_ends::LooseEnd;
pub use self::one_sided::HeldLock;
pub use self::position::Position;
pub use self::problems::{Endpoint, Party, Problem, ProblemKind};
pub use self::standing::State;

/// A rank that is silent for this long is taken for dead. The tracer gives a sign of life every 100 ms.
const SILENCE_OF_THE_DEAD_MS: u64 = 1500;
/// A job that has been silent for less than this may only be suspended, or behind with its writes.
const SURELY_ENDED_MS: u64 = 60_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Finished,
    Running,
    /// Without `MPI_Finalize`; or suspended, or on a host whose writes have not arrived yet.
    Ended,
}

#[derive(Clone, Debug)]
pub struct Status {
    pub state: JobState,
    pub ranks: usize,
    pub duration_s: f64,
    /// Since the last sign of life, if the job fell silent only lately.
    pub recent_silence_s: Option<f64>,
    /// False if the ranks' traces stop before their ends.
    pub shows_ending: bool,
    pub deadlock: Option<Deadlock>,
    pub first_to_stop: Option<FirstToStop>,
    /// The deadlock and its likely reasons.
    pub problems: Vec<Problem>,
    /// The positions, with similar ones merged.
    pub groups: Vec<Group>,
    /// Each thread of each rank that has not finished.
    pub positions: Vec<Position>,
    pub unreceived_messages: Vec<LooseEnd>,
    pub uncompleted_requests: Vec<LooseEnd>,
}

impl Status {
    pub fn of(run: &Run) -> Self {
        let open =
            || run.ranks.all_metadata().filter(|rank| !matches!(rank.ending, Ending::Finalized | Ending::Missing));
        let silence_ms =
            open().filter_map(|rank| rank.life).map(|life| run.read_unix_ms.saturating_sub(life.unix_ms)).min();
        let has_ending = |ending| run.ranks.all_metadata().any(|rank| rank.ending == ending);
        let state = match silence_ms {
            _ if open().next().is_none() => JobState::Finished,
            // No rank gets through `MPI_Finalize` unless all have come to it.
            _ if has_ending(Ending::Finalized) && !has_ending(Ending::Open) => JobState::Finished,
            Some(..SILENCE_OF_THE_DEAD_MS) if open().any(|rank| rank.life.is_some_and(|life| !life.is_exiting)) => {
                JobState::Running
            }
            _ => JobState::Ended,
        };
        Self::in_state(run, state, silence_ms)
    }

    fn in_state(run: &Run, state: JobState, silence_ms: Option<u64>) -> Self {
        let unmatched = position::Unmatched::of(run);
        let standings = standing::all(run);
        let entries = run.member_calls(&standing::unfinished_collectives(run, &standings));
        let (mut positions, conditions) = position::all(run, standings, &unmatched, &entries);
        outside_mpi::add_spots(run, &mut positions);
        positions.iter_mut().for_each(|position| {
            position.crash = outside_mpi::crash(run.ranks.metadata(position.rank)).filter(|_| position.thread == 0)
        });
        let deadlock = deadlock::find(run, &positions, &conditions);
        let first_to_stop = first_to_stop::find(run, state, &positions, deadlock.is_some());
        let problems = problems::all(run, &positions, &unmatched, &entries, deadlock.as_ref(), first_to_stop);
        let (unreceived_messages, uncompleted_requests) = loose_ends::all(run);
        let recent_silence_ms = silence_ms.filter(|ms| (SILENCE_OF_THE_DEAD_MS..SURELY_ENDED_MS).contains(ms));
        let groups = groups::all(run, &positions);
        Self {
            state,
            ranks: run.ranks.count(),
            duration_s: seconds(run.span.end - run.span.start),
            recent_silence_s: recent_silence_ms.map(|ms| ms as f64 / 1e3),
            shows_ending: run.ranks.all_metadata().any(|rank| matches!(rank.ending, Ending::Open | Ending::Finalized)),
            deadlock,
            first_to_stop,
            problems,
            groups,
            positions,
            unreceived_messages,
            uncompleted_requests,
        }
    }

    /// Whether there is nothing to tell.
    pub fn is_clean(&self) -> bool {
        self.state == JobState::Finished
            && self.problems.is_empty()
            && self.unreceived_messages.is_empty()
            && self.uncompleted_requests.is_empty()
    }
}
