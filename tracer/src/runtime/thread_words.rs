//! Three words of thread-local storage, at a fixed offset from the thread pointer.
//!
//! In a shared library `thread_local!` calls `__tls_get_addr`, which is slow and may call `malloc`. A preloaded one
//! has its place in the static block, but stable Rust cannot ask for that model.
//!
//! Each access finds the thread anew, because a user-level thread may resume on another.

use std::arch::{asm, global_asm};

/// Offsets in bytes.
pub const FIRST_LANE: usize = 0;
pub const INSIDE: usize = 8;
pub const HANDLED_FAULT: usize = 16;

global_asm!(
    ".pushsection .tbss,\"awT\",%nobits",
    ".globl rankscope_thread_words",
    ".hidden rankscope_thread_words",
    ".type rankscope_thread_words,%object",
    ".balign 8",
    "rankscope_thread_words: .zero 24",
    ".popsection",
);

#[inline(always)]
fn address() -> *mut usize {
    let address;
    // SAFETY: these are the ELF ABI's own sequences for the initial-exec model.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "mov {0}, qword ptr fs:[0]",
            "add {0}, qword ptr [rip + rankscope_thread_words@GOTTPOFF]",
            out(reg) address,
            options(nomem, nostack),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "adrp {0}, :gottprel:rankscope_thread_words",
            "ldr {0}, [{0}, #:gottprel_lo12:rankscope_thread_words]",
            "mrs {1}, tpidr_el0",
            "add {0}, {0}, {1}",
            out(reg) address,
            out(reg) _,
            options(nomem, nostack),
        );
    }
    address
}

#[inline(always)]
pub fn get<const WORD: usize>() -> usize {
    // SAFETY: the word is this thread's alone. It is volatile for the sake of signal handlers.
    unsafe { address().byte_add(WORD).read_volatile() }
}

#[inline(always)]
pub fn set<const WORD: usize>(value: usize) {
    // SAFETY: as for `get`.
    unsafe { address().byte_add(WORD).write_volatile(value) }
}
