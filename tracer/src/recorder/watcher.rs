//! A thread that wakes ten times a second to note that the rank is alive, and to collect samples.
//!
//! Without that note, a trace could not tell a call that hung for an hour from one that was killed as it began.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rankscope_abi::loader;
use rankscope_format::live::{self, Life};
use rankscope_format::record::Record;
use rustc_hash::FxHashSet;

use super::process::{self, Process};
use crate::runtime::background::{Background, Next, own_thread_id};
use crate::runtime::state;
use crate::runtime::trouble::lock;
use crate::sources::sampling::Sampler;
use crate::sources::suspension::Suspensions;

const PERIOD: Duration = Duration::from_millis(100);
const FIRST_PERIOD: Duration = Duration::from_millis(10);

static WATCHER: Mutex<Option<Arc<Background>>> = Mutex::new(None);
static SAMPLER: Mutex<Option<Sampler>> = Mutex::new(None);

/// Does nothing if the watcher is running. `foreign_threads` are the MPI's own.
pub fn start(process: &'static Process, mut foreign_threads: FxHashSet<u32>) {
    let mut watcher = lock(&WATCHER);
    if watcher.is_none() {
        foreign_threads.insert(process.storage.writer_thread_id());
        *lock(&SAMPLER) =
            Some(Sampler::new(process.clock, process.storage, process.modules, process.sampling, foreign_threads));
        *watcher = Background::start(c"rankscope", move || watch(process)).ok().map(Arc::new);
    }
}

/// Has it write its last samples, and end.
pub fn stop() {
    let watcher = lock(&WATCHER).take();
    watcher.map(|watcher| watcher.finish_round_or_time_out());
}

pub fn wake() {
    lock(&WATCHER).iter().for_each(|watcher| watcher.wake());
}

fn watch(process: &'static Process) -> impl FnMut(bool) -> Next {
    lock(&SAMPLER).iter_mut().for_each(|sampler| sampler.ignore(own_thread_id()));
    let (mut beat, mut callers, mut due) = (0u64, u64::MAX, Instant::now());
    let mut suspensions = Suspensions::new(process.clock, PERIOD);
    move |is_stopping| {
        let is_last = is_stopping || process::recording().is_none();
        process.regions.name_functions();
        if Instant::now() < due && !is_last {
            return Next::After(due.saturating_duration_since(Instant::now()));
        }
        beat += 1;
        note_life(process, callers, false);
        suspensions.look().into_iter().for_each(|notice| process.storage.notice(notice));
        notice_unloads(process);
        let threads = lock(&SAMPLER).as_mut().map_or(1, |sampler| sampler.beat(beat, is_last));
        callers = match process.library.is_concurrent() {
            // Any number of them may be ready to run.
            _ if process.has_coroutines.load(Ordering::Relaxed) => u64::MAX,
            true => threads,
            false => 1,
        };
        // A killed job has no final anchor, and the further apart two are, the better they give the length of a tick.
        if beat.is_power_of_two() {
            process.storage.record(&Record::Anchor(process.clock.anchor()));
        }
        if is_last {
            *lock(&SAMPLER) = None;
            return Next::End;
        }
        // Threads are mostly started early, and are not sampled until they are seen.
        let period = PERIOD.min(FIRST_PERIOD * beat.min(100) as u32);
        due = Instant::now() + period;
        Next::After(period)
    }
}

pub fn note_life(process: &Process, callers: u64, is_exiting: bool) {
    process.storage.note_life(Life { tick: process.clock.now(), unix_ms: live::unix_ms_now(), callers, is_exiting });
}

/// Finds the modules of the addresses that samples and instrumented functions have left.
pub fn name_addresses(process: &Process) {
    process.regions.name_functions();
    lock(&SAMPLER).iter_mut().for_each(Sampler::drain);
}

/// Also catches the libraries that were closed without our `dlclose`, if a little late.
pub fn notice_unloads(process: &Process) {
    static UNLOADS_SEEN: AtomicU64 = AtomicU64::new(0);
    let (_, unloads) = loader::loads_and_unloads();
    if UNLOADS_SEEN.load(Ordering::Acquire) != unloads {
        name_addresses(process);
        let remaining = lock(process.modules).forget_unloaded();
        process.regions.keep_functions_in(&remaining);
        state::count_unload();
        UNLOADS_SEEN.store(unloads, Ordering::Release);
    }
}
