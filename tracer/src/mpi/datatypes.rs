//! The sizes of datatypes.
//!
//! A size can be asked only after the real call has accepted the type. By then another thread or a callback may have
//! freed it, so `MPI_Type_free` leaves the size behind.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::transmute;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, PoisonError, RwLock};

use rankscope_abi::Handle;
use rustc_hash::FxHashMap;

use crate::linking::Forwarding;
use crate::recorder::lanes::LaneLock;
use crate::recorder::process::{self, Process};
use crate::runtime::guard::{self, guarded};

const ENTRIES: usize = 32;
/// MPIs reuse handles, so real programs stay far below this. Past it, the older half is forgotten.
const MOST_FREED: usize = 1 << 16;

/// By handle: the tick at which it was last freed, and its size then. MPI does not reuse it while a call needs it.
static FREED: LazyLock<RwLock<FxHashMap<Handle, (u64, u64)>>> = LazyLock::new(RwLock::default);
static LAST_FREED: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Default)]
struct Entry {
    /// Inverted for a derived type, whose size is never cached, since its handle may be freed and reused.
    datatype: Handle,
    size: u64,
}

#[derive(Default)]
pub struct TypeSizes([Cell<Entry>; ENTRIES]);

impl TypeSizes {
    /// Only for arguments that the real call, begun at `start`, has accepted. With no elements the type may be anything.
    #[inline(always)]
    pub fn bytes(&self, process: &Process, count: u64, datatype: Handle, start: u64) -> u64 {
        if count == 0 {
            rankscope_format::rarely();
            return 0;
        }
        let entry = &self.0[datatype.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - ENTRIES.ilog2())];
        let known = entry.get();
        count.saturating_mul(if known.datatype == datatype { known.size } else { ask(process, entry, datatype, start) })
    }
}

#[cold]
#[inline(never)]
fn ask(process: &Process, entry: &Cell<Entry>, datatype: Handle, start: u64) -> u64 {
    // While this is held, no other thread gets as far as freeing a type.
    let freed = (process.is_concurrent.load(Ordering::Relaxed) || LAST_FREED.load(Ordering::Relaxed) >= start)
        .then(|| FREED.read().unwrap_or_else(PoisonError::into_inner));
    if let Some(&(_, size)) = freed.as_ref().and_then(|freed| freed.get(&datatype)).filter(|(tick, _)| *tick >= start) {
        return size;
    }
    let size = process.mpi.type_size(datatype);
    if entry.get().datatype != !datatype {
        entry.set(Entry { datatype: if process.mpi.is_predefined(datatype) { datatype } else { !datatype }, size });
    }
    size
}

fn note_freed(process: &Process, datatype: Handle) {
    let size = process.mpi.type_size(datatype);
    let mut freed = FREED.write().unwrap_or_else(PoisonError::into_inner);
    if freed.len() >= MOST_FREED {
        let mut ticks: Vec<u64> = freed.values().map(|&(tick, _)| tick).collect();
        let median = *ticks.select_nth_unstable(MOST_FREED / 2).1;
        freed.retain(|_, &mut (tick, _)| tick > median);
    }
    let now = process.clock.now_ordered();
    freed.insert(datatype, (now, size));
    LAST_FREED.store(now, Ordering::Relaxed);
}

static NEXT_FREE: [Forwarding; 2] = [Forwarding::to(c"MPI_Type_free"), Forwarding::to(c"PMPI_Type_free")];

extern "C-unwind" fn free<const NAME: usize>(datatype_at: usize, caller: usize) -> c_int {
    let may_be_in_use = |process: &&Process| {
        let mut own = LaneLock::first_of_thread().into_iter().flat_map(LaneLock::and_following);
        process.is_concurrent.load(Ordering::Relaxed) || own.any(|lane| lane.call_in_progress().is_some())
    };
    if let Some(process) =
        process::recording().filter(may_be_in_use).filter(|_| datatype_at != 0 && !guard::is_inside())
    {
        // SAFETY: the real call reads the same handle.
        let datatype = unsafe { process.mpi.layout.handle_at(datatype_at, 0) };
        // Asking for the size of `MPI_DATATYPE_NULL` would call the error handler a second time.
        if datatype != process.mpi.layout.datatype_null {
            guarded(|| note_freed(process, datatype));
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
