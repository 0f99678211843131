//! Holds each call against the thread level that MPI has granted.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rankscope_format::record::check::Misuse;

use crate::recorder::lanes::LaneLock;
use crate::recorder::process::Process;

/// The first lane of the thread that started MPI, if only that thread may call it.
static ONLY_CALLER: OnceLock<usize> = OnceLock::new();
/// That of the thread that has last entered MPI, until it leaves.
static CALLER: AtomicUsize = AtomicUsize::new(0);

fn own_thread() -> usize {
    LaneLock::first_of_thread().map_or(0, |lane| std::ptr::from_ref(lane).addr())
}

/// To be called by the thread that has started MPI.
pub fn begin(process: &Process) {
    if process.mpi.allows_only_main_thread() {
        ONLY_CALLER.get_or_init(own_thread);
    }
}

/// Counts a thread as inside MPI until it is dropped.
pub struct Caller(());

impl Caller {
    /// Not for a call from a callback, whose thread is inside already.
    #[inline]
    pub fn enter(process: &Process) -> (Option<Self>, Option<Misuse>) {
        match ONLY_CALLER.get() {
            _ if process.library.is_concurrent() || process.has_coroutines.load(Ordering::Relaxed) => (None, None),
            Some(&main) => (None, (main != own_thread()).then_some(Misuse::WrongThread)),
            None => (
                Some(Self(())),
                (![0, own_thread()].contains(&CALLER.swap(own_thread(), Ordering::AcqRel)))
                    .then_some(Misuse::ConcurrentCall),
            ),
        }
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        _ = CALLER.compare_exchange(own_thread(), 0, Ordering::AcqRel, Ordering::Relaxed);
    }
}
