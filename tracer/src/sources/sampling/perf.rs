//! Samples from `perf_event_open`, for older kernels: registers and the top of the stack, copied into a ring buffer.
//! It needs no signal and no privilege, but sees nothing of a thread that is in the kernel.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use perf_event_open_sys::bindings as sys;

use super::scheduler;
use crate::stacks::Registers;
use crate::stacks::memory::StackCopy;

/// The kernel's numbers of the registers that are sampled, which it writes in this order.
#[cfg(target_arch = "x86_64")]
const REGISTERS: &[u32] = &[1, 6, 7, 8];
#[cfg(target_arch = "aarch64")]
const REGISTERS: &[u32] = &[19, 29, 30, 31, 32];

/// A full ring holds the samples of somewhat longer.
pub const LONGEST_PAUSE: Duration = Duration::from_millis(30);

/// A ring counts against `ulimit -l`.
#[derive(Clone, Copy, PartialEq)]
pub struct RingSize {
    ring_bytes: usize,
    stack_bytes: u32,
}

impl RingSize {
    /// OpenBLAS's kernels take over 32 KiB of stack.
    pub const FULL: Self = Self { ring_bytes: 512 << 10, stack_bytes: 40 << 10 };
    pub const SMALL: Self = Self { ring_bytes: 8 << 10, stack_bytes: 1 << 10 };
}

/// The kernel stamps samples with its own monotonic clock, which no time namespace shifts.
pub fn kernel_time_ns() -> u64 {
    static NAMESPACE_OFFSET_NS: LazyLock<i64> = LazyLock::new(|| {
        let offsets = std::fs::read_to_string("/proc/self/timens_offsets").unwrap_or_default();
        let numbers: Vec<i64> =
            offsets.split_whitespace().skip(1).take(2).filter_map(|word| word.parse().ok()).collect();
        numbers.iter().zip([1_000_000_000, 1]).map(|(number, unit)| number * unit).sum()
    });
    scheduler::monotonic_ns().wrapping_add_signed(-*NAMESPACE_OFFSET_NS)
}

/// The mapping keeps the event alive, so it holds none of the application's file descriptors.
pub struct Ring {
    address: usize,
    page_bytes: usize,
    data_bytes: usize,
}

impl Ring {
    pub fn open(thread: u32, period_ns: u64, size: RingSize) -> io::Result<Self> {
        let mut settings = sys::perf_event_attr {
            size: size_of::<sys::perf_event_attr>() as u32,
            type_: sys::PERF_TYPE_SOFTWARE,
            config: sys::PERF_COUNT_SW_CPU_CLOCK.into(),
            sample_type: (sys::PERF_SAMPLE_TIME | sys::PERF_SAMPLE_REGS_USER | sys::PERF_SAMPLE_STACK_USER).into(),
            sample_regs_user: REGISTERS.iter().map(|number| 1 << number).sum(),
            sample_stack_user: size.stack_bytes,
            clockid: libc::CLOCK_MONOTONIC,
            ..Default::default()
        };
        settings.__bindgen_anon_1.sample_period = period_ns;
        settings.set_exclude_kernel(1);
        settings.set_exclude_hv(1);
        settings.set_use_clockid(1);
        // SAFETY: `settings` is valid, a descriptor that comes back is ours, and the mapping is a new one.
        unsafe {
            let flags = sys::PERF_FLAG_FD_CLOEXEC.into();
            let descriptor = perf_event_open_sys::perf_event_open(&raw mut settings, thread as i32, -1, -1, flags);
            let event =
                if descriptor < 0 { return Err(io::Error::last_os_error()) } else { OwnedFd::from_raw_fd(descriptor) };
            let page_bytes = libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let (data_bytes, protection) = (size.ring_bytes.max(page_bytes), libc::PROT_READ | libc::PROT_WRITE);
            let bytes = page_bytes + data_bytes;
            match libc::mmap(std::ptr::null_mut(), bytes, protection, libc::MAP_SHARED, event.as_raw_fd(), 0) {
                libc::MAP_FAILED => Err(io::Error::last_os_error()),
                address => Ok(Self { address: address as usize, page_bytes, data_bytes }),
            }
        }
    }

    /// Visits each new sample with the kernel's time. Returns how many found the ring full.
    pub fn drain(&mut self, mut visit: impl FnMut(u64, Registers, StackCopy)) -> u64 {
        let control = self.address as *mut sys::perf_event_mmap_page;
        // SAFETY: the first page is the control page, whose two positions the kernel reads and writes atomically.
        let (head, tail) = unsafe {
            (AtomicU64::from_ptr(&raw mut (*control).data_head), AtomicU64::from_ptr(&raw mut (*control).data_tail))
        };
        let (mut at, end, mut lost) = (tail.load(Ordering::Relaxed), head.load(Ordering::Acquire), 0);
        while at < end {
            let header = word(&self.copy(at, 8), 0).unwrap_or(0);
            let record = self.copy(at, (header >> 48).max(8));
            match header as u32 {
                sys::PERF_RECORD_SAMPLE => {
                    parse_sample(&record).into_iter().for_each(|(time, registers, stack)| visit(time, registers, stack))
                }
                sys::PERF_RECORD_LOST => lost += word(&record, 2).unwrap_or(0) as u64,
                _ => {}
            }
            at += record.len() as u64;
        }
        tail.store(end, Ordering::Release);
        lost
    }

    /// A record may wrap around the ring's end.
    fn copy(&self, at: u64, bytes: usize) -> Vec<u8> {
        let start = at as usize % self.data_bytes;
        let first = bytes.min(self.data_bytes - start);
        // SAFETY: both parts lie in the data pages, and the kernel leaves what is before the head alone.
        let part = |start, bytes: usize| unsafe {
            std::slice::from_raw_parts(
                (self.address + self.page_bytes + start) as *const u8,
                bytes.min(self.data_bytes),
            )
        };
        [part(start, first), part(0, bytes - first)].concat()
    }
}

fn word(record: &[u8], index: usize) -> Option<usize> {
    record.as_chunks().0.get(index).copied().map(usize::from_ne_bytes)
}

/// Its words are the header, the time, the registers' ABI, the registers, a size, the stack and how much of it is valid.
fn parse_sample(record: &[u8]) -> Option<(u64, Registers, StackCopy<'_>)> {
    (word(record, 2)? == sys::PERF_SAMPLE_REGS_ABI_64 as usize).then_some(())?;
    let register = |index: usize| word(record, 3 + index);
    let registers = match cfg!(target_arch = "x86_64") {
        true => Registers::new([register(3)?, register(2)?, register(1)?, register(0)?], None),
        false => Registers::new([register(4)?, register(3)?, register(1)?, register(0)?], register(2)),
    };
    let (size, stack) = (register(REGISTERS.len())?, &record[8 * (4 + REGISTERS.len())..]);
    let bytes = stack.get(..word(stack, size / 8).unwrap_or(0))?;
    Some((word(record, 1)? as u64, registers, StackCopy { address: registers.stack_pointer, bytes }))
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: this is the mapping made in `open`.
        unsafe { libc::munmap(self.address as *mut _, self.page_bytes + self.data_bytes) };
    }
}
