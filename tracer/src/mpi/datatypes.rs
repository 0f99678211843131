//! The sizes of datatypes, and whether they have gaps.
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
use crate::runtime::guard::guarded;

const ENTRIES: usize = 32;
const SITE_WORDS: usize = 64;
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
    /// A bit for each site whose derived type has been looked at. Of sites that share a bit, only the first is.
    examined: [Cell<u64>; SITE_WORDS],
    /// Each takes microseconds.
    recognitions_left: Cell<u32>,
}

impl TypeSizes {
    pub fn new(library: &'static Library) -> Self {
        let examined = [const { Cell::new(0) }; SITE_WORDS];
        Self { library, entries: Default::default(), examined, recognitions_left: Cell::new(2 * ENTRIES as u32) }
    }

    /// Only for arguments that the real call, begun at `start`, has accepted. With no elements the type may be anything.
    /// `on_gaps` is called at most once for a site.
    #[inline(always)]
    pub fn bytes(&self, count: u64, datatype: Handle, start: Ticks, site: u32, on_gaps: impl FnOnce()) -> u64 {
        if count == 0 {
            rankscope_format::rarely();
            return 0;
        }
        let known = self.entry(datatype).get();
        if known.datatype == datatype {
            return count.saturating_mul(known.size);
        }
        let (size, has_gaps) = self.ask(count, datatype, start, site);
        if has_gaps {
            on_gaps();
        }
        count.saturating_mul(size)
    }

    /// The size of one element. It is safe for any handle, even before the real call.
    #[inline(always)]
    pub fn if_predefined(&self, datatype: Handle) -> Option<u64> {
        let known = self.entry(datatype).get();
        if known.datatype == datatype { Some(known.size) } else { self.recognise(datatype) }
    }

    #[cold]
    #[inline(never)]
    fn recognise(&self, datatype: Handle) -> Option<u64> {
        let mpi = self.library.mpi;
        self.recognitions_left.set(self.recognitions_left.get().checked_sub(1)?);
        let size = guarded(|| mpi.looks_predefined(datatype).then(|| mpi.type_size(datatype)))??;
        self.entry(datatype).set(Entry { datatype, size });
        Some(size)
    }

    #[inline(always)]
    fn entry(&self, datatype: Handle) -> &Cell<Entry> {
        &self.entries[super::cache_index(datatype, ENTRIES)]
    }

    #[cold]
    #[inline(never)]
    fn ask(&self, count: u64, datatype: Handle, start: Ticks, site: u32) -> (u64, bool) {
        let (library, entry) = (self.library, self.entry(datatype));
        // While this is held, no other thread gets as far as freeing a type.
        let freed = (library.is_concurrent() || LAST_FREED.load(Ordering::Relaxed) >= start.0)
            .then(|| FREED.read().unwrap_or_else(PoisonError::into_inner));
        if let Some(&(_, size)) =
            freed.as_ref().and_then(|freed| freed.get(&datatype)).filter(|(tick, _)| *tick >= start)
        {
            return (size, false);
        }
        let size = library.mpi.type_size(datatype);
        if entry.get().datatype != !datatype {
            entry.set(Entry { datatype: if library.mpi.is_predefined(datatype) { datatype } else { !datatype }, size });
        }
        let (word, bit) = (&self.examined[site as usize / 64 % SITE_WORDS], 1 << (site % 64));
        let is_new = entry.get().datatype != datatype && word.replace(word.get() | bit) & bit == 0;
        (size, is_new && library.mpi.has_gaps(datatype, size, count))
    }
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
