//! The calls that set a signal's action, which must neither see nor remove our handler for faults; `sigaltstack`; and `_exit`.

use std::ffi::c_int;
use std::mem::transmute;

use crate::linking::forwarding::NextDefinition;
use crate::recorder::crash::{self, Action};
use crate::runtime::signal_stack::{LEAST_BYTES, SignalStack};
use crate::runtime::state;
use crate::wrappers::{lifecycle, untimely};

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
static SIGALTSTACK: NextDefinition = NextDefinition::to(c"sigaltstack");
static EXIT: NextDefinition = NextDefinition::to(c"_exit");

/// Ahead of time, since a signal handler must not call `dlsym`.
pub fn find_next_definitions() {
    for next in [&crash::SIGACTION, &SIGNAL, &SYSV_SIGNAL, &SIGALTSTACK, &EXIT] {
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

/// A program may register a stack that no signal fits on, and never notice. Samples would use it.
#[unsafe(no_mangle)]
unsafe extern "C" fn sigaltstack(new: *const libc::stack_t, old: *mut libc::stack_t) -> c_int {
    type Real = unsafe extern "C" fn(*const libc::stack_t, *mut libc::stack_t) -> c_int;
    let Some(real) = SIGALTSTACK.in_c_library() else { return -1 };
    // SAFETY: it is the real function, which has read `new` if it succeeds.
    unsafe {
        let result = transmute::<usize, Real>(real)(new, old);
        let is_too_small = |new: &libc::stack_t| new.ss_flags & libc::SS_DISABLE == 0 && new.ss_size < LEAST_BYTES;
        if result == 0 && state::is_recording() && new.as_ref().is_some_and(is_too_small) {
            SignalStack::install_unless_present();
        }
        result
    }
}

#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    crash::note_ending();
    untimely::note_exit();
    lifecycle::note_immediate_exit();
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
