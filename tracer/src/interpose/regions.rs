//! The calls by which an application marks regions: `MPI_Pcontrol`, and the hooks of `-finstrument-functions`.

use std::ffi::c_int;
use std::mem::transmute;

use crate::linking::forwarding::NextDefinition;
use crate::recorder::marks;
use crate::runtime::guard::{self, guarded};

/// As in `include/rankscope.h`.
const BEGIN: c_int = 0x5253_0001;
const END: c_int = 0x5253_0002;

fn control(forwarding: &NextDefinition, level: c_int, more: [usize; 5]) -> c_int {
    if let BEGIN | END = level {
        marks::mark_named(more[0], level == END);
        return 0;
    }
    if let 0 | 1 = level {
        marks::set_paused(level == 0);
    }
    forwarding.in_mpi(0).map_or(0, |next| {
        // SAFETY: it is the real function, which takes a level and whatever else the application passed.
        unsafe {
            transmute::<usize, extern "C" fn(c_int, ...) -> c_int>(next)(
                level, more[0], more[1], more[2], more[3], more[4],
            )
        }
    })
}

macro_rules! export_control {
    ($($name:ident $text:literal)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(level: c_int, a: usize, b: usize, c: usize, d: usize, e: usize) -> c_int {
            static NEXT: NextDefinition = NextDefinition::to($text);
            control(&NEXT, level, [a, b, c, d, e])
        }
    )*};
}

export_control!(MPI_Pcontrol c"MPI_Pcontrol" PMPI_Pcontrol c"PMPI_Pcontrol");

/// For languages that reach MPI through a binding of their own, such as Python.
#[unsafe(no_mangle)]
extern "C" fn rankscope_mark(name: usize, is_end: c_int) {
    marks::mark_named(name, is_end != 0);
}

/// The C library's hooks do nothing, but another tool's may.
static NEXT_HOOKS: [NextDefinition; 2] =
    [NextDefinition::to(c"__cyg_profile_func_enter"), NextDefinition::to(c"__cyg_profile_func_exit")];

/// Ahead of time, since a signal handler must not call `dlsym`.
pub fn find_next_hooks() {
    for hook in &NEXT_HOOKS {
        hook.in_c_library();
    }
}

fn call_next_hook(hook: &NextDefinition, function: usize, caller: usize) {
    // An instrumented `malloc` gets here from within the look-up.
    let next = hook.known().or_else(|| (!guard::is_inside()).then(|| guarded(|| hook.in_c_library()))??);
    if let Some(next) = next {
        // SAFETY: every definition of the hook has this signature.
        unsafe { transmute::<usize, extern "C" fn(usize, usize)>(next)(function, caller) }
    }
}

#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_enter(function: usize, caller: usize) {
    marks::enter_function(function);
    call_next_hook(&NEXT_HOOKS[0], function, caller);
}

#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_exit(function: usize, caller: usize) {
    marks::leave_function(function);
    call_next_hook(&NEXT_HOOKS[1], function, caller);
}
