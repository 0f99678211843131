//! System calls for signal handlers. A preloaded library may wrap the C library's, and take a lock that the
//! interrupted code holds.

use std::arch::asm;
use std::ffi::c_long;

/// Returns the negative error number on failure, and leaves `errno` alone.
///
/// # Safety
/// As for that system call.
pub unsafe fn raw(number: c_long, [a, b, c, d]: [usize; 4]) -> isize {
    let result;
    // SAFETY: these are the kernel's calling conventions, and the rest is the caller's promise.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "syscall",
            inlateout("rax") number => result, in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d,
            lateout("rcx") _, lateout("r11") _, options(nostack),
        );
        #[cfg(target_arch = "aarch64")]
        asm!("svc 0", in("x8") number, inlateout("x0") a => result, in("x1") b, in("x2") c, in("x3") d, options(nostack));
    }
    result
}
