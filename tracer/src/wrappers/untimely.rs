//! Calls before `MPI_Init` or after `MPI_Finalize`, in a checked process.
//!
//! MPI ends the process from within such a call. So they are found on the stack at exit, whichever function they are.

use std::ops::Range;
use std::sync::OnceLock;

use rankscope_abi::{Mpi, launcher, loader};
use rankscope_format::record::check::Misuse;

use super::lifecycle;
use crate::checks::{self, errors};
use crate::recorder::process::{self, Process};
use crate::runtime::guard::{self, guarded_with_signals};
use crate::runtime::settings::{self, Settings};
use crate::runtime::{job, state};
use crate::stacks;
use crate::storage::folder::TraceFile;

/// The addresses of the MPI library.
static LIBRARY: OnceLock<Range<usize>> = OnceLock::new();

/// Beforehand, since the exit may come from a signal handler. Shells and launchers have none.
pub fn find_library(caller: usize) {
    let init = settings::is_checking().then(|| loader::next_definition(c"PMPI_Init", caller)).flatten();
    init.and_then(|init| loader::with_module_at(init, |module| module.span())).map(|span| LIBRARY.set(span));
}

pub fn note_exit() {
    let is_wanted = |_: &_| settings::is_checked_process() && !guard::is_inside() && !state::is_recording();
    let Some(library) = LIBRARY.get().filter(is_wanted) else { return };
    guarded_with_signals(|| match process::current() {
        None if lifecycle::is_idle() && stacks::is_called_from(library) => {
            open_without_mpi().inspect(|process| errors::note_end(process, Misuse::BeforeInit));
        }
        Some(process) if process.library.sessions.try_lock().is_ok_and(|open| open.is_empty()) => {
            if stacks::is_called_from(library) {
                errors::note_end(process, Misuse::AfterFinalize);
            }
            process.storage.close();
        }
        _ => {}
    });
}

/// A trace without calls, for a rank that never got to start MPI.
fn open_without_mpi() -> Option<&'static Process> {
    let (mpi, settings) = (&*Box::leak(Box::new(Mpi::used_by(0).ok()?)), Settings::from_environment());
    let rank = launcher::own_rank().unwrap_or(0);
    let header = job::header(mpi, settings.clock, rank, launcher::job_sizes().first().map_or(rank + 1, |size| size.1));
    let mut trace_file = TraceFile::new(&settings.folder, &header, true).ok()?;
    trace_file.write_header(header).ok()?;
    let (process, _) = lifecycle::open(mpi, &settings, settings.clock.anchor(), trace_file, 1).ok()?;
    checks::begin(process, false);
    Some(process)
}
