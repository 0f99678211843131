//! A stack for signal handlers. The application's may be small, or may have overflowed.

use std::ptr::null_mut;

use super::system_call::raw;

/// The application's own handlers run here too, if they ask for an alternate stack and the thread had none.
const BYTES: usize = 256 << 10;
/// The old `SIGSTKSZ`. With wide vector registers, a signal overflows a smaller stack and ends the process.
pub const LEAST_BYTES: usize = 8 << 10;
/// The largest page size.
const GUARD_BYTES: usize = 64 << 10;

/// Only the pages that are touched take memory.
pub struct SignalStack {
    mapping: usize,
}

impl SignalStack {
    pub fn new() -> std::io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_STACK | libc::MAP_NORESERVE;
        // SAFETY: the mapping is a new one.
        unsafe {
            let mapping = libc::mmap(null_mut(), GUARD_BYTES + BYTES, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
            if mapping == libc::MAP_FAILED {
                return Err(std::io::Error::last_os_error());
            }
            libc::mprotect(mapping, GUARD_BYTES, libc::PROT_NONE);
            Ok(Self { mapping: mapping as usize })
        }
    }

    pub fn description(&self) -> libc::stack_t {
        libc::stack_t { ss_sp: (self.mapping + GUARD_BYTES) as *mut _, ss_flags: 0, ss_size: BYTES }
    }

    /// Gives the calling thread an alternate stack for good, unless it has one with room for a signal's frame.
    pub fn install_unless_present() {
        let mut current = libc::stack_t { ss_sp: null_mut(), ss_flags: 0, ss_size: 0 };
        // SAFETY: both structures are plain data, and the stack is never freed.
        unsafe {
            raw(libc::SYS_sigaltstack, [0, &raw mut current as usize, 0, 0]);
            if current.ss_size < LEAST_BYTES
                && let Ok(stack) = Self::new()
            {
                let description = std::mem::ManuallyDrop::new(stack).description();
                raw(libc::SYS_sigaltstack, [&raw const description as usize, 0, 0, 0]);
            }
        }
    }

    /// # Safety
    /// No other thread may be using this stack, signals must be blocked, and `work` must not unwind.
    pub unsafe fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = self.mapping + GUARD_BYTES;
        if (start..start + BYTES).contains(&(psm::stack_pointer() as usize)) {
            return work();
        }
        // SAFETY: the memory is aligned and, by the caller's promise, unused.
        unsafe { psm::on_stack(start as *mut u8, BYTES, work) }
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        // SAFETY: this is the mapping made in `new`.
        unsafe { libc::munmap(self.mapping as *mut _, GUARD_BYTES + BYTES) };
    }
}
