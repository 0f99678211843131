//! Isolates the tracer's slow work: it keeps `errno`, catches panics, and blocks the application's signals.

use std::panic::{self, AssertUnwindSafe};

use super::thread_words;

/// Whether this thread is in the tracer's own work, from which a hook must not enter the tracer again.
pub fn is_inside() -> bool {
    thread_words::get::<{ thread_words::INSIDE }>() != 0
}

/// Returns what it was before.
pub fn set_inside(is_inside: bool) -> bool {
    let before = self::is_inside();
    thread_words::set::<{ thread_words::INSIDE }>(is_inside.into());
    before
}

/// Runs short work that takes locks, allocates, makes system calls or could panic.
///
/// Signals wait meanwhile, since a handler that calls `exit` or `siglongjmp` would leave the locks held.
pub fn guarded<T>(work: impl FnOnce() -> T) -> Option<T> {
    let _blocked = (!is_inside()).then(BlockedSignals::all);
    guarded_with_signals(work)
}

/// For work that may wait, or in which MPI may start threads, which inherit the signal mask.
pub fn guarded_with_signals<T>(work: impl FnOnce() -> T) -> Option<T> {
    // SAFETY: the C library gives each thread a valid location.
    let errno = unsafe { libc::__errno_location() };
    // SAFETY: as above.
    let saved = unsafe { *errno };
    let was_inside = set_inside(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work)).ok();
    set_inside(was_inside);
    // SAFETY: as above.
    unsafe { *errno = saved };
    result
}

/// Holds the mask to restore.
pub struct BlockedSignals(libc::sigset_t);

impl BlockedSignals {
    /// Faults stay unblocked, or they would bypass the application's handlers and end it.
    pub fn all() -> Self {
        // SAFETY: a signal set is plain data, and each is filled before it is read.
        unsafe {
            let (mut all, mut before) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigfillset(&raw mut all);
            for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP, libc::SIGSYS] {
                libc::sigdelset(&raw mut all, fault);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const all, &raw mut before);
            Self(before)
        }
    }
}

impl Drop for BlockedSignals {
    fn drop(&mut self) {
        // SAFETY: the set was filled by the same function.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const self.0, std::ptr::null_mut()) };
    }
}
