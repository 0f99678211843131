//! What the kernel counts for each thread of this process.

use std::fs;

use rankscope_clock::Clock;
use rankscope_format::record::samples::Scheduling;
use rustc_hash::FxHashSet;

use crate::runtime::system_call;

/// Stands for the calling thread.
pub const OWN_THREAD: u32 = 0;

#[derive(Clone, Copy)]
pub enum CpuClock {
    /// These two count the kernel's ticks, by what each found the thread doing.
    UserAndKernel = 0,
    User = 1,
    Exact = 2,
}

impl CpuClock {
    pub fn id(self, thread: u32) -> libc::clockid_t {
        const OF_THREAD: libc::clockid_t = 4;
        !(thread as libc::clockid_t) << 3 | OF_THREAD | self as libc::clockid_t
    }

    /// `None` if the thread has ended.
    pub fn read_ns(self, thread: u32) -> Option<u64> {
        clock_ns(self.id(thread))
    }
}

pub fn user_and_kernel_ns(thread: u32) -> [u64; 2] {
    let [user, both] = [CpuClock::User, CpuClock::UserAndKernel].map(|clock| clock.read_ns(thread).unwrap_or(0));
    [user, both.saturating_sub(user)]
}

/// Asks the kernel itself, past any preloaded library that shifts the time. Safe in a signal handler.
pub fn clock_ns(clock: libc::clockid_t) -> Option<u64> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    let result = unsafe { system_call::raw(libc::SYS_clock_gettime, [clock as usize, &raw mut time as usize, 0, 0]) };
    (result == 0).then_some(time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
}

pub fn monotonic_ns() -> u64 {
    clock_ns(libc::CLOCK_MONOTONIC).unwrap_or(0)
}

pub fn thread_ids() -> FxHashSet<u32> {
    let entries = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn scheduling(thread: u32, clock: Clock) -> Option<Scheduling> {
    let text = fs::read_to_string(format!("/proc/self/task/{thread}/schedstat")).ok()?;
    let mut numbers = text.split_whitespace().map_while(|word| word.parse().ok());
    Some(Scheduling {
        tick: clock.now(),
        running_ns: numbers.next()?,
        queued_ns: numbers.next()?,
        switches: numbers.next()?,
    })
}
