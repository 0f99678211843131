//! Samples from `perf_event_open`: user space only, into a ring buffer. It needs no signal and no privilege.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use perf_event_open_sys::bindings as sys;

/// Of CPU time. Not a round number, so that it does not fall into step with the application's own rhythm.
pub const PERIOD_NS: u64 = 2_347_000;
/// Room for the samples of most of a second, even with 4 kB pages.
const DATA_PAGES: usize = 2;

/// The kernel stamps samples with its own monotonic clock, which no time namespace or preloaded library shifts.
pub fn kernel_time_ns() -> u64 {
    static NAMESPACE_OFFSET_NS: LazyLock<i64> = LazyLock::new(|| {
        let offsets = std::fs::read_to_string("/proc/self/timens_offsets").unwrap_or_default();
        let numbers: Vec<i64> =
            offsets.split_whitespace().skip(1).take(2).filter_map(|word| word.parse().ok()).collect();
        numbers.iter().zip([1_000_000_000, 1]).map(|(number, unit)| number * unit).sum()
    });
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is writable.
    unsafe { libc::syscall(libc::SYS_clock_gettime, libc::CLOCK_MONOTONIC, &raw mut time) };
    (time.tv_sec * 1_000_000_000 + time.tv_nsec - *NAMESPACE_OFFSET_NS) as u64
}

/// The mapping keeps the event alive, so it holds none of the application's file descriptors.
pub struct Ring {
    address: usize,
    page_bytes: usize,
}

impl Ring {
    pub fn open(thread: u32) -> io::Result<Self> {
        let mut settings = sys::perf_event_attr {
            size: size_of::<sys::perf_event_attr>() as u32,
            type_: sys::PERF_TYPE_SOFTWARE,
            config: sys::PERF_COUNT_SW_CPU_CLOCK.into(),
            sample_type: (sys::PERF_SAMPLE_IP | sys::PERF_SAMPLE_TIME).into(),
            clockid: libc::CLOCK_MONOTONIC,
            ..Default::default()
        };
        settings.__bindgen_anon_1.sample_period = PERIOD_NS;
        settings.set_exclude_kernel(1);
        settings.set_exclude_hv(1);
        settings.set_use_clockid(1);
        // SAFETY: `settings` is valid, a descriptor that comes back is ours, and the mapping is a new one.
        unsafe {
            let descriptor = perf_event_open_sys::perf_event_open(
                &raw mut settings,
                thread as i32,
                -1,
                -1,
                sys::PERF_FLAG_FD_CLOEXEC.into(),
            );
            let event =
                if descriptor < 0 { return Err(io::Error::last_os_error()) } else { OwnedFd::from_raw_fd(descriptor) };
            let (page_bytes, protection) =
                (libc::sysconf(libc::_SC_PAGESIZE) as usize, libc::PROT_READ | libc::PROT_WRITE);
            match libc::mmap(
                std::ptr::null_mut(),
                (1 + DATA_PAGES) * page_bytes,
                protection,
                libc::MAP_SHARED,
                event.as_raw_fd(),
                0,
            ) {
                libc::MAP_FAILED => Err(io::Error::last_os_error()),
                address => Ok(Self { address: address as usize, page_bytes }),
            }
        }
    }

    /// The kernel's time and the address of each new sample, and how many found the ring full.
    pub fn drain(&mut self) -> (Vec<(u64, usize)>, u64) {
        let control = self.address as *mut sys::perf_event_mmap_page;
        // SAFETY: the first page is the control page, whose two positions the kernel reads and writes atomically.
        let (head, tail) = unsafe {
            (AtomicU64::from_ptr(&raw mut (*control).data_head), AtomicU64::from_ptr(&raw mut (*control).data_tail))
        };
        let word = |at: u64| {
            // SAFETY: records are whole words, and the position wraps within the data pages.
            unsafe {
                ((self.address + self.page_bytes + at as usize % (DATA_PAGES * self.page_bytes)) as *const u64)
                    .read_volatile()
            }
        };
        let (mut at, end) = (tail.load(Ordering::Relaxed), head.load(Ordering::Acquire));
        let (mut samples, mut lost) = (Vec::new(), 0);
        while at < end {
            let (kind, bytes) = (word(at) as u32, word(at) >> 48);
            samples.extend((kind == sys::PERF_RECORD_SAMPLE).then(|| (word(at + 16), word(at + 8) as usize)));
            lost += if kind == sys::PERF_RECORD_LOST { word(at + 16) } else { 0 };
            at += bytes.max(8);
        }
        tail.store(end, Ordering::Release);
        (samples, lost)
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: this is the mapping made in `open`.
        unsafe { libc::munmap(self.address as *mut _, (1 + DATA_PAGES) * self.page_bytes) };
    }
}
