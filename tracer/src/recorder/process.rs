//! What all threads of a traced rank share.

use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, OnceLock};

use rankscope_abi::Mpi;
use rankscope_clock::Clock;
use rankscope_format::stream::PollTiming;

use crate::mpi::communicators::Communicators;
use crate::mpi::library::Library;
use crate::runtime::settings::{SamplingMode, Settings};
use crate::runtime::state;
use crate::sources::regions::Regions;
use crate::stacks::{Modules, Sites};
use crate::storage::Storage;

static PROCESS: OnceLock<Process> = OnceLock::new();

/// The storage's locks are always the last taken. No lock is held across a call to `dlopen` or `dlsym`.
pub struct Process {
    pub mpi: &'static Mpi,
    pub clock: Clock,
    pub rank: u32,
    pub poll_timing: PollTiming,
    pub sampling: SamplingMode,
    pub storage: &'static Storage,
    pub library: &'static Library,
    pub modules: &'static Mutex<Modules>,
    pub sites: Sites,
    pub communicators: Communicators,
    pub regions: Regions,
    pub has_coroutines: AtomicBool,
}

impl Process {
    /// Called once. The parts are never freed, since a call may come at any moment until the process ends.
    pub fn install(
        mpi: &'static Mpi,
        rank: u32,
        settings: &Settings,
        poll_timing: PollTiming,
        storage: Storage,
    ) -> &'static Self {
        let storage = &*Box::leak(Box::new(storage));
        let library = &*Box::leak(Box::new(Library::new(mpi)));
        let modules = &*Box::leak(Box::new(Mutex::new(Modules::new(storage))));
        PROCESS.get_or_init(|| Self {
            mpi,
            clock: settings.clock,
            rank,
            poll_timing,
            sampling: settings.sampling,
            storage,
            library,
            modules,
            sites: Sites::new(storage, modules),
            communicators: Communicators::new(library, storage),
            regions: Regions::new(storage, modules),
            has_coroutines: false.into(),
        })
    }
}

pub fn current() -> Option<&'static Process> {
    PROCESS.get()
}

/// Paused or not.
#[inline]
pub fn recording() -> Option<&'static Process> {
    current().filter(|_| state::is_recording())
}
