//! Decides when a running job is worth a look for a deadlock.
//!
//! It reads a few words of a few ranks' live files, however large the job. The whole trace is read only when those
//! ranks stand still, and for a small share of the time.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rankscope_analysis::status::{State, Status};
use rankscope_format::live::Progress;
use rankscope_format::{folder, journal};

const WATCHED_RANKS: usize = 8;
/// The next reading of the whole trace waits so many times as long as the last one took.
const REST: u32 = 20;
/// While some watched ranks go on, only a trace of about this size is read, and at doubling intervals.
const SMALL_TRACE_BYTES: u64 = 64 << 20;
const FIRST_INTERVAL: Duration = Duration::from_secs(2);

pub struct Stalls {
    pub trace: PathBuf,
    ranks: usize,
    watched: Vec<u32>,
    /// Of the watched ranks: at the last look, and when the trace was last read.
    latest: Vec<Option<Progress>>,
    read_at: Vec<Option<Progress>>,
    rests_until: Instant,
    last_read: Instant,
    interval: Duration,
}

fn spread(ranks: Vec<u32>) -> Vec<u32> {
    let step = ranks.len().div_ceil(WATCHED_RANKS).max(1);
    ranks.into_iter().step_by(step).collect()
}

/// `None` once the rank has finished.
fn progress(trace: &Path, rank: u32) -> Option<Progress> {
    journal::progress(&File::open(folder::live_file(trace, rank)).ok()?).ok()
}

impl Stalls {
    /// `None` until a rank has started.
    pub fn of(trace: PathBuf) -> Option<Self> {
        let ranks = folder::ranks_in(&trace).ok().filter(|ranks| !ranks.is_empty())?;
        let (now, latest, read_at) = (Instant::now(), Vec::new(), Vec::new());
        let (ranks, watched) = (ranks.len(), spread(ranks));
        Some(Self {
            trace,
            ranks,
            watched,
            latest,
            read_at,
            rests_until: now,
            last_read: now,
            interval: FIRST_INTERVAL,
        })
    }

    /// Whether the trace is worth reading now.
    pub fn look(&mut self) -> bool {
        let now = Vec::from_iter(self.watched.iter().map(|&rank| progress(&self.trace, rank)));
        let before = std::mem::replace(&mut self.latest, now);
        let unmoved = self.latest.iter().zip(&before).filter(|(now, before)| calls(now) == calls(before)).count();
        let is_news = !self.latest.iter().map(calls).eq(self.read_at.iter().map(calls));
        let is_small = || {
            let file = folder::trace_file(&self.trace, self.watched[0]).metadata();
            file.is_ok_and(|file| file.len() * self.ranks as u64 <= SMALL_TRACE_BYTES)
        };
        let is_due = || unmoved > 0 && self.last_read.elapsed() >= self.interval && is_small();
        Instant::now() >= self.rests_until && ((unmoved == self.watched.len() && is_news) || is_due())
    }

    /// Whether every watched rank has finished, or gives no sign of life any more.
    pub fn is_silent_for(&self, time: Duration) -> bool {
        let since = rankscope_format::live::unix_ms_now().saturating_sub(time.as_millis() as u64);
        !self.latest.is_empty() && self.latest.iter().flatten().all(|progress| progress.last_seen_unix_ms < since)
    }

    /// After a reading that began at `started`. A deadlock can now come only when those that were not blocked stop.
    pub fn note_reading(&mut self, started: Instant, status: Option<&Status>) {
        (self.last_read, self.interval) = (Instant::now(), 2 * self.interval);
        self.rests_until = self.last_read + REST * started.elapsed();
        self.read_at = self.latest.clone();
        let Some(status) = status else { return };
        let going_on =
            status.positions.iter().filter(|it| it.thread == 0 && (it.state != State::InCall || it.for_s < 1.0));
        let going_on = spread(going_on.map(|position| position.rank.0).collect());
        if !going_on.is_empty() && going_on != self.watched {
            (self.ranks, self.watched, self.latest, self.read_at) = (status.ranks, going_on, Vec::new(), Vec::new());
        }
    }
}

fn calls(progress: &Option<Progress>) -> Option<[u64; 2]> {
    progress.map(|progress| progress.calls)
}
