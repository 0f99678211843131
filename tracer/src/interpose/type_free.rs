//! `MPI_Type_free`, which is not recorded. It saves the type's size for the calls in progress that still need it.

use std::ffi::c_int;
use std::mem::transmute;

use crate::checks::checker;
use crate::linking::forwarding::NextDefinition;
use crate::mpi::datatypes;
use crate::recorder::lanes::LaneLock;
use crate::recorder::process::{self, Process};
use crate::runtime::guard::{self, guarded, guarded_with_signals};
use crate::runtime::settings::is_checking;

static NEXT_FREE: [NextDefinition; 2] = [NextDefinition::to(c"MPI_Type_free"), NextDefinition::to(c"PMPI_Type_free")];

extern "C-unwind" fn free<const NAME: usize>(datatype_at: usize, caller: usize) -> c_int {
    let may_be_in_use = |process: &Process| {
        let mut own = LaneLock::first_of_thread().into_iter().flat_map(LaneLock::and_following);
        process.library.is_concurrent() || own.any(|lane| lane.call_in_progress().is_some())
    };
    if let Some(process) = process::recording().filter(|_| datatype_at != 0 && !guard::is_inside()) {
        // SAFETY: the real call reads the same handle.
        let datatype = unsafe { process.mpi.abi.handle_at(datatype_at, 0) };
        // Asking for the size of `MPI_DATATYPE_NULL` would call the error handler a second time.
        if may_be_in_use(process) && datatype != process.mpi.abi.datatype_null {
            guarded(|| datatypes::note_freed(process.mpi, process.clock, datatype));
        }
        if is_checking() {
            guarded_with_signals(|| checker().free_datatype(process, datatype));
        }
    }
    // SAFETY: it is the real function.
    NEXT_FREE[NAME]
        .in_mpi(caller)
        .map_or(1, |next| unsafe { transmute::<usize, extern "C-unwind" fn(usize) -> c_int>(next)(datatype_at) })
}

/// Adds the return address, which tells whose MPI is meant, as a second argument.
macro_rules! export_free {
    ($($name:ident $index:literal)*) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            #[cfg(target_arch = "x86_64")]
            std::arch::naked_asm!("mov rsi, [rsp]", "jmp {free}", free = sym free::<$index>);
            #[cfg(target_arch = "aarch64")]
            std::arch::naked_asm!("mov x1, x30", "b {free}", free = sym free::<$index>);
        }
    )*};
}

export_free!(MPI_Type_free 0 PMPI_Type_free 1);
