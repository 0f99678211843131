//! Hides the exports that the real MPI lacks from modules that test for them.
//!
//! mpi4py's wheels hold weak references to MPI-4 functions and fall back when they are null. The loader fills
//! them with our exports, so they are set back to null once it is known that nothing is behind them.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicU64, Ordering};

use rankscope_abi::loader;

use super::relocations::{Dynamic, REBOUND};
use crate::runtime::trouble::lock;

/// Cheap unless a module has been loaded since the last time.
pub fn clear_unimplemented_weak_symbols() {
    static LOADS_SEEN: AtomicU64 = AtomicU64::new(0);
    let (loads, _) = loader::loads_and_unloads();
    if LOADS_SEEN.swap(loads, Ordering::Relaxed) == loads {
        return;
    }
    let (own, mut imports) = (loader::own_span(), Vec::new());
    loader::for_each_module(|module| {
        imports.extend(Dynamic::of(module).iter().flat_map(Dynamic::mpi_imports));
        ControlFlow::Continue(())
    });
    for import in imports.iter().filter(|import| import.is_weak && own.contains(&import.target)) {
        if loader::next_definition(&import.name, import.address).is_none() {
            let _alone = lock(&REBOUND);
            // SAFETY: the module was loaded a moment ago, and null is what the loader would have put there.
            unsafe { import.rebind(0) };
        }
    }
}
