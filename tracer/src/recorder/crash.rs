//! Records the fault that ends a rank.
//!
//! Our handler stands in front of the application's action for each fault, and carries that action out. Some runtimes
//! recover from faults, so one is recorded only when the process ends by it, or from within its handler.

use std::ffi::{c_int, c_void};
use std::mem::{transmute, zeroed};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::{Mutex, OnceLock};

use rankscope_abi::loader;
use rankscope_format::record::{Crash, Record};

use super::process;
use crate::linking::forwarding::NextDefinition;
use crate::runtime::background::STORAGE_TIMEOUT;
use crate::runtime::guard;
use crate::runtime::isolated::Isolated;
use crate::runtime::signal_stack::SignalStack;
use crate::runtime::thread_words::{self, HANDLED_FAULT};
use crate::runtime::trouble::lock;
use crate::stacks::memory::{Memory, Probed};
use crate::stacks::{self, Capture, Registers};

const FAULTS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGABRT];
/// Their handlers only print and end the process, so they may run on another stack after one has overflowed.
const CRASH_REPORTERS: [&str; 4] = ["libopen-pal", "libgfortran", "libucs", "libpetsc"];

pub static SIGACTION: NextDefinition = NextDefinition::to(c"sigaction");
/// The application's action for each fault, while ours stands in its place.
static ACTIONS: [AtomicU64; FAULTS.len()] = [const { AtomicU64::new(0) }; FAULTS.len()];
/// The process that has them. A child of `vfork` shares our memory, and has its own handlers.
static OWNER: AtomicU32 = AtomicU32::new(0);

static RECORDER: OnceLock<Mutex<Recorder>> = OnceLock::new();

struct Recorder {
    stack: SignalStack,
    /// A program may raise SIGABRT and live on. The last one is kept for a certain end.
    records_left: u32,
}

/// A handler and the flags that ours may differ in, in one word.
#[derive(Clone, Copy)]
pub struct Action(u64);

impl Action {
    const FLAGS: [c_int; 3] = [libc::SA_SIGINFO, libc::SA_ONSTACK, libc::SA_RESETHAND];
    const FLAGS_AT: usize = 60;

    fn of(action: &libc::sigaction) -> Self {
        let bit = |(index, flag): (usize, &c_int)| u64::from(action.sa_flags & flag != 0) << (Self::FLAGS_AT + index);
        Self(action.sa_sigaction as u64 | Self::FLAGS.iter().enumerate().map(bit).sum::<u64>())
    }

    /// `None` for a signal that is no fault.
    pub fn current(signal: c_int) -> Option<Self> {
        Some(Self(stored(signal)?.load(Ordering::Acquire)))
    }

    fn handler(self) -> usize {
        self.0 as usize & ((1 << Self::FLAGS_AT) - 1)
    }

    fn flags(self) -> c_int {
        let set = Self::FLAGS.iter().enumerate().filter(|(index, _)| self.0 >> (Self::FLAGS_AT + index) & 1 == 1);
        set.fold(0, |all, (_, flag)| all | flag)
    }

    /// What the application would have been told, were `handler` not ours.
    pub fn in_place_of(self, handler: usize) -> usize {
        if handler == own_handler() { self.handler() } else { handler }
    }

    pub fn show_in(self, action: &mut libc::sigaction) {
        if action.sa_sigaction == own_handler() {
            action.sa_sigaction = self.handler();
            action.sa_flags = Self::FLAGS.iter().fold(action.sa_flags, |flags, flag| flags & !flag) | self.flags();
        }
    }
}

fn stored(signal: c_int) -> Option<&'static AtomicU64> {
    Some(&ACTIONS[FAULTS.iter().position(|&fault| fault == signal)?])
}

/// False in a child of `vfork`.
pub fn is_owner() -> bool {
    OWNER.load(Ordering::Acquire) == std::process::id()
}

fn own_handler() -> usize {
    on_fault as *const () as usize
}

/// # Safety
/// As for the C library's function.
pub unsafe fn real_sigaction(signal: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int {
    type Real = unsafe extern "C" fn(c_int, *const libc::sigaction, *mut libc::sigaction) -> c_int;
    // SAFETY: it is the real function.
    SIGACTION.in_c_library().map_or(-1, |real| unsafe { transmute::<usize, Real>(real)(signal, new, old) })
}

pub fn watch_faults() {
    let Ok(stack) = SignalStack::new() else { return };
    RECORDER.get_or_init(|| Mutex::new(Recorder { stack, records_left: 8 }));
    SignalStack::install_unless_present();
    OWNER.store(std::process::id(), Ordering::Release);
    let only_reports = |handler| {
        let name = loader::with_module_at(handler, |module| module.name.to_string_lossy().into_owned());
        name.is_some_and(|name| CRASH_REPORTERS.iter().any(|reporter| name.contains(reporter)))
    };
    FAULTS.into_iter().for_each(|signal| stand_in_front(signal, only_reports));
}

/// For after the application has set a signal's action. Safe in a signal handler.
pub fn keep_watching(signal: c_int) {
    if is_owner() {
        stand_in_front(signal, |_| false);
    }
}

fn stand_in_front(signal: c_int, only_reports: impl Fn(usize) -> bool) {
    let Some(stored) = stored(signal) else { return };
    // SAFETY: the structure is plain data, and our handler does what the action before it did.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        real_sigaction(signal, null(), &raw mut action);
        let handler = action.sa_sigaction;
        if handler != libc::SIG_IGN && handler != own_handler() {
            stored.store(Action::of(&action).0, Ordering::Release);
            let stack = if handler == libc::SIG_DFL || only_reports(handler) { libc::SA_ONSTACK } else { 0 };
            action.sa_flags = action.sa_flags & !libc::SA_RESETHAND | libc::SA_SIGINFO | stack;
            action.sa_sigaction = own_handler();
            real_sigaction(signal, &raw const action, null_mut());
        }
    }
}

/// Lies on the stack while the application's handler runs.
#[derive(Clone, Copy)]
struct Fault {
    signal: c_int,
    registers: Registers,
    /// Its own.
    address: usize,
}

/// A handler may throw an exception.
extern "C-unwind" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    let Some((action, stored)) = Action::current(signal).zip(stored(signal)) else { return };
    // SAFETY: the kernel passes both structures, and the handler is the application's for this signal.
    unsafe {
        let mut fault = Fault { signal, registers: Registers::interrupted(&*context.cast()), address: 0 };
        fault.address = &raw const fault as usize;
        let was_sent = (*info).si_code <= 0;
        if action.handler() == libc::SIG_DFL {
            record_end(Some(fault), true);
            real_sigaction(signal, &zeroed(), null_mut());
            // A faulting instruction runs again, so that the core dump is the one that it would have been.
            if was_sent {
                libc::raise(signal);
            }
            return;
        }
        if action.flags() & libc::SA_RESETHAND != 0 {
            stored.store(libc::SIG_DFL as u64, Ordering::Release);
        }
        let outer = thread_words::get::<HANDLED_FAULT>();
        thread_words::set::<HANDLED_FAULT>(fault.address);
        type Handler = extern "C-unwind" fn(c_int, *mut libc::siginfo_t, *mut c_void);
        transmute::<usize, Handler>(action.handler())(signal, info, context);
        thread_words::set::<HANDLED_FAULT>(outer);
        // `abort` ends the process once the handler has returned.
        if signal == libc::SIGABRT && (*info).si_code == libc::SI_TKILL {
            record_end(Some(fault), false);
        }
    }
}

/// For `exit` and its like, which a fault's handler may call. Safe in a signal handler.
pub fn note_ending() {
    if thread_words::get::<HANDLED_FAULT>() != 0 {
        record_end(None, true);
    }
}

/// Records the fault that is being handled or, if there is none, `fatal`.
#[inline(never)]
fn record_end(fatal: Option<Fault>, is_certain: bool) -> Option<()> {
    // The tracer's own work may hold any of its locks.
    let process = process::recording().filter(|_| is_owner() && !guard::is_inside())?;
    let (here, _isolated) = (Registers::here(), Isolated::for_at_most(2 * STORAGE_TIMEOUT));
    let mut recorder = lock(RECORDER.get()?);
    let Recorder { stack, records_left } = &mut *recorder;
    let record = || {
        let mut capture = Capture::default();
        stacks::refresh_unwind_tables();
        let Fault { signal, registers, .. } = handled_fault(&mut capture, here).or(fatal)?;
        if *records_left > u32::from(!is_certain) {
            *records_left = if is_certain { 0 } else { *records_left - 1 };
            let stack = stacks::own_stack(&mut capture, registers, process.modules);
            process.storage.record(&Record::Crash(Crash { tick: process.clock.now(), signal, stack, is_certain }));
            process.storage.flush();
        }
        Some(())
    };
    // SAFETY: the lock keeps other threads off the stack, signals are blocked, and the guard catches panics.
    unsafe { stack.run(|| guard::guarded_with_signals(record))? }
}

/// A handler that left by `siglongjmp` has not cleared its mark, so the stack must still lead through our handler.
fn handled_fault(capture: &mut Capture, here: Registers) -> Option<Fault> {
    let mark = Some(thread_words::get::<HANDLED_FAULT>()).filter(|&mark| mark != 0)?;
    let (tracer, mut ours_from, mut is_live) = (loader::own_span(), None, false);
    let mut frames_left = stacks::MOST_FRAMES;
    capture.walk(here, [&mut Probed::default(), &mut Probed::default()], |address, stack_pointer| {
        is_live = !tracer.contains(&address) && ours_from.is_some_and(|from| (from..stack_pointer).contains(&mark));
        ours_from = tracer.contains(&address).then_some(stack_pointer);
        frames_left -= 1;
        !is_live && frames_left > 0
    });
    // Another of our frames may have come to lie there.
    let is_intact = || Probed::default().word(mark + std::mem::offset_of!(Fault, address)) == Some(mark);
    // SAFETY: the mark lies in a frame of our handler that has not returned.
    (is_live && is_intact()).then(|| unsafe { *(mark as *const Fault) })
}
