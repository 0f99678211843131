//! A pass that goes through time touches every rank's columns in turn, which is more streams than a processor follows.

use crate::ids::Row;

/// Asks for an item to be brought into the cache. The index may lie past the end.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing and never faults.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
}

impl crate::rank::Rank {
    /// The pointers to its columns, which [`Self::prefetch_row`] needs.
    #[inline(always)]
    pub fn prefetch_columns(&self) {
        use std::slice::from_ref;
        prefetch(from_ref(&self.start), 0);
        prefetch(from_ref(&self.arguments), 0);
        prefetch(from_ref(&self.argument_sets), 0);
        prefetch(from_ref(&self.spins), 0);
        prefetch(from_ref(&self.end), 0);
        prefetch(from_ref(&self.waits), 0);
    }

    #[inline(always)]
    pub fn prefetch_row(&self, row: Row) {
        prefetch(&self.start, row.index());
        prefetch(&self.end, row.index());
        prefetch(&self.arguments, row.index());
    }
}
