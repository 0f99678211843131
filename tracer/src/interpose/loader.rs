//! `dlsym`, which could lead a call past us, and `dlclose`, which makes addresses meaningless.

use std::ffi::{CStr, c_char, c_int};
use std::mem::transmute;

use crate::linking::forwarding::NextDefinition;
use crate::linking::handles::{self, MpiHandle};
use crate::recorder::{process, watcher};
use crate::runtime::guard::{self, guarded};

/// A sanitizer calls `dlsym` before any constructor has run, so this uses nothing but the loader.
fn next_dlsym() -> usize {
    static DLSYM: NextDefinition = NextDefinition::to(c"dlsym");
    let first_version = if cfg!(target_arch = "x86_64") { c"GLIBC_2.2.5" } else { c"GLIBC_2.17" };
    // SAFETY: the names are C strings, and what is found is `dlsym`.
    let find = || unsafe {
        let real = libc::dlvsym(libc::RTLD_NEXT, DLSYM.name.as_ptr(), first_version.as_ptr()) as usize;
        let real = transmute::<usize, Option<extern "C" fn(*mut libc::c_void, *const c_char) -> usize>>(real)?;
        // Another library behind us may define it too.
        Some(std::hint::black_box(real(libc::RTLD_NEXT, DLSYM.name.as_ptr())))
    };
    DLSYM.get_or(find).unwrap_or(0)
}

/// Comes back in two registers.
#[repr(C)]
struct LookUp {
    /// 0 to leave the look-up to `next`.
    address: usize,
    next: usize,
}

extern "C" fn look_up(handle: usize, name: *const c_char) -> LookUp {
    let is_library = ![libc::RTLD_DEFAULT as usize, libc::RTLD_NEXT as usize].contains(&handle);
    let redirect = || {
        // SAFETY: the application vouches for both arguments.
        let (handle, name) = unsafe { (MpiHandle::new(handle)?, CStr::from_ptr(name)) };
        handle.rebind_modules();
        handle.export_for(name)
    };
    let address = (is_library && !guard::is_inside()).then(|| guarded(redirect)).flatten().flatten();
    LookUp { address: address.unwrap_or(0), next: next_dlsym() }
}

/// It jumps on, and does not call, because `RTLD_NEXT` and `RTLD_DEFAULT` go by the return address.
#[unsafe(naked)]
#[unsafe(no_mangle)]
extern "C" fn dlsym() {
    #[cfg(target_arch = "x86_64")]
    std::arch::naked_asm!(
        "push rdi",
        "push rsi",
        "push rax",
        "call {look_up}",
        "pop rsi",
        "pop rsi",
        "pop rdi",
        "test rax, rax",
        "jz 2f",
        "ret",
        "2: jmp rdx",
        look_up = sym look_up,
    );
    #[cfg(target_arch = "aarch64")]
    std::arch::naked_asm!(
        "stp x29, x30, [sp, #-32]!",
        "stp x0, x1, [sp, #16]",
        "bl {look_up}",
        "mov x9, x0",
        "mov x16, x1",
        "ldp x0, x1, [sp, #16]",
        "ldp x29, x30, [sp], #32",
        "cbz x9, 2f",
        "mov x0, x9",
        "ret",
        "2: br x16",
        look_up = sym look_up,
    );
}

/// Sampled addresses must be resolved before their library is unloaded, and cached ones dropped afterwards.
#[unsafe(no_mangle)]
extern "C-unwind" fn dlclose(handle: usize) -> c_int {
    static DLCLOSE: NextDefinition = NextDefinition::to(c"dlclose");
    let Some(next) = DLCLOSE.in_c_library() else { return -1 };
    // SAFETY: it is the real function.
    let close = || unsafe { transmute::<usize, extern "C-unwind" fn(usize) -> c_int>(next)(handle) };
    if guard::is_inside() {
        return close();
    }
    guarded(|| {
        handles::forget(handle);
        process::recording().inspect(|process| watcher::name_addresses(process));
    });
    let result = close();
    process::recording().map(|process| guarded(|| watcher::notice_unloads(process)));
    result
}

/// AddressSanitizer refuses to start behind a preloaded library, which might replace its `malloc`. This one does not.
#[unsafe(no_mangle)]
extern "C" fn __asan_default_options() -> *const c_char {
    c"verify_asan_link_order=0".as_ptr()
}
