//! The state of a job in words.

mod groups;
mod problems;

use rankscope_analysis::status::{Deadlock, JobState, LooseEnd, Position, Status};
use rankscope_graph::Run;
use rankscope_model::ThreadState;
use serde::Serialize;

pub use self::groups::GroupText;
use self::problems::FirstToStopText;
pub use self::problems::ProblemText;
pub(crate) use self::problems::cycle_of_waits;
use crate::describe;
use crate::stacks::StackJson;
use crate::units::{self, counted, duration};

#[derive(Serialize)]
pub struct StatusText<'a> {
    state: JobState,
    /// One sentence on the whole job.
    pub headline: String,
    deadlock: &'a Option<Deadlock>,
    first_to_stop: Option<FirstToStopText<'a>>,
    pub problems: Vec<ProblemText>,
    pub groups: Vec<GroupText<'a>>,
    pub positions: Vec<PositionText<'a>>,
    pub unreceived_messages: Vec<LooseEndText<'a>>,
    pub uncompleted_requests: Vec<LooseEndText<'a>>,
}

#[derive(Serialize)]
pub struct PositionText<'a> {
    #[serde(flatten)]
    position: &'a Position,
    stack: StackJson<'a>,
    /// What a thread outside MPI is doing, and on which file.
    thread_state: Option<ThreadState>,
    io_path: Option<&'a str>,
}

impl<'a> PositionText<'a> {
    fn of(run: &'a Run, position: &'a Position) -> Self {
        let code = position.spot.map(|spot| &run.codes[spot.code as usize]);
        let (thread_state, io_path) = (code.map(|code| code.state), code.and_then(|code| run.file_of(code)));
        Self { position, stack: StackJson(run, position.stack(run)), thread_state, io_path }
    }
}

#[derive(Serialize)]
pub struct LooseEndText<'a> {
    #[serde(flatten)]
    end: &'a LooseEnd,
    pub description: String,
}

impl<'a> StatusText<'a> {
    pub fn of(run: &'a Run, status: &'a Status) -> Self {
        Self {
            state: status.state,
            headline: headline(status),
            deadlock: &status.deadlock,
            first_to_stop: status.first_to_stop.map(|first| FirstToStopText::of(run, first)),
            problems: status.problems.iter().map(|problem| ProblemText::of(run, problem)).collect(),
            groups: status.groups.iter().map(|group| GroupText::of(run, group)).collect(),
            positions: status.positions.iter().map(|position| PositionText::of(run, position)).collect(),
            unreceived_messages: loose_ends(&status.unreceived_messages, "message", "received"),
            uncompleted_requests: loose_ends(&status.uncompleted_requests, "request", "completed"),
        }
    }
}

fn headline(status: &Status) -> String {
    let (ranks, length) = (counted(status.ranks as u64, "rank"), duration(status.duration_s));
    match (status.state, &status.deadlock) {
        (JobState::Finished, _) => format!("The job finished after {length} on {ranks}."),
        (JobState::Running, Some(_)) => format!("The job is deadlocked, {length} into its run on {ranks}."),
        (JobState::Running, None) => format!("The job has been running for {length} on {ranks}."),
        (JobState::Ended, Some(_)) => format!("The job was deadlocked when it ended, after {length} on {ranks}."),
        (JobState::Ended, None) if !status.shows_ending => {
            format!("The trace stops after {length} on {ranks}, and does not show how the job ended.")
        }
        (JobState::Ended, None) => match status.recent_silence_s.map(duration) {
            Some(silence) => {
                format!(
                    "The job did not finish: after {length} on {ranks}, there has been no sign of life for {silence}."
                )
            }
            None => format!("The job ended without finishing, after {length} on {ranks}."),
        },
    }
}

fn loose_ends<'a>(ends: &'a [LooseEnd], noun: &str, undone: &str) -> Vec<LooseEndText<'a>> {
    let text = |end: &'a LooseEnd| {
        let first = if end.count > 1 { "the first with " } else { "" };
        let partner = end.peer.map_or(String::new(), |peer| format!(" ({first}peer {peer}, tag {})", end.tag));
        let (some, ranks) = (counted(end.count, noun), units::ranks(&end.ranks));
        let call = describe::call(end.call, end.at.as_ref());
        LooseEndText { end, description: format!("{some} never {undone}: {call} on {ranks}{partner}") }
    };
    ends.iter().map(text).collect()
}
