//! A running, hung or dead job: where each rank is, who waits for whom, and what went wrong.

mod deadlock;
mod groups;
mod loose_ends;
mod position;
mod problems;
mod standing;

use serde::Serialize;

pub use self::deadlock::Deadlock;
pub use self::groups::Group;
pub use self::loose_ends::LooseEnd;
pub use self::position::Position;
pub use self::problems::{FirstToStop, Problem};
pub use self::standing::State;
use crate::rank::Ending;
use crate::run::Run;
use crate::units;

/// The tracer gives a sign of life every 100 ms.
const SILENCE_OF_THE_DEAD_MS: u64 = 1500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Finished,
    Running,
    /// Without `MPI_Finalize`; or suspended, or on a host whose writes have not arrived yet.
    Ended,
}

#[derive(Clone, Debug, Serialize)]
pub struct Status {
    pub state: JobState,
    /// One sentence on the whole job.
    pub headline: String,
    pub deadlock: Option<Deadlock>,
    pub first_to_stop: Option<FirstToStop>,
    /// The deadlock and its likely reasons, in words.
    pub problems: Vec<Problem>,
    /// Like positions together.
    pub groups: Vec<Group>,
    /// Each thread of each rank that has not finished.
    pub positions: Vec<Position>,
    pub unreceived_messages: Vec<LooseEnd>,
    pub uncompleted_requests: Vec<LooseEnd>,
}

impl Status {
    pub fn of(run: &Run) -> Self {
        let open = || run.ranks.outlines().filter(|rank| !matches!(rank.ending, Ending::Finalized | Ending::Missing));
        let silence_ms =
            open().filter_map(|rank| rank.life).map(|life| run.read_unix_ms.saturating_sub(life.unix_ms)).min();
        let state = match silence_ms {
            _ if open().next().is_none() => JobState::Finished,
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
        let entries = run.entries(&standing::unfinished_collectives(run, &standings));
        let (positions, conditions) = position::all(run, standings, &unmatched, &entries);
        let deadlock = deadlock::find(run, &positions, &conditions);
        let first_to_stop = problems::first_to_stop(run, state, &positions, deadlock.is_some());
        let problems = problems::all(run, &positions, &unmatched, &entries, deadlock.as_ref(), first_to_stop.as_ref());
        let (unreceived_messages, uncompleted_requests) = loose_ends::all(run);
        let (ranks, length) = (
            units::counted(run.ranks.count() as u64, "rank"),
            units::duration(units::seconds(run.span.end - run.span.start)),
        );
        let headline = match (state, &deadlock) {
            (JobState::Finished, _) => format!("The job finished after {length} on {ranks}."),
            (JobState::Running, Some(_)) => format!("The job is deadlocked, {length} into its run on {ranks}."),
            (JobState::Running, None) => format!("The job has been running for {length} on {ranks}."),
            (JobState::Ended, Some(_)) => format!("The job was deadlocked when it ended, after {length} on {ranks}."),
            (JobState::Ended, None) => match silence_ms.filter(|&ms| ms < 60_000) {
                Some(ms) if ms >= SILENCE_OF_THE_DEAD_MS => {
                    format!(
                        "The job did not finish: after {length} on {ranks}, there has been no sign of life for {}.",
                        units::duration(ms as f64 / 1e3)
                    )
                }
                _ => format!("The job ended without finishing, after {length} on {ranks}."),
            },
        };
        let groups = groups::all(run, &positions);
        Self {
            state,
            headline,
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
