//! The calls that set a signal's action, which must neither see nor remove our handler for faults, and `_exit`.

use std::ffi::c_int;
use std::mem::transmute;

use crate::linking::forwarding::NextDefinition;
use crate::recorder::crash::{self, Action};

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    let before = Action::current(signal);
    // SAFETY: the application vouches for the arguments, and the real function has written to `old`.
    unsafe {
        let result = crash::real_sigaction(signal, new, old);
        if let Some(before) = before.filter(|_| result == 0) {
            old.as_mut().into_iter().for_each(|old| before.show_in(old));
            if !new.is_null() {
                crash::keep_watching(signal);
            }
        }
        result
    }
}

fn set_handler(next: &NextDefinition, signal: c_int, handler: usize) -> usize {
    let (Some(next), before) = (next.in_c_library(), Action::current(signal)) else { return libc::SIG_ERR };
    // SAFETY: it is the real function.
    let old = unsafe { transmute::<usize, extern "C" fn(c_int, usize) -> usize>(next)(signal, handler) };
    before.filter(|_| old != libc::SIG_ERR).map_or(old, |before| {
        crash::keep_watching(signal);
        before.in_place_of(old)
    })
}

static SIGNAL: NextDefinition = NextDefinition::to(c"signal");
static SYSV_SIGNAL: NextDefinition = NextDefinition::to(c"__sysv_signal");
static EXIT: NextDefinition = NextDefinition::to(c"_exit");

/// Ahead of time, since a signal handler must not call `dlsym`.
pub fn find_next_definitions() {
    for next in [&crash::SIGACTION, &SIGNAL, &SYSV_SIGNAL, &EXIT] {
        next.in_c_library();
    }
}

#[unsafe(no_mangle)]
extern "C" fn signal(signal: c_int, handler: usize) -> usize {
    set_handler(&SIGNAL, signal, handler)
}

/// What `signal` becomes in strict ISO C.
#[unsafe(no_mangle)]
extern "C" fn __sysv_signal(signal: c_int, handler: usize) -> usize {
    set_handler(&SYSV_SIGNAL, signal, handler)
}

#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    crash::note_ending();
    // SAFETY: it is the real function or, before that is found, what it does.
    unsafe {
        loop {
            match EXIT.known() {
                Some(next) => transmute::<usize, extern "C" fn(c_int) -> !>(next)(status),
                None => libc::syscall(libc::SYS_exit_group, status),
            };
        }
    }
}
