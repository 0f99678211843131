//! One intercepted call: its arguments by role, and the way on to the real function.

use std::ffi::c_int;
use std::mem::transmute;

use rankscope_abi::Mpi;
use rankscope_format::Function;
use rankscope_format::function::{FunctionInfo, MAX_ARGUMENTS, Role};

use super::forwarding::Export;
use crate::runtime::guard::guarded;

/// In place of a function's number, where the function is known only at run time.
pub const ANY: usize = usize::MAX;

/// The most frequent functions are named in the type, which turns their rows into constants.
#[derive(Clone, Copy)]
pub struct Invocation<const F: usize = ANY> {
    pub function: Function,
    pub words: [usize; MAX_ARGUMENTS],
    pub export: &'static Export,
    pub stack_pointer: usize,
    pub return_address: usize,
    /// The caller's, by which frames of variable size are found.
    pub frame_pointer: usize,
    pub base_pointer: usize,
}

impl<const F: usize> Invocation<F> {
    /// A copy, so that the original can stay in registers.
    #[inline(always)]
    pub fn retyped<const G: usize>(&self) -> Invocation<G> {
        let Self { function, words, export, stack_pointer, return_address, frame_pointer, base_pointer } = *self;
        // Word by word, or the compiler keeps the whole array on the stack.
        let [a, b, c, d, e, f, g, h, i, j, k, l, m] = words;
        let words = [a, b, c, d, e, f, g, h, i, j, k, l, m];
        Invocation { function, words, export, stack_pointer, return_address, frame_pointer, base_pointer }
    }

    #[inline(always)]
    pub fn info(&self) -> &'static FunctionInfo {
        if F == ANY { self.function.info() } else { Function::EXPORTED[F].info() }
    }

    #[inline(always)]
    pub fn has(&self, role: Role) -> bool {
        self.info().has(role)
    }

    #[inline(always)]
    pub fn get(&self, role: Role) -> Option<usize> {
        self.info().position(role).map(|position| self.words[usize::from(position)])
    }

    #[inline(always)]
    pub fn set(&mut self, role: Role, value: usize) {
        if let Some(position) = self.info().position(role) {
            self.words[usize::from(position)] = value;
        }
    }

    #[inline(always)]
    pub fn int(&self, role: Role) -> Option<c_int> {
        self.get(role).map(|word| word as c_int)
    }

    /// An argument that points somewhere.
    #[inline(always)]
    pub fn pointer(&self, role: Role) -> Option<usize> {
        self.get(role).filter(|&address| address != 0)
    }

    #[inline(always)]
    pub fn count(&self, role: Role) -> Option<u64> {
        let word = self.get(role)?;
        Some(if self.info().large_count { word as i64 } else { (word as c_int).into() }.max(0) as u64)
    }

    /// Only after the real call has succeeded in reading or writing that element.
    #[inline(always)]
    pub fn int_at(&self, role: Role, index: usize) -> Option<c_int> {
        // SAFETY: the MPI has just used this very address.
        self.pointer(role).map(|array| unsafe { (array as *const c_int).add(index).read_unaligned() })
    }

    /// Only after the real call has succeeded in reading that element.
    pub fn number_at(&self, role: Role, index: usize) -> Option<i64> {
        if !self.info().large_count {
            return self.int_at(role, index).map(i64::from);
        }
        // SAFETY: the MPI has just used this very address.
        Some(unsafe { (self.pointer(role)? as *const i64).add(index).read_unaligned() })
    }

    pub fn count_at(&self, role: Role, index: usize) -> Option<u64> {
        self.number_at(role, index).map(|count| count.max(0) as u64)
    }

    /// How many of the `given` requests a wait or test that has succeeded reports on.
    #[inline(always)]
    pub fn completed_count(&self, given: usize) -> usize {
        match self.int_at(Role::outcount, 0) {
            _ if self.int_at(Role::flag, 0) == Some(0) => 0,
            Some(outcount) => outcount.max(0) as usize,
            None if self.has(Role::index) => 1,
            None => given,
        }
    }

    /// Which the `nth` of them is. Past all requests if none was active.
    #[inline(always)]
    pub fn completed_index(&self, nth: usize) -> usize {
        self.int_at(Role::index, 0).or_else(|| self.int_at(Role::indices, nth)).map_or(nth, |index| index as usize)
    }

    /// Only after the real call has succeeded.
    pub fn text(&self, role: Role) -> Option<String> {
        // SAFETY: the MPI has just read this C string.
        self.pointer(role)
            .map(|text| unsafe { std::ffi::CStr::from_ptr(text as *const _) }.to_string_lossy().into_owned())
    }

    #[inline(always)]
    pub fn forward(&self) -> c_int {
        self.forward_to(self.export.next(self.return_address))
    }

    #[inline(always)]
    pub fn forward_to(&self, next: usize) -> c_int {
        type W = usize;
        if next == 0 {
            return unsupported(self.return_address);
        }
        let [a, b, c, d, e, f, g, h, i, j, k, l, m] = self.words;
        // SAFETY: `next` is the function that the application called. Each argument is one word, and a C
        // function ignores any beyond its own.
        unsafe {
            match self.info().argument_count {
                ..=6 => transmute::<W, extern "C-unwind" fn(W, W, W, W, W, W) -> c_int>(next)(a, b, c, d, e, f),
                7..=8 => {
                    transmute::<W, extern "C-unwind" fn(W, W, W, W, W, W, W, W) -> c_int>(next)(a, b, c, d, e, f, g, h)
                }
                _ => transmute::<W, extern "C-unwind" fn(W, W, W, W, W, W, W, W, W, W, W, W, W) -> c_int>(next)(
                    a, b, c, d, e, f, g, h, i, j, k, l, m,
                ),
            }
        }
    }
}

/// The error code for a function that the real MPI lacks.
#[cold]
fn unsupported(caller: usize) -> c_int {
    let mpi = guarded(|| Mpi::used_by(caller).ok()).flatten();
    mpi.map_or(1, |mpi| mpi.abi.err_unsupported_operation)
}
