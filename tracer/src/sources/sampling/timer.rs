//! Samples by `SIGPROF`, for kernels that refuse `perf_event_open`. A signal can cut a system call short,
//! which an application may notice, so this is used only on request.

use std::ffi::{c_int, c_void};
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use rankscope_clock::Clock;
use rankscope_format::Ticks;

/// Of CPU time. These timers fire only on the kernel's tick, which may be this long.
pub const PERIOD_NS: u64 = 10_000_000;
const CAPACITY: usize = 4096;

static CLOCK: OnceLock<Clock> = OnceLock::new();
/// Thread, tick and address. The address is written last and cleared when read.
static SAMPLES: [[AtomicU64; 3]; CAPACITY] = [const { [const { AtomicU64::new(0) }; 3] }; CAPACITY];
static WRITTEN: AtomicUsize = AtomicUsize::new(0);
static READ: AtomicUsize = AtomicUsize::new(0);

extern "C" fn on_signal(_: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes the interrupted context.
    let registers = unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext };
    #[cfg(target_arch = "x86_64")]
    let address = registers.gregs[libc::REG_RIP as usize] as u64;
    #[cfg(target_arch = "aarch64")]
    let address = registers.pc;
    let values =
        [crate::runtime::background::own_thread_id().into(), CLOCK.get().map_or(0, |clock| clock.now().0), address];
    let sample = &SAMPLES[WRITTEN.fetch_add(1, Ordering::Relaxed) % CAPACITY];
    sample.iter().zip(values).for_each(|(word, value)| word.store(value, Ordering::Release));
}

pub fn install(clock: Clock) -> io::Result<()> {
    CLOCK.get_or_init(|| clock);
    let handler = on_signal as *const () as usize;
    // SAFETY: the structure is plain data, and the handler touches only atomics.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(libc::SIGPROF, std::ptr::null(), &raw mut action);
        if ![libc::SIG_DFL, handler].contains(&action.sa_sigaction) {
            return Err(io::Error::other("the application uses SIGPROF itself"));
        }
        (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_SIGINFO | libc::SA_RESTART);
        libc::sigaction(libc::SIGPROF, &raw const action, std::ptr::null_mut());
    }
    Ok(())
}

/// Returns how many samples were overwritten before they could be read.
pub fn drain(mut visit: impl FnMut(u32, Ticks, usize)) -> u64 {
    let end = WRITTEN.load(Ordering::Acquire);
    let start = READ.swap(end, Ordering::Relaxed);
    let lost = (end - start).saturating_sub(CAPACITY);
    for index in start + lost..end {
        let [thread, tick, address] = &SAMPLES[index % CAPACITY];
        if let address @ 1.. = address.swap(0, Ordering::Acquire) {
            visit(thread.load(Ordering::Relaxed) as u32, Ticks(tick.load(Ordering::Relaxed)), address as usize);
        }
    }
    lost as u64
}

/// The kernel's own timer, since older C libraries keep theirs in librt. Neither `fork` nor `exec` passes it on.
pub struct Timer(c_int);

impl Timer {
    pub fn start(thread: u32) -> io::Result<Self> {
        // The kernel's number for a thread's CPU clock.
        let clock = !(thread as c_int) << 3 | 6;
        let period = libc::timespec { tv_sec: 0, tv_nsec: PERIOD_NS as i64 };
        let (schedule, mut id) = (libc::itimerspec { it_interval: period, it_value: period }, 0);
        // SAFETY: all three structures are plain data that outlive the calls.
        unsafe {
            let mut event: libc::sigevent = std::mem::zeroed();
            (event.sigev_notify, event.sigev_signo, event.sigev_notify_thread_id) =
                (libc::SIGEV_THREAD_ID, libc::SIGPROF, thread as c_int);
            if libc::syscall(libc::SYS_timer_create, clock, &raw mut event, &raw mut id) != 0 {
                return Err(io::Error::last_os_error());
            }
            libc::syscall(libc::SYS_timer_settime, id, 0, &raw const schedule, 0usize);
            Ok(Self(id))
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is ours.
        unsafe { libc::syscall(libc::SYS_timer_delete, self.0) };
    }
}
