//! What all threads of a traced rank share.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};

use rankscope_abi::{Handle, Mpi};
use rankscope_clock::Clock;
use rankscope_format::record::{Notice, Record};
use rankscope_format::stream::PollTiming;

use crate::mpi::communicators::Scopes;
use crate::recorder::lanes::Lanes;
use crate::runtime::trouble::lock;
use crate::sources::regions::Regions;
use crate::sources::sampling::Mode;
use crate::stacks::{Modules, Sites};
use crate::storage::Storage;

static PROCESS: OnceLock<Process> = OnceLock::new();

/// The modes are odd, which a lane's state relies on.
const OFF: usize = 1;
const ON: usize = 3;
const PAUSED: usize = 5;
const MODE: usize = 7;
/// The mode, and above it how often code has been unloaded. One word, so that the hot path makes one comparison.
static STATE: AtomicUsize = AtomicUsize::new(OFF);

/// The storage's locks are always the last taken. None is held across a call to `dlopen` or `dlsym`.
pub struct Process {
    pub mpi: &'static Mpi,
    pub clock: Clock,
    pub rank: u32,
    pub poll_timing: PollTiming,
    pub storage: Storage,
    pub modules: Mutex<Modules>,
    pub sites: Mutex<Sites>,
    pub scopes: Mutex<Scopes>,
    pub lanes: Mutex<Lanes>,
    pub regions: Mutex<Regions>,
    pub sampling: Mode,
    /// Whether several threads may be in MPI at once.
    pub is_concurrent: AtomicBool,
    pub has_coroutines: AtomicBool,
    /// What gives the job's group: `None` for the world, or a session. Empty once MPI has been shut down.
    pub models: Mutex<Vec<Option<Handle>>>,
}

impl Process {
    pub fn install(self) -> &'static Self {
        PROCESS.get_or_init(|| self)
    }

    pub fn record(&self, record: &Record) {
        self.storage.record(record);
    }

    pub fn notice(&self, notice: Notice) {
        self.record(&Record::Notice(notice));
    }

    pub fn with_world_group<T>(&self, using: impl FnOnce(Handle) -> Option<T>) -> Option<T> {
        let session = *lock(&self.models).last()?;
        self.mpi.with_world_group(session, using)
    }
}

pub fn current() -> Option<&'static Process> {
    PROCESS.get()
}

/// Paused or not.
#[inline]
pub fn recording() -> Option<&'static Process> {
    current().filter(|_| state() & MODE != OFF)
}

#[inline(always)]
pub fn state() -> usize {
    STATE.load(Ordering::Relaxed)
}

pub fn state_if_recording_all() -> Option<usize> {
    Some(state()).filter(|state| state & MODE == ON)
}

pub fn is_paused() -> bool {
    state() & MODE == PAUSED
}

/// Returns whether the mode was one of `from`.
fn change_mode(from: &[usize], to: usize) -> bool {
    let changed = |state: usize| from.contains(&(state & MODE)).then_some(state & !MODE | to);
    STATE.fetch_update(Ordering::AcqRel, Ordering::Acquire, changed).is_ok()
}

pub fn start_recording() {
    change_mode(&[OFF], ON);
}

pub fn end_recording() {
    change_mode(&[ON, PAUSED], OFF);
}

/// Returns whether that changed anything.
pub fn set_paused(paused: bool) -> bool {
    if paused { change_mode(&[ON], PAUSED) } else { change_mode(&[PAUSED], ON) }
}

pub fn unloads() -> usize {
    state() / (MODE + 1)
}

pub fn count_unload() {
    STATE.fetch_add(MODE + 1, Ordering::AcqRel);
}
