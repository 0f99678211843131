//! Decides when a running job is worth a look for a deadlock.
//!
//! It reads a few words of a few ranks' live files, however large the job. The whole trace is read only when those
//! ranks are blocked in MPI, and for a small share of the time.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rankscope_analysis::status::{State, Status};
use rankscope_format::live::{Progress, unix_ms_now};
use rankscope_format::{folder, journal};

/// So many are spread over the job, and as many again over the ranks that were last seen to go on.
const WATCHED_RANKS: usize = 8;
/// The next reading of the whole trace waits so many times as long as the last one took.
const REST: u32 = 20;
/// While some watched ranks go on, only a trace of about this size is read, and no more often than this.
const SMALL_TRACE_BYTES: u64 = 16 << 20;
const SHORTEST_INTERVAL: Duration = Duration::from_secs(4);

struct Seen {
    progress: Progress,
    /// `None` until it has stood still between two looks.
    is_blocked: Option<bool>,
}

pub struct Stalls {
    pub trace: PathBuf,
    ranks: usize,
    going_on: Vec<u32>,
    /// The watched ranks that have not finished.
    seen: BTreeMap<u32, Seen>,
    /// The watched ranks that were blocked at the last reading, and where.
    blocked_then: Vec<(u32, [u64; 2])>,
    last_read: Instant,
    rest: Duration,
    /// For reading again although the same ranks are blocked in the same calls. It doubles each time.
    interval: Duration,
}

fn spread(ranks: impl ExactSizeIterator<Item = u32>) -> impl Iterator<Item = u32> {
    let step = ranks.len().div_ceil(WATCHED_RANKS).max(1);
    ranks.step_by(step)
}

impl Stalls {
    /// `None` until a rank has started.
    pub fn of(trace: PathBuf) -> Option<Self> {
        let ranks = *folder::ranks_in(&trace).ok()?.last()? as usize + 1;
        let (going_on, seen, blocked_then, rest) = Default::default();
        Some(Self {
            trace,
            ranks,
            going_on,
            seen,
            blocked_then,
            last_read: Instant::now(),
            rest,
            interval: SHORTEST_INTERVAL,
        })
    }

    pub fn look(&mut self) {
        let mut before = std::mem::take(&mut self.seen);
        for rank in spread(0..self.ranks as u32).chain(self.going_on.iter().copied()) {
            let Some(file) =
                File::open(folder::live_file(&self.trace, rank)).ok().filter(|_| !self.seen.contains_key(&rank))
            else {
                continue;
            };
            let Ok(progress) = journal::progress(&file) else { continue };
            let unmoved = before.remove(&rank).filter(|seen| seen.progress.calls == progress.calls);
            let is_blocked = unmoved.and_then(|seen| seen.is_blocked.or_else(|| journal::is_in_call(&file).ok()));
            self.seen.insert(rank, Seen { progress, is_blocked });
        }
    }

    fn blocked(&self) -> Vec<(u32, [u64; 2])> {
        let blocked = self.seen.iter().filter(|(_, seen)| seen.is_blocked == Some(true));
        blocked.map(|(&rank, seen)| (rank, seen.progress.calls)).collect()
    }

    pub fn has_rested(&self) -> bool {
        self.last_read.elapsed() >= self.rest
    }

    pub fn may_be_deadlocked(&self) -> bool {
        let blocked = self.blocked();
        let Some(&(first, _)) = blocked.first() else { return false };
        let (is_news, waited) = (blocked != self.blocked_then, self.last_read.elapsed());
        let is_small = || {
            let file = folder::trace_file(&self.trace, first).metadata();
            file.is_ok_and(|file| file.len() * self.ranks as u64 <= SMALL_TRACE_BYTES)
        };
        let is_due = waited >= if is_news { SHORTEST_INTERVAL } else { self.interval };
        if blocked.len() == self.seen.len() { is_news || is_due } else { is_due && is_small() }
    }

    /// Whether every watched rank has finished, or gives no sign of life any more.
    pub fn is_silent_for(&self, time: Duration) -> bool {
        let since = unix_ms_now().saturating_sub(time.as_millis() as u64);
        self.seen.values().all(|seen| seen.progress.last_seen_unix_ms < since)
    }

    /// After a reading that began at `started`.
    pub fn note_reading(&mut self, started: Instant, status: Option<&Status>) {
        let before = std::mem::take(&mut self.blocked_then);
        self.blocked_then = self.blocked();
        self.interval = if before == self.blocked_then { self.interval.saturating_mul(2) } else { SHORTEST_INTERVAL };
        (self.last_read, self.rest) = (Instant::now(), REST * started.elapsed());
        if let Some(Status { ranks, positions, .. }) = status {
            let going_on =
                positions.iter().filter(|it| it.thread == 0 && (it.state != State::InCall || it.for_s < 1.0));
            self.going_on = spread(Vec::from_iter(going_on.map(|position| position.rank.0)).into_iter()).collect();
            self.ranks = *ranks;
        }
    }
}
