//! What runs when the library is loaded, and when the process exits.

use super::{fork, regions, signals};
use crate::runtime::guard::guarded;
use crate::runtime::settings;
use crate::wrappers::{lifecycle, untimely};

/// This also runs in shells and launchers, so it does little.
#[ctor::ctor(unsafe)]
fn at_load() {
    guarded(|| {
        settings::remember_starting_directory();
        settings::remember_check();
        regions::find_next_hooks();
        signals::find_next_definitions();
        fork::prepare();
        untimely::find_library(0);
    });
}

/// Runs after the application's `atexit` handlers, any of which may yet call `MPI_Finalize`.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn at_exit() {
        untimely::note_exit();
        lifecycle::note_exit();
    }
    at_exit
};
