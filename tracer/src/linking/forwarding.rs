//! The next definition of each exported name, which is found at the first call and kept.

use std::ffi::CStr;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rankscope_abi::loader::{self, LookupScope};
use rankscope_format::Function;

use super::weak_symbols;
use crate::runtime::guard::guarded;

/// An export from the function table.
pub struct Export {
    next: AtomicUsize,
}

/// For each function, `MPI_X` and then `PMPI_X`.
pub static EXPORTS: [Export; 2 * Function::COUNT] =
    [const { Export { next: AtomicUsize::new(0) } }; 2 * Function::COUNT];

static RESOLVED: AtomicUsize = AtomicUsize::new(0);

impl Export {
    fn index(&self) -> usize {
        (std::ptr::from_ref(self).addr() - EXPORTS.as_ptr().addr()) / size_of::<Self>()
    }

    pub fn is_profiling_name(&self) -> bool {
        self.index() % 2 == 1
    }

    /// The definition to forward to; 0 if the MPI lacks the function.
    #[inline(always)]
    pub fn next(&self, caller: usize) -> usize {
        match self.next.load(Ordering::Relaxed) {
            0 => self.find_next(caller),
            next => next,
        }
    }

    #[cold]
    fn find_next(&self, caller: usize) -> usize {
        let found = guarded(|| {
            weak_symbols::clear_unimplemented_weak_symbols();
            let prefix = if self.is_profiling_name() { "P" } else { "" };
            let name = format!("{prefix}{}\0", Function::EXPORTED[self.index() / 2].name());
            loader::pinned_definition(CStr::from_bytes_with_nul(name.as_bytes()).ok()?, caller)
        });
        let next = found.flatten().unwrap_or(0);
        self.next.store(next, Ordering::Relaxed);
        RESOLVED.fetch_add((next != 0).into(), Ordering::Release);
        next
    }
}

/// Where the export of that name forwards to, if that is resolved.
pub fn resolved_next(name: &CStr) -> Option<usize> {
    let name = name.to_str().ok()?;
    let function = Function::named(name.strip_prefix('P').unwrap_or(name))?;
    let export = EXPORTS.get(2 * function as usize + usize::from(name.starts_with('P')))?;
    Some(export.next.load(Ordering::Relaxed)).filter(|&next| next != 0)
}

/// While this count stays the same, so does the answer of [`forwards_into`].
pub fn resolved_count() -> usize {
    RESOLVED.load(Ordering::Acquire)
}

/// Whether calls are forwarded into these addresses, which makes them the MPI or a tool behind us.
pub fn forwards_into(addresses: &Range<usize>) -> bool {
    EXPORTS.iter().any(|export| addresses.contains(&export.next.load(Ordering::Relaxed)))
}

/// The definition that one of our exports outside the function table forwards to.
///
/// It takes no lock, because the loader holds its own while it runs constructors that may come here.
pub struct NextDefinition {
    pub name: &'static CStr,
    next: AtomicUsize,
}

impl NextDefinition {
    pub const fn to(name: &'static CStr) -> Self {
        Self { name, next: AtomicUsize::new(0) }
    }

    #[inline]
    pub fn known(&self) -> Option<usize> {
        Some(self.next.load(Ordering::Relaxed)).filter(|&next| next != 0)
    }

    pub fn get_or(&self, find: impl FnOnce() -> Option<usize>) -> Option<usize> {
        self.known().or_else(|| find().inspect(|&next| self.next.store(next, Ordering::Relaxed)))
    }

    /// For a function of the C library. It allocates nothing.
    pub fn in_c_library(&self) -> Option<usize> {
        self.get_or(|| LookupScope::next().symbol(self.name))
    }

    pub fn in_mpi(&self, caller: usize) -> Option<usize> {
        self.get_or(|| guarded(|| loader::pinned_definition(self.name, caller))?)
    }
}
