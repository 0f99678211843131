//! Waits for the launcher, and meanwhile tells of a deadlock, or of a job that has ended without it.

use std::path::PathBuf;
use std::process::{Child, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use rankscope_analysis::status::{JobState, Status};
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
}

/// What has been said of one job.
struct Job {
    stalls: Stalls,
    has_told_deadlock: bool,
    silent_since: Option<Instant>,
    has_told_end: bool,
}

impl Watch<'_> {
    /// Also tells whether the job was stopped for a deadlock.
    pub fn wait(mut self, mut launcher: Child) -> io::Result<(ExitStatus, bool)> {
        let (pid, (sender, ended)) = (launcher.id(), mpsc::channel());
        thread::spawn(move || sender.send(launcher.wait()));
        let (mut job, mut stopped) = (None::<Job>, None::<Instant>);
        loop {
            match ended.recv_timeout(PERIOD) {
                Err(RecvTimeoutError::Timeout) => {}
                status => return Ok((status.map_err(io::Error::other)??, stopped.is_some())),
            }
            if let Some(since) = stopped {
                signal_with_descendants(pid, (since.elapsed() >= GRACE).then_some(libc::SIGKILL));
                continue;
            }
            if let Some(trace) =
                (self.trace)().filter(|trace| job.as_ref().is_none_or(|job| job.stalls.trace != *trace))
            {
                job = Stalls::of(trace).map(|stalls| Job {
                    stalls,
                    has_told_deadlock: false,
                    silent_since: None,
                    has_told_end: false,
                });
            }
            if job.as_mut().is_some_and(|job| self.finds_deadlock(job)) && self.stops_on_deadlock {
                output::note("stopping the job, as --stop-on-deadlock asks");
                signal_with_descendants(pid, Some(libc::SIGTERM));
                stopped = Some(Instant::now());
            }
        }
    }

    fn finds_deadlock(&mut self, job: &mut Job) -> bool {
        let is_worth_reading = job.stalls.look() && !job.has_told_deadlock;
        let is_silent = job.stalls.is_silent_for(2 * PERIOD);
        job.silent_since = job.silent_since.or(Some(Instant::now())).filter(|_| is_silent);
        let may_be_over = job.silent_since.is_some_and(|since| since.elapsed() >= GRACE) && !job.has_told_end;
        if !may_be_over && (is_silent || !is_worth_reading) {
            return false;
        }
        let (started, trace) = (Instant::now(), job.stalls.trace.clone());
        let run = Run::load(Source::Path(trace.clone()), &LoadOptions::default()).ok();
        let status = run.as_ref().map(Status::of);
        job.stalls.note_reading(started, status.as_ref());
        job.silent_since = None;
        let Some((run, status)) = run.zip(status) else { return false };
        if status.state != JobState::Running {
            job.has_told_end = may_be_over;
            may_be_over.then(|| (self.report)(trace, status.state));
        } else if status.deadlock.is_some() {
            job.has_told_deadlock = true;
            output::note(output::layout().status(&StatusText::of(&run, &status), LINES_SHOWN));
            return true;
        }
        false
    }
}

/// The command may be a script, which would not pass the signal on to its launcher.
fn signal_with_descendants(pid: u32, signal: Option<i32>) {
    let Some(signal) = signal else { return };
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let children = Vec::from_iter(threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()));
    // SAFETY: `kill` has no preconditions.
    unsafe { libc::kill(pid as libc::pid_t, signal) };
    let children = children.iter().flat_map(|list| list.split_whitespace()).filter_map(|child| child.parse().ok());
    children.for_each(|child| signal_with_descendants(child, Some(signal)));
}
