//! Redirects the calls to MPI that would bypass a preloaded library: `dlsym` on a handle, and `RTLD_DEEPBIND`.
//!
//! A symbol is redirected only if our export forwards to the same function as before. So a serial stub, a second
//! MPI and every other symbol stay as they are.

use std::ffi::{CStr, CString};
use std::ops::{ControlFlow, Range};

use rankscope_abi::loader::{self, LookupScope};

use super::forwarding;
use super::relocations::{Dynamic, Import, REBOUND, is_mpi_name};
use crate::runtime::trouble::lock;

/// For a handle that is being closed, since `dlopen` may return the same value for another library.
pub fn forget(handle: usize) {
    lock(&REBOUND).handles.retain(|&rebound| rebound != handle);
}

/// An open handle whose scope holds a real MPI.
pub struct MpiHandle {
    handle: usize,
    scope: LookupScope,
    mpi: Range<usize>,
    own_name: CString,
}

impl MpiHandle {
    /// # Safety
    /// `handle` must have come from `dlopen`, and stay open.
    pub unsafe fn new(handle: usize) -> Option<Self> {
        // SAFETY: the caller's promise.
        let scope = unsafe { LookupScope::of_handle(handle) };
        let init = scope.symbol(c"PMPI_Init")?;
        let own = Some(loader::own_span()).filter(|own| !own.contains(&init))?;
        let own_name = loader::with_module_at(own.start, |module| module.name.to_owned())?;
        Some(Self { handle, scope, mpi: loader::with_module_at(init, |module| module.span())?, own_name })
    }

    /// What to answer a look-up with, in place of the MPI's own function.
    pub fn export_for(&self, name: &CStr) -> Option<usize> {
        self.export_in_place_of(name, is_mpi_name(name).then(|| self.scope.symbol(name))??)
    }

    /// If another tool behind us wraps `MPI_X`, our `MPI_X` would newly lead through it. Our `PMPI_X` is used then.
    fn export_in_place_of(&self, name: &CStr, function: usize) -> Option<usize> {
        let profiling_name = CString::new([b"P", name.to_bytes()].concat()).ok()?;
        [name, &profiling_name].into_iter().filter(|_| self.mpi.contains(&function)).find_map(|name| {
            let export = LookupScope::with_loaded(&self.own_name, |own| own.symbol(name))?;
            let next = forwarding::resolved_next(name).or_else(|| loader::next_definition(name, 0))?;
            (next == function).then_some(export)
        })
    }

    /// Leads the calls of the handle's modules through us, however they were bound. A plug-in is opened and then
    /// looked into, so this comes before its first call.
    pub fn rebind_modules(&self) {
        if lock(&REBOUND).handles.contains(&self.handle) {
            return;
        }
        for import in self.imports() {
            let function = if import.is_lazy { self.scope.symbol(&import.name) } else { Some(import.target) };
            let export = function.and_then(|function| self.export_in_place_of(&import.name, function));
            // An import that is not bound yet might resolve to a tool loaded before us, which must not be bypassed.
            if let Some(export) =
                export.filter(|&export| !import.is_lazy || LookupScope::global().symbol(&import.name) == Some(export))
            {
                let _alone = lock(&REBOUND);
                // SAFETY: the handle keeps the module loaded, and the export forwards to the old target.
                unsafe { import.rebind(export) };
            }
        }
        lock(&REBOUND).handles.push(self.handle);
    }

    /// Of the handle's module, and of all that it depends on.
    fn imports(&self) -> Vec<Import> {
        let file_name = |path: &CStr| path.to_bytes().rsplit(|&byte| byte == b'/').next().unwrap_or_default().to_vec();
        let first = self.first_module();
        let (mut wanted, mut visited, mut imports) = (Vec::<Vec<u8>>::new(), Vec::new(), Vec::new());
        loop {
            let visited_before = visited.len();
            loader::for_each_module(|module| {
                let is_wanted = first.is_some_and(|first| module.span().contains(&first))
                    || wanted.contains(&file_name(module.name));
                if let Some(dynamic) = Dynamic::of(module).filter(|_| is_wanted && !visited.contains(&module.bias)) {
                    visited.push(module.bias);
                    wanted.extend(dynamic.needed().iter().map(|name| file_name(name)));
                    imports.extend(dynamic.mpi_imports());
                }
                ControlFlow::Continue(())
            });
            if visited.len() == visited_before {
                return imports;
            }
        }
    }

    /// An address in the module that was opened.
    fn first_module(&self) -> Option<usize> {
        /// The public part of the loader's `link_map`.
        #[repr(C)]
        struct LinkMap {
            bias: usize,
            name: usize,
            dynamic_section: usize,
        }
        let mut map: *const LinkMap = std::ptr::null();
        // SAFETY: the handle is open, and the request stores one pointer.
        unsafe {
            libc::dlinfo(self.handle as *mut _, libc::RTLD_DI_LINKMAP, (&raw mut map).cast());
            map.as_ref().map(|map| map.dynamic_section)
        }
    }
}
