//! The sizes of datatypes.
//!
//! A size can be asked only after the real call has accepted the type. By then another thread or a callback may have
//! freed it, so `MPI_Type_free` saves the size first.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, PoisonError, RwLock};

use rankscope_abi::{Handle, Mpi};
use rankscope_clock::Clock;
use rankscope_format::Ticks;
use rustc_hash::FxHashMap;

use super::library::Library;

const ENTRIES: usize = 32;
/// MPIs reuse handles, so real programs stay far below this. Past it, the older half is forgotten.
const MOST_FREED: usize = 1 << 16;

/// By handle: the tick at which it was last freed, and its size then. MPI does not reuse it while a call needs it.
static FREED: LazyLock<RwLock<FxHashMap<Handle, (Ticks, u64)>>> = LazyLock::new(RwLock::default);
static LAST_FREED: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Default)]
struct Entry {
    /// Inverted for a derived type, whose size is never cached, since its handle may be freed and reused.
    datatype: Handle,
    size: u64,
}

/// One lane's direct-mapped cache.
pub struct TypeSizes {
    library: &'static Library,
    entries: [Cell<Entry>; ENTRIES],
}

impl TypeSizes {
    pub fn new(library: &'static Library) -> Self {
        Self { library, entries: Default::default() }
    }

    /// Only for arguments that the real call, begun at `start`, has accepted. With no elements the type may be anything.
    #[inline(always)]
    pub fn bytes(&self, count: u64, datatype: Handle, start: Ticks) -> u64 {
        if count == 0 {
            rankscope_format::rarely();
            return 0;
        }
        let entry = &self.entries[super::cache_index(datatype, ENTRIES)];
        let known = entry.get();
        count.saturating_mul(if known.datatype == datatype {
            known.size
        } else {
            ask(self.library, entry, datatype, start)
        })
    }
}

#[cold]
#[inline(never)]
fn ask(library: &Library, entry: &Cell<Entry>, datatype: Handle, start: Ticks) -> u64 {
    // While this is held, no other thread gets as far as freeing a type.
    let freed = (library.is_concurrent() || LAST_FREED.load(Ordering::Relaxed) >= start.0)
        .then(|| FREED.read().unwrap_or_else(PoisonError::into_inner));
    if let Some(&(_, size)) = freed.as_ref().and_then(|freed| freed.get(&datatype)).filter(|(tick, _)| *tick >= start) {
        return size;
    }
    let size = library.mpi.type_size(datatype);
    if entry.get().datatype != !datatype {
        entry.set(Entry { datatype: if library.mpi.is_predefined(datatype) { datatype } else { !datatype }, size });
    }
    size
}

/// To be called before the real `MPI_Type_free`.
pub fn note_freed(mpi: &Mpi, clock: Clock, datatype: Handle) {
    let size = mpi.type_size(datatype);
    let mut freed = FREED.write().unwrap_or_else(PoisonError::into_inner);
    if freed.len() >= MOST_FREED {
        let mut ticks: Vec<Ticks> = freed.values().map(|&(tick, _)| tick).collect();
        let median = *ticks.select_nth_unstable(MOST_FREED / 2).1;
        freed.retain(|_, &mut (tick, _)| tick > median);
    }
    let now = clock.now_ordered();
    freed.insert(datatype, (now, size));
    LAST_FREED.store(now.0, Ordering::Relaxed);
}
