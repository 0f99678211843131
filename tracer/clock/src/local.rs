//! This host's clock.

use std::fs;

use rankscope_format::Ticks;
use rankscope_format::record::Anchor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// The processor's counter, at a fraction of the cost of `clock_gettime`.
    Counter,
    Monotonic,
}

impl Clock {
    /// The counter if the kernel keeps time with it, which means that it is steady and equal on all cores.
    pub fn best() -> Self {
        let source = fs::read_to_string("/sys/devices/system/clocksource/clocksource0/current_clocksource");
        if matches!(source.unwrap_or_default().trim(), "tsc" | "arch_sys_counter") {
            Self::Counter
        } else {
            Self::Monotonic
        }
    }

    #[inline(always)]
    pub fn now(self) -> Ticks {
        match self {
            Self::Counter => Ticks(counter()),
            Self::Monotonic => {
                rankscope_format::rarely();
                Ticks(monotonic_ns())
            }
        }
    }

    /// Like [`Self::now`], but not before everything earlier has been done.
    #[inline]
    pub fn now_ordered(self) -> Ticks {
        fence();
        let now = self.now();
        fence();
        now
    }

    pub fn anchor(self) -> Anchor {
        if self == Self::Monotonic {
            let now = monotonic_ns();
            return Anchor { tick: Ticks(now), monotonic_ns: now };
        }
        // The tightest of a few readings is one that nothing interrupted.
        let readings = [(); 5].map(|()| (self.now_ordered(), monotonic_ns(), self.now_ordered()));
        let (before, monotonic_ns, after) =
            readings.into_iter().min_by_key(|(before, _, after)| after.0.wrapping_sub(before.0)).unwrap_or_default();
        Anchor { tick: Ticks(before.0.midpoint(after.0)), monotonic_ns }
    }

    /// Equal in processes that read the very same clock.
    pub fn identity(self) -> String {
        let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let offsets = match self {
            Self::Counter => String::new(),
            Self::Monotonic => fs::read_to_string("/proc/self/timens_offsets").unwrap_or_default(),
        };
        let identity = format!("{self:?} {} {boot} {offsets}", host_name());
        identity.split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

pub fn host_name() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into()
}

/// Out of line, which keeps the code that reads the counter straight.
#[cold]
#[inline(never)]
fn monotonic_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// In units of eight cycles, about 3 ns: finer than a reading takes, and a short call then fits one byte.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
fn counter() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() >> 3 }
}

#[cfg(target_arch = "aarch64")]
#[inline(always)]
fn counter() -> u64 {
    let ticks: u64;
    // SAFETY: Linux lets user space read this register.
    unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags)) };
    ticks
}

#[inline(always)]
fn fence() {
    // SAFETY: the instruction only orders others.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_lfence();
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("isb", options(nostack, preserves_flags));
    }
}
