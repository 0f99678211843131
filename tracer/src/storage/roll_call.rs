//! How the ranks agree, outside MPI, on whether all of them are traced. Only then may the tracer call a collective.
//!
//! The verdict is one file, which appears whole and never changes: rank 0 publishes a yes when it has seen every
//! rank's file, and any rank may get there first with a no, which is an empty file. However slow an operation is,
//! each rank acts on what that file says.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::{Duration, Instant};

use rankscope_format::folder;

use super::folder::{publish, read_afresh};
use crate::runtime::background::STORAGE_TIMEOUT;
use crate::runtime::trouble;

const EVERYONE: &str = "every rank is traced\n";

/// Whether every rank is traced and sees this folder. All ranks that ask get the same answer.
pub fn attend(folder: &Path, rank: u32, ranks: u32) -> bool {
    let path = folder.join(folder::ROLL_CALL);
    let verdict = if rank == 0 { call(folder, &path, ranks) } else { await_verdict(&path, ranks) };
    verdict.or_else(|| force_verdict(folder, &path, ranks)).is_some_and(|verdict| verdict == EVERYONE.as_bytes())
}

/// Says no, unless there is a verdict already.
pub(super) fn decline(folder: &Path) -> io::Result<()> {
    match File::create_new(folder.join(folder::ROLL_CALL)) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn call(folder: &Path, path: &Path, ranks: u32) -> Option<Vec<u8>> {
    let mut present = 0;
    let verdict = poll(timeout(ranks), ranks, || {
        present = folder::ranks_in(folder).map_or(0, |present| present.len());
        if present == ranks as usize && publish(path, EVERYONE, 0).is_err() {
            decline(folder).ok()?;
        }
        fs::read(path).ok()
    });
    if verdict.is_none() {
        trouble::say(format_args!(
            "only {present} of {ranks} ranks had a file in {} after {:.0} s; the others are untraced, slow, or have \
             another folder. Clocks will be aligned from the application's messages",
            folder.display(),
            timeout(ranks).as_secs_f64()
        ));
    }
    verdict
}

fn await_verdict(path: &Path, ranks: u32) -> Option<Vec<u8>> {
    let mut has_missed = false;
    poll(timeout(ranks) * 3 / 2, ranks, || {
        if std::mem::replace(&mut has_missed, true) { read_afresh(path) } else { fs::read(path) }.ok()
    })
}

/// A rank that cannot read the verdict must not guess while the others may be waiting for it, so it tries for long.
fn force_verdict(folder: &Path, path: &Path, ranks: u32) -> Option<Vec<u8>> {
    poll(STORAGE_TIMEOUT, ranks, || match decline(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Some(Vec::new()),
        _ => read_afresh(path).ok(),
    })
}

fn timeout(ranks: u32) -> Duration {
    Duration::from_secs(2) + Duration::from_millis(ranks.into())
}

/// It keeps a job of any size under 20,000 looks a second.
pub(super) fn first_delay(ranks: u32) -> Duration {
    Duration::from_micros(50) * ranks
}

/// The sleep before each look. A large job backs off fast.
fn delay(ranks: u32, waited: Duration) -> Duration {
    first_delay(ranks).max(waited * ranks.clamp(64, 512) / 1024)
}

fn poll<T>(timeout: Duration, ranks: u32, mut look: impl FnMut() -> Option<T>) -> Option<T> {
    let started = Instant::now();
    loop {
        std::thread::sleep(delay(ranks, started.elapsed()).min(timeout.saturating_sub(started.elapsed())));
        let found = look();
        if found.is_some() || started.elapsed() >= timeout {
            return found;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_thousand_ranks_look_a_few_times_each() {
        let looks_within = |limit: Duration| {
            let times = std::iter::successors(Some(Duration::ZERO), |&time| Some(time + delay(10_000, time)));
            times.take_while(|&time| time < limit).count()
        };
        assert_eq!(looks_within(Duration::from_secs(1)), 2);
        assert_eq!(looks_within(timeout(10_000) * 3 / 2), 10);
    }
}
