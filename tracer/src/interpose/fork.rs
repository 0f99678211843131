//! A forked child records nothing, but may still look up symbols through us. It must inherit no lock that is held.

use std::cell::UnsafeCell;
use std::sync::{MutexGuard, PoisonError, RwLockWriteGuard};

use dlmalloc::Dlmalloc;
use rankscope_abi::loader;

use crate::linking::relocations::{REBOUND, Rebound};
use crate::runtime::trouble::lock;
use crate::runtime::{guard, heap};
use crate::wrappers::lifecycle;

struct Locks {
    _rebound: MutexGuard<'static, Rebound>,
    _walks: RwLockWriteGuard<'static, ()>,
    _heap: MutexGuard<'static, Dlmalloc>,
    was_inside: bool,
}

struct DuringFork(UnsafeCell<Option<Locks>>);

// SAFETY: only the thread that holds those locks touches it.
unsafe impl Sync for DuringFork {}

static DURING_FORK: DuringFork = DuringFork(UnsafeCell::new(None));

pub fn prepare() {
    extern "C" fn before() {
        // Other libraries' handlers run while the locks are held, and may be instrumented.
        let was_inside = guard::set_inside(true);
        let locks = Locks {
            _rebound: lock(&REBOUND),
            _walks: loader::WALKS.write().unwrap_or_else(PoisonError::into_inner),
            _heap: lock(&heap::HEAP),
            was_inside,
        };
        // SAFETY: see `DuringFork`.
        unsafe { *DURING_FORK.0.get() = Some(locks) };
    }
    extern "C" fn in_parent() {
        // SAFETY: see `DuringFork`.
        let was_inside = unsafe { (*DURING_FORK.0.get()).take() }.is_some_and(|locks| locks.was_inside);
        guard::set_inside(was_inside);
    }
    extern "C" fn in_child() {
        lifecycle::leave_to_parent();
        in_parent();
    }
    // SAFETY: the handlers touch only atomics and locks that are never held for long.
    unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) };
}
