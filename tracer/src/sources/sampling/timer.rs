//! Samples from a timer on each thread's CPU time, whose handler unwinds the thread's own stack.
//!
//! A signal can cut a system call short. Newer kernels raise this one only as the thread returns to user space, when it
//! is in no call. Its number is one that the C library keeps for itself, so no application blocks, awaits or takes it.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::hash::BuildHasher;
use std::io;
use std::mem::{ManuallyDrop, transmute, zeroed};
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};

use rankscope_clock::Clock;
use rankscope_format::record::samples::ThreadState;
use rustc_hash::FxBuildHasher;

use super::files::{self, LONGEST_PATH};
use super::scheduler::{self, CpuClock, OWN_THREAD};
use super::speed;
use crate::runtime::signal_stack::SignalStack;
use crate::runtime::{guard, system_call};
use crate::stacks::memory::{Memory, Probed};
use crate::stacks::{Capture, MOST_FRAMES, RawFrame, Registers, python};

/// glibc's `SIGSETXID`.
const SIGNAL: c_int = 33;
const WORKSPACES: usize = 8;
const SAMPLES_IN_WORKSPACE: usize = 256;
const FRAMES_IN_WORKSPACE: usize = 24 * MOST_FRAMES;

/// Whether the kernel defers a CPU timer's expiry until the thread leaves the kernel (`POSIX_CPU_TIMERS_TASK_WORK`).
pub fn cuts_no_call_short() -> bool {
    // SAFETY: the structure is plain data, and the kernel ends each of its strings with a zero.
    let release = unsafe {
        let mut names: libc::utsname = zeroed();
        libc::uname(&raw mut names);
        CStr::from_ptr(names.release.as_ptr()).to_string_lossy().into_owned()
    };
    let version = Vec::from_iter(release.split(['.', '-']).map_while(|number| number.parse::<u32>().ok()));
    version[..] >= [5, if cfg!(target_arch = "x86_64") { 10 } else { 17 }][..]
}

/// The kernel's own structure. The C library refuses to handle this signal for us.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct KernelAction {
    handler: usize,
    flags: u64,
    restorer: usize,
    mask: u64,
}

struct Handler {
    clock: Clock,
    is_in_mpi: fn() -> bool,
    /// The C library's handler, by which `setuid` reaches all threads.
    next: usize,
    /// A handler takes the first that is free.
    workspaces: [Mutex<Workspace>; WORKSPACES],
    lost: AtomicU64,
}

static HANDLER: OnceLock<Handler> = OnceLock::new();

/// The process must have started a thread by now, which is when the C library installs its own handler.
pub fn install(clock: Clock, is_in_mpi: fn() -> bool) -> io::Result<()> {
    let mut old = KernelAction::default();
    // SAFETY: the structure is the kernel's.
    unsafe { libc::syscall(libc::SYS_rt_sigaction, SIGNAL, 0usize, &raw mut old, 8usize) };
    if old.flags & libc::SA_SIGINFO as u64 == 0 {
        return Err(io::Error::other("the C library is not glibc"));
    }
    let workspaces = || std::array::from_fn(|_| Mutex::new(Workspace::new()));
    HANDLER.get_or_init(|| Handler { clock, is_in_mpi, next: old.handler, workspaces: workspaces(), lost: 0.into() });
    let flags = old.flags | (libc::SA_ONSTACK | libc::SA_RESTART) as u64;
    let new = KernelAction { handler: on_signal as *const () as usize, flags, mask: u64::MAX, ..old };
    // SAFETY: as above, and the handler passes on whatever is not ours.
    match unsafe { libc::syscall(libc::SYS_rt_sigaction, SIGNAL, &raw const new, 0usize, 8usize) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

extern "C" fn on_signal(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some(handler) = HANDLER.get() else { return };
    // SAFETY: the kernel passes both structures. A timer's value is its thread's record, which only that thread uses,
    // and which outlives it. All signals are blocked, and the guard catches panics.
    unsafe {
        if (*info).si_code != libc::SI_TIMER {
            type Next = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
            return transmute::<usize, Next>(handler.next)(signal, info, context);
        }
        let thread = &*(*info).si_value().sival_ptr.cast::<TimedThread>();
        let context = &mut *context.cast::<libc::ucontext_t>();
        // The kernel installs this when the handler returns.
        if context.uc_stack.ss_size == 0 {
            context.uc_stack = thread.stack.description();
        }
        let is_wanted = !guard::is_inside() && !(handler.is_in_mpi)();
        thread.stack.run(|| guard::guarded_with_signals(|| handler.sample(thread, context, is_wanted)));
    }
}

#[derive(Clone, Copy, Default)]
struct CpuTimes {
    user_ns: u64,
    kernel_ns: u64,
    page_faults: i64,
}

impl CpuTimes {
    fn of(thread: u32) -> Self {
        let [user_ns, kernel_ns] = scheduler::user_and_kernel_ns(thread);
        Self { user_ns, kernel_ns, page_faults: 0 }
    }

    fn own() -> Self {
        // SAFETY: the structure is plain data, which the kernel fills.
        let usage = unsafe {
            let mut usage: libc::rusage = zeroed();
            system_call::raw(libc::SYS_getrusage, [libc::RUSAGE_THREAD as usize, &raw mut usage as usize, 0, 0]);
            usage
        };
        Self { page_faults: usage.ru_minflt + usage.ru_majflt, ..Self::of(OWN_THREAD) }
    }
}

struct TimedThread {
    id: u32,
    stack: SignalStack,
    /// At the last signal, and whether that found the thread outside MPI.
    last: Cell<(CpuTimes, bool)>,
}

impl Handler {
    fn sample(&self, thread: &TimedThread, context: &libc::ucontext_t, is_wanted: bool) {
        let time = if self.clock == Clock::Counter { self.clock.now().0 } else { scheduler::monotonic_ns() };
        let now = CpuTimes::own();
        let (before, was_wanted) = thread.last.get();
        if !is_wanted {
            return thread.last.set((now, false));
        }
        let mut free = self.workspaces.iter().filter_map(|workspace| workspace.try_lock().ok());
        // The thread's next sample then stands for this one too.
        let Some(mut workspace) = free.find(|workspace| workspace.has_room()) else {
            self.lost.fetch_add(1, Ordering::Relaxed);
            return;
        };
        thread.last.set((now, true));
        let (user, kernel) =
            (now.user_ns.saturating_sub(before.user_ns), now.kernel_ns.saturating_sub(before.kernel_ns));
        // The kernel's time since a sample inside MPI may be the MPI's. Otherwise a mixed period is drawn by lot.
        let is_faulting = kernel > 0
            && now.page_faults > before.page_faults
            && (user == 0 || (was_wanted && FxBuildHasher.hash_one(time) % (user + kernel) < kernel));
        // Whole ticks. By the exact time, a long system call would also get what ran between the last tick and it.
        workspace.add(thread.id, time, user + kernel, is_faulting, context, speed::probe(self.clock));
    }
}

/// If the thread is returning from a system call: that call's first argument, where a register still holds it.
fn returning_call(context: &libc::ucontext_t, memory: &mut impl Memory) -> Option<Option<usize>> {
    let counter = Registers::interrupted(context).program_counter;
    #[cfg(target_arch = "x86_64")]
    let (instruction, argument) = ([0x0f, 0x05], Some(context.uc_mcontext.gregs[libc::REG_RDI as usize] as usize));
    #[cfg(target_arch = "aarch64")]
    let (instruction, argument) = ([0x01, 0, 0, 0xd4], None);
    (memory.bytes(counter.wrapping_sub(instruction.len()))? == instruction).then_some(argument)
}

pub struct TimerSample {
    pub thread: u32,
    /// The counter's tick if the rank reads that, or else the kernel's monotonic time, which no library can wrap.
    pub time: u64,
    pub weight_ns: u64,
    pub state: ThreadState,
    pub probe_ticks: u32,
    pub python_state: Option<usize>,
    frames: Range<usize>,
    path: Range<usize>,
}

/// What a handler needs, allocated beforehand, and the samples that wait for the watcher.
struct Workspace {
    capture: Capture,
    samples: Vec<TimerSample>,
    frames: Vec<RawFrame>,
    paths: Vec<u8>,
}

impl Workspace {
    fn new() -> Self {
        Self {
            capture: Capture::default(),
            samples: Vec::with_capacity(SAMPLES_IN_WORKSPACE),
            frames: Vec::with_capacity(FRAMES_IN_WORKSPACE),
            paths: Vec::with_capacity(SAMPLES_IN_WORKSPACE * LONGEST_PATH),
        }
    }

    fn has_room(&self) -> bool {
        self.samples.len() < SAMPLES_IN_WORKSPACE && self.frames.len() + 2 * MOST_FRAMES <= FRAMES_IN_WORKSPACE
    }

    fn add(
        &mut self,
        thread: u32,
        time: u64,
        weight_ns: u64,
        is_faulting: bool,
        context: &libc::ucontext_t,
        probe_ticks: u32,
    ) {
        let (mut stack, mut other) = (Probed::default(), Probed::default());
        let (first_frame, path_start) = (self.frames.len(), self.paths.len());
        let python_state = python::interpreter().and_then(python::Interpreter::own_state);
        self.frames.extend(self.capture.stack(Registers::interrupted(context), python_state, &mut stack, &mut other));
        let call = returning_call(context, &mut other);
        if let Some(descriptor) = call.flatten() {
            self.paths.extend(files::path_of(descriptor, &mut [0; LONGEST_PATH]));
        }
        let state = if is_faulting || call.is_some() { ThreadState::Kernel } else { ThreadState::Computing };
        let (frames, path) = (first_frame..self.frames.len(), path_start..self.paths.len());
        self.samples.push(TimerSample { thread, time, weight_ns, state, probe_ticks, python_state, frames, path });
    }
}

/// Visits each new sample with its stack and file. Returns how many found no room.
pub fn drain(mut visit: impl FnMut(&TimerSample, &[RawFrame], String)) -> u64 {
    let Some(handler) = HANDLER.get() else { return 0 };
    for mut workspace in handler.workspaces.iter().filter_map(|workspace| workspace.try_lock().ok()) {
        let Workspace { samples, frames, paths, .. } = &mut *workspace;
        for sample in samples.drain(..) {
            visit(&sample, &frames[sample.frames.clone()], files::readable(&paths[sample.path.clone()]));
        }
        frames.clear();
        paths.clear();
    }
    handler.lost.swap(0, Ordering::Relaxed)
}

/// The kernel's own timer, since older C libraries keep theirs in librt. Neither `fork` nor `exec` passes it on.
pub struct Timer {
    id: c_int,
    /// A thread that lives on keeps the stack, and may have a signal pending.
    thread: ManuallyDrop<Box<TimedThread>>,
}

impl Timer {
    pub fn start(thread: u32, period_ns: u64) -> io::Result<Self> {
        let last = Cell::new((CpuTimes::of(thread), false));
        let (timed, mut id) = (Box::new(TimedThread { id: thread, stack: SignalStack::new()?, last }), 0);
        // SAFETY: the structure is plain data that outlives the call.
        unsafe {
            let mut event: libc::sigevent = zeroed();
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_THREAD_ID, SIGNAL);
            event.sigev_notify_thread_id = thread as c_int;
            event.sigev_value.sival_ptr = (&raw const *timed).cast_mut().cast();
            // By the exact clock, ticks just after a block would raise no signal, and go to whatever runs next.
            let clock = CpuClock::UserAndKernel.id(thread);
            if libc::syscall(libc::SYS_timer_create, clock, &raw mut event, &raw mut id) != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        let timer = Self { id, thread: ManuallyDrop::new(timed) };
        timer.set_period(period_ns);
        Ok(timer)
    }

    /// It starts at a random point of the period, so that it cannot stay in step with the application's own rhythm.
    pub fn set_period(&self, period_ns: u64) {
        let time = |ns: u64| libc::timespec { tv_sec: (ns / 1_000_000_000) as _, tv_nsec: (ns % 1_000_000_000) as _ };
        let first_ns = 1 + FxBuildHasher.hash_one(scheduler::monotonic_ns()) % period_ns;
        let schedule = libc::itimerspec { it_interval: time(period_ns), it_value: time(first_ns) };
        // SAFETY: the timer is ours, and the schedule outlives the call.
        unsafe { libc::syscall(libc::SYS_timer_settime, self.id, 0, &raw const schedule, 0usize) };
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer is ours, and nobody uses the record of a thread that has ended.
        unsafe {
            libc::syscall(libc::SYS_timer_delete, self.id);
            if CpuClock::Exact.read_ns(self.thread.id).is_none() {
                ManuallyDrop::drop(&mut self.thread);
            }
        }
    }
}
