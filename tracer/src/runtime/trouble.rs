//! The tracer's own errors never reach the application: it warns once, stops recording and keeps forwarding calls.

use std::fmt::Display;
use std::io::Write;
use std::panic;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use rankscope_format::live::SlotHeader;

use super::state;

/// The rank, and the header of its first slot, where a reader looks for the mark that recording has stopped.
static TRACE: OnceLock<(u32, &'static SlotHeader)> = OnceLock::new();

/// From now on [`stop`] names the rank and marks its trace.
pub fn set_trace(rank: u32, first_slot: &'static SlotHeader) {
    TRACE.get_or_init(|| (rank, first_slot));
}

/// Writes one line to stderr, in one piece, so that the lines of several ranks do not mix.
pub fn say(message: impl Display) {
    let line = format!("rankscope: {message}\n");
    // A closed pipe or a log at the file-size limit raises a signal, which must not reach the application.
    // SAFETY: a signal set is plain data, and each is filled before it is read.
    unsafe {
        let (mut raised, mut before) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigemptyset(&raw mut raised);
        libc::sigaddset(&raw mut raised, libc::SIGPIPE);
        libc::sigaddset(&raw mut raised, libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const raised, &raw mut before);
        let written = std::io::stderr().write_all(line.as_bytes());
        if written.is_err_and(|error| matches!(error.raw_os_error(), Some(libc::EPIPE | libc::EFBIG))) {
            libc::sigtimedwait(&raw const raised, std::ptr::null_mut(), &libc::timespec { tv_sec: 0, tv_nsec: 0 });
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, std::ptr::null_mut());
    }
}

pub fn stop(reason: impl Display) {
    static SAID: AtomicBool = AtomicBool::new(false);
    state::end_recording();
    TRACE.get().inspect(|(_, first_slot)| first_slot.mark_stopped());
    if !SAID.swap(true, Ordering::Relaxed) {
        let who = TRACE.get().map_or("this rank".into(), |(rank, _)| format!("rank {rank}"));
        say(format_args!("{who} runs on untraced: {reason}"));
    }
}

/// The hook belongs to this library's own copy of the standard library, not to a Rust application's.
pub fn catch_panics() {
    panic::set_hook(Box::new(|panic| {
        stop(format_args!("a fault in the tracer, which is worth reporting: {}", panic.to_string().replace('\n', " ")));
    }));
}

/// A panic has stopped the recording already, so a poisoned lock needs no second one.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
