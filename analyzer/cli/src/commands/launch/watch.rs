//! Waits for the launcher, and meanwhile tells of a deadlock, or of a job that has ended without it.

use std::path::PathBuf;
use std::process::{Child, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rankscope_analysis::status::{JobState, Status, Stop};
use rankscope_graph::Run;
use rankscope_import::{LoadOptions, Source};
use rankscope_present::status::StatusText;

use super::stalls::Stalls;
use crate::terminal::output;

const PERIOD: Duration = Duration::from_secs(1);
/// For a launcher to clean up, after its job has ended or it has been told to stop.
const GRACE: Duration = Duration::from_secs(10);
const LINES_SHOWN: usize = 6;

pub struct Watch<'a> {
    /// The folder of the command's latest job.
    pub trace: &'a dyn Fn() -> Option<PathBuf>,
    /// Gives the verdict on a job that is over although the command is not.
    pub report: &'a mut dyn FnMut(PathBuf, JobState),
    pub stops_on_deadlock: bool,
    /// Whether the command is a launcher, and no script.
    pub is_launcher: bool,
}

struct Job {
    stalls: Stalls,
    silent_since: Option<Instant>,
    has_told_deadlock: bool,
    has_told_end: bool,
}

enum News {
    Deadlock(String),
    /// The ranks are gone. `has_failed` is false where they may only be suspended.
    Over {
        state: JobState,
        has_failed: bool,
    },
}

impl Watch<'_> {
    /// Also tells whether the job was stopped.
    pub fn wait(self, mut launcher: Child) -> io::Result<(ExitStatus, bool)> {
        let (pid, (sender, ended)) = (launcher.id(), mpsc::channel());
        thread::spawn(move || sender.send(launcher.wait()));
        let (mut latest, mut was_stopped) = (None::<Job>, false);
        loop {
            match ended.recv_timeout(PERIOD) {
                Err(RecvTimeoutError::Timeout) => {}
                status => return Ok((status.map_err(io::Error::other)??, was_stopped)),
            }
            if let Some(trace) = (self.trace)().filter(|it| latest.as_ref().is_none_or(|job| job.stalls.trace != *it)) {
                latest = Job::of(trace).or(latest);
            }
            let Some(job) = latest.as_mut() else { continue };
            match job.news() {
                Some(News::Over { has_failed: true, .. }) if self.stops_on_deadlock && self.is_launcher => {
                    output::note("The job has failed and its launcher hangs. Stopping it, as --stop-on-deadlock asks.");
                    stop(pid);
                    was_stopped = true;
                }
                // A script may go on to other work after its job.
                Some(News::Over { state: JobState::Finished, .. }) if !self.is_launcher => {}
                Some(News::Over { state, .. }) => (self.report)(job.stalls.trace.clone(), state),
                Some(News::Deadlock(text)) if self.stops_on_deadlock => {
                    output::note(format_args!("{text}Stopping it, as --stop-on-deadlock asks."));
                    stop(pid);
                    was_stopped = true;
                }
                Some(News::Deadlock(text)) => output::note(text),
                None => {}
            }
        }
    }
}

impl Job {
    fn of(trace: PathBuf) -> Option<Self> {
        Some(Self { stalls: Stalls::of(trace)?, silent_since: None, has_told_deadlock: false, has_told_end: false })
    }

    fn news(&mut self) -> Option<News> {
        self.stalls.look();
        let is_silent = self.stalls.is_silent_for(2 * PERIOD);
        self.silent_since = self.silent_since.or(Some(Instant::now())).filter(|_| is_silent);
        let may_be_over = !self.has_told_end && self.silent_since.is_some_and(|since| since.elapsed() >= GRACE);
        let may_be_deadlocked = !self.has_told_deadlock && !is_silent && self.stalls.may_be_deadlocked();
        ((may_be_over || may_be_deadlocked) && self.stalls.has_rested()).then_some(())?;

        let started = Instant::now();
        let run = Run::load(Source::Path(self.stalls.trace.clone()), &LoadOptions::default()).ok();
        let status = run.as_ref().map(Status::of);
        self.stalls.note_reading(started, status.as_ref());
        self.silent_since = None;
        let (run, status) = run.zip(status)?;
        if status.state != JobState::Running {
            self.has_told_end |= may_be_over;
            let has_failed = status.first_to_stop.is_some_and(|it| it.is_certain() || it.how == Stop::ExitedInCall);
            return may_be_over.then_some(News::Over { state: status.state, has_failed });
        }
        status.deadlock.as_ref().filter(|_| !self.has_told_deadlock)?;
        self.has_told_deadlock = true;
        Some(News::Deadlock(output::layout().status(&StatusText::of(&run, &status), LINES_SHOWN).to_string()))
    }
}

/// The command may be a script, which would not pass a signal on, and its launcher may hang as it cleans up.
fn stop(command: u32) {
    let (mut left, started) = (with_descendants(command), Instant::now());
    let signal = |all: &[u32], signal| {
        for &pid in all {
            // SAFETY: `kill` has no preconditions.
            unsafe { libc::kill(pid as libc::pid_t, signal) };
        }
    };
    signal(&left, libc::SIGTERM);
    while !left.is_empty() && started.elapsed() < GRACE {
        thread::sleep(PERIOD / 50);
        // A process that has ended has no executable, even before it is reaped.
        left.retain(|pid| fs::read_link(format!("/proc/{pid}/exe")).is_ok());
    }
    signal(&left, libc::SIGKILL);
}

fn with_descendants(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists = Vec::from_iter(threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()));
    let children = lists.iter().flat_map(|list| list.split_whitespace()).filter_map(|child| child.parse().ok());
    [pid].into_iter().chain(children.flat_map(with_descendants)).collect()
}
