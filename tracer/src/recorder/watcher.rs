//! A thread that collects samples, and ten times a second notes that the rank is alive.
//!
//! Without that note, a trace could not tell a call that hung for an hour from one that was killed as it began.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rankscope_abi::loader;
use rankscope_format::live::{self, Life};
use rankscope_format::record::Record;
use rustc_hash::FxHashSet;

use super::lanes::LaneLock;
use super::process::{self, Process};
use crate::runtime::background::{Background, Next, own_thread_id};
use crate::runtime::state;
use crate::runtime::trouble::lock;
use crate::sources::resources::ResourceMeter;
use crate::sources::sampling::Sampler;
use crate::sources::suspension::Suspensions;

const PERIOD: Duration = Duration::from_millis(100);
const FIRST_PERIOD: Duration = Duration::from_millis(10);
/// Samples are also written at the first few beats.
const BEATS_PER_WRITE: u64 = 10;

static WATCHER: Mutex<Option<Arc<Background>>> = Mutex::new(None);
static SAMPLER: Mutex<Option<Sampler>> = Mutex::new(None);

/// Does nothing if the watcher is running. `foreign_threads` are the MPI's own.
pub fn start(process: &'static Process, mut foreign_threads: FxHashSet<u32>) {
    let mut watcher = lock(&WATCHER);
    if watcher.is_none() {
        foreign_threads.insert(process.storage.writer_thread_id());
        *lock(&SAMPLER) = Some(Sampler::new(
            process.clock,
            process.storage,
            process.modules,
            (process.sampling, is_in_mpi),
            foreign_threads,
        ));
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

fn is_in_mpi() -> bool {
    LaneLock::first_of_thread().is_some_and(|lane| lane.call_in_progress().is_some())
}

fn with_sampler<T>(work: impl FnOnce(&mut Sampler) -> T) -> Option<T> {
    lock(&SAMPLER).as_mut().map(work)
}

fn watch(process: &'static Process) -> impl FnMut(bool) -> Next {
    with_sampler(|sampler| sampler.ignore(own_thread_id()));
    let mut heartbeat = Heartbeat {
        process,
        count: 0,
        callers: u64::MAX,
        suspensions: Suspensions::new(process.clock, PERIOD),
        resources: ResourceMeter::new([own_thread_id(), process.storage.writer_thread_id()]),
    };
    let (mut beat_due, mut look_due) = (Instant::now(), Instant::now());
    move |is_stopping| {
        let (is_last, now) = (is_stopping || process::recording().is_none(), Instant::now());
        let beats = is_last || now >= beat_due;
        process.regions.name_functions();
        if beats {
            heartbeat.before_look();
        }
        if beats || now >= look_due {
            look_due = now + with_sampler(Sampler::look).map_or(PERIOD, |pause| pause.min(PERIOD));
        }
        if beats {
            heartbeat.after_look(is_last);
            // Threads are mostly started early, and are not sampled until they are seen.
            beat_due = now + PERIOD.min(FIRST_PERIOD * heartbeat.count.min(100) as u32);
        }
        if is_last {
            *lock(&SAMPLER) = None;
            return Next::End;
        }
        Next::After(beat_due.min(look_due).saturating_duration_since(Instant::now()))
    }
}

struct Heartbeat {
    process: &'static Process,
    count: u64,
    callers: u64,
    suspensions: Suspensions,
    resources: ResourceMeter,
}

impl Heartbeat {
    fn before_look(&mut self) {
        self.count += 1;
        note_life(self.process, self.callers, false);
        if let Some(notice) = self.suspensions.look() {
            self.process.storage.notice(notice);
            with_sampler(Sampler::skip_suspension);
        }
        notice_unloads(self.process);
    }

    fn after_look(&mut self, is_last: bool) {
        let process = self.process;
        let writes = is_last || self.count.is_power_of_two() || self.count.is_multiple_of(BEATS_PER_WRITE);
        let threads = with_sampler(|sampler| sampler.beat(writes)).unwrap_or(1);
        self.callers = match process.library.is_concurrent() {
            // Any number of them may be ready to run.
            _ if process.has_coroutines.load(Ordering::Relaxed) => u64::MAX,
            true => threads,
            false => 1,
        };
        if let Some(resources) = self.resources.read(process.clock.now(), writes) {
            process.storage.record_with_events(&Record::Resources(resources));
        }
        // A killed job has no final anchor, and the further apart two are, the better they give the length of a tick.
        if self.count.is_power_of_two() {
            process.storage.record(&Record::Anchor(process.clock.anchor()));
        }
    }
}

pub fn note_life(process: &Process, callers: u64, is_exiting: bool) {
    process.storage.note_life(Life { tick: process.clock.now(), unix_ms: live::unix_ms_now(), callers, is_exiting });
}

/// Finds the modules of the addresses that samples and instrumented functions have left.
pub fn name_addresses(process: &Process) {
    process.regions.name_functions();
    with_sampler(Sampler::drain);
}

/// Also catches the libraries that were closed without our `dlclose`, if a little late.
pub fn notice_unloads(process: &Process) {
    static UNLOADS_SEEN: AtomicU64 = AtomicU64::new(0);
    let (_, unloads) = loader::loads_and_unloads();
    if UNLOADS_SEEN.load(Ordering::Acquire) != unloads {
        name_addresses(process);
        let remaining = lock(process.modules).forget_unloaded();
        process.regions.keep_functions_in(&remaining);
        with_sampler(Sampler::forget_addresses);
        state::count_unload();
        UNLOADS_SEEN.store(unloads, Ordering::Release);
    }
}
