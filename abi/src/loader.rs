//! What the dynamic loader knows: modules and their symbols.

use std::ffi::{CStr, CString, c_int, c_void};
use std::ops::{ControlFlow, Range};
use std::sync::{PoisonError, RwLock};

/// Read-locked while the loader's list is walked. Write-lock it around `fork`, or the child may inherit the loader's
/// lock held by a thread that it does not have.
pub static WALKS: RwLock<()> = RwLock::new(());

/// For work that walks the loader's list.
pub fn walking<T>(work: impl FnOnce() -> T) -> T {
    let _walking = WALKS.read().unwrap_or_else(PoisonError::into_inner);
    work()
}

/// A loaded executable or library, valid while the loader's list is being walked.
pub struct ModuleView<'a> {
    /// Empty for the executable.
    pub name: &'a CStr,
    /// Added to the file's own addresses.
    pub bias: usize,
    pub segments: &'a [libc::Elf64_Phdr],
    /// How many modules have ever been loaded.
    pub loads: u64,
    pub unloads: u64,
}

impl ModuleView<'_> {
    pub fn segments_of(&self, kind: u32) -> impl Iterator<Item = Range<usize>> {
        self.segments.iter().filter(move |segment| segment.p_type == kind).map(|segment| {
            let start = self.bias.wrapping_add(segment.p_vaddr as usize);
            start..start + segment.p_memsz as usize
        })
    }

    pub fn span(&self) -> Range<usize> {
        self.segments_of(libc::PT_LOAD)
            .reduce(|all, next| all.start.min(next.start)..all.end.max(next.end))
            .unwrap_or(0..0)
    }
}

/// Walks the loaded modules. `visit` must not load or look up anything: the loader's lock is held.
pub fn for_each_module<F: FnMut(&ModuleView) -> ControlFlow<()>>(mut visit: F) {
    unsafe extern "C" fn each<F: FnMut(&ModuleView) -> ControlFlow<()>>(
        info: *mut libc::dl_phdr_info,
        _size: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a valid description, and `visit` is the closure given below.
        unsafe {
            let info = &*info;
            let module = ModuleView {
                name: if info.dlpi_name.is_null() { c"" } else { CStr::from_ptr(info.dlpi_name) },
                bias: info.dlpi_addr as usize,
                segments: std::slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()),
                loads: info.dlpi_adds,
                unloads: info.dlpi_subs,
            };
            (*visit.cast::<F>())(&module).is_break().into()
        }
    }
    // SAFETY: `visit` outlives the call.
    walking(|| unsafe { libc::dl_iterate_phdr(Some(each::<F>), (&raw mut visit).cast()) });
}

/// How many modules have ever been loaded, and how many unloaded.
pub fn loads_and_unloads() -> (u64, u64) {
    let mut counts = (0, 0);
    for_each_module(|module| {
        counts = (module.loads, module.unloads);
        ControlFlow::Break(())
    });
    counts
}

/// The addresses of the module that this code is in.
pub fn own_span() -> Range<usize> {
    with_module_at(take_error as *const () as usize, |module| module.span()).unwrap_or_default()
}

/// Describes the module that holds `address`.
pub fn with_module_at<T>(address: usize, describe: impl Fn(&ModuleView) -> T) -> Option<T> {
    let mut found = None;
    for_each_module(|module| {
        if !module.segments_of(libc::PT_LOAD).any(|segment| segment.contains(&address)) {
            return ControlFlow::Continue(());
        }
        found = Some(describe(module));
        ControlFlow::Break(())
    });
    found
}

/// The addresses of the exported function that starts at `address`.
pub fn function_at(address: usize) -> Option<Range<usize>> {
    const RTLD_DL_SYMENT: c_int = 1;
    // SAFETY: both results are plain data, and the symbol's entry belongs to a loaded module.
    unsafe {
        let (mut info, mut symbol) = (std::mem::zeroed(), std::ptr::null_mut::<libc::Elf64_Sym>());
        libc::dladdr1(address as *const c_void, &raw mut info, (&raw mut symbol).cast(), RTLD_DL_SYMENT);
        symbol.as_ref().map(|symbol| address..address + symbol.st_size as usize)
    }
}

/// The name of the exported function or variable in which `address` lies.
pub fn symbol_at(address: usize) -> Option<String> {
    // SAFETY: the result is plain data, and the name belongs to a loaded module.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const c_void, &raw mut info);
        (!info.dli_sname.is_null()).then(|| CStr::from_ptr(info.dli_sname).to_string_lossy().into())
    }
}

fn name_at(address: usize) -> Option<CString> {
    with_module_at(address, |module| module.name.to_owned())
}

/// Where symbols are looked up: a module with its dependencies, or one of the loader's own orders.
#[derive(Clone, Copy)]
pub struct LookupScope(usize);

impl LookupScope {
    pub fn global() -> Self {
        Self(libc::RTLD_DEFAULT as usize)
    }

    /// The global modules after the one that this code is in.
    pub fn next() -> Self {
        Self(libc::RTLD_NEXT as usize)
    }

    /// A loaded library's scope. The library then stays loaded, so that addresses found in it stay valid.
    pub fn of_loaded(name: &CStr) -> Option<Self> {
        (!name.is_empty()).then(|| Self::open(name, libc::RTLD_LAZY | libc::RTLD_NOLOAD).ok()).flatten()
    }

    pub fn containing(address: usize) -> Option<Self> {
        Self::of_loaded(&name_at(address)?)
    }

    /// Lends out a loaded library's scope, and leaves the application free to unload it afterwards.
    pub fn with_loaded<T>(name: &CStr, using: impl FnOnce(Self) -> Option<T>) -> Option<T> {
        let scope = Self::of_loaded(name)?;
        let result = using(scope);
        // SAFETY: the handle was opened above.
        unsafe { libc::dlclose(scope.0 as *mut c_void) };
        result
    }

    /// # Safety
    /// `handle` must have come from `dlopen`, and stay open while the scope is used.
    pub unsafe fn of_handle(handle: usize) -> Self {
        Self(handle)
    }

    /// Loads a library for everyone to see, as MPI's plug-ins need.
    pub fn load(name: &CStr) -> Result<Self, String> {
        Self::open(name, libc::RTLD_NOW | libc::RTLD_GLOBAL)
    }

    fn open(name: &CStr, flags: c_int) -> Result<Self, String> {
        // SAFETY: `name` is a C string.
        let handle = unsafe { libc::dlopen(name.as_ptr(), flags) };
        if handle.is_null() { Err(take_error()) } else { Ok(Self(handle as usize)) }
    }

    // Inlined code could be a tail call, and `RTLD_NEXT` goes by the return address.
    #[inline(never)]
    pub fn symbol(self, name: &CStr) -> Option<usize> {
        // SAFETY: the handle came from `dlopen` or is one of the loader's own, and `name` is a C string.
        let address = unsafe { libc::dlsym(self.0 as *mut c_void, name.as_ptr()) } as usize;
        if address == 0 {
            take_error();
        }
        (address != 0).then_some(address)
    }

    /// An executable holds its own copy of the variables that it names, and that copy is the real one.
    pub fn variable(self, name: &CStr) -> Option<usize> {
        self.symbol(name).map(|own| Self::global().symbol(name).unwrap_or(own))
    }
}

/// Also keeps our failures from showing in the application's own `dlerror`.
fn take_error() -> String {
    // SAFETY: `dlerror` gives null or a C string that lasts until this thread's next call.
    unsafe {
        libc::dlerror().as_ref().map_or(String::new(), |text| CStr::from_ptr(text).to_string_lossy().into_owned())
    }
}

/// The definition of `name` that code at `caller` would have reached, were this module not loaded.
///
/// Python loads MPI with `RTLD_LOCAL`, where only the calling module sees it. After a tail call the
/// caller is not that module, so the last resort is any module that holds an MPI.
pub fn next_definition(name: &CStr, caller: usize) -> Option<usize> {
    let own = own_span();
    let in_scope = |scope: LookupScope| scope.symbol(name).filter(|address| !own.contains(address));
    in_scope(LookupScope::next()).or_else(|| LookupScope::with_loaded(&name_at(caller)?, in_scope)).or_else(|| {
        let mut names: Vec<CString> = Vec::new();
        for_each_module(|module| {
            if module.name.to_bytes().windows(3).any(|letters| letters.eq_ignore_ascii_case(b"mpi")) {
                names.push(module.name.to_owned());
            }
            ControlFlow::Continue(())
        });
        names.iter().find_map(|module| LookupScope::with_loaded(module, in_scope))
    })
}

/// The same, for an address that will be kept: its library stays loaded for good.
pub fn pinned_definition(name: &CStr, caller: usize) -> Option<usize> {
    let next = next_definition(name, caller)?;
    LookupScope::containing(next);
    Some(next)
}
