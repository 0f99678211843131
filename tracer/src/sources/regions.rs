//! The application's own marks: named regions and pauses through `MPI_Pcontrol`, and `-finstrument-functions`.
//!
//! Regions are kept for threads that have called MPI.

use std::ffi::{CStr, c_int};
use std::mem::transmute;
use std::ops::Range;

use rankscope_format::record::{Frame, Record, Region};
use rustc_hash::FxHashMap;

use crate::linking::Forwarding;
use crate::recorder::lanes::{Held, LaneLock};
use crate::recorder::process::{self, Process};
use crate::recorder::watcher;
use crate::runtime::guard::{self, guarded};
use crate::runtime::trouble::lock;

/// As in `include/rankscope.h`.
const BEGIN: c_int = 0x5253_0001;
const END: c_int = 0x5253_0002;
/// Further names are not recorded.
const MOST_REGIONS: u32 = 1 << 14;
/// A function is no longer recorded once this many calls in a row averaged less than `spin_gap` × `TINY`: 10 µs.
const TRIAL_CALLS: u32 = 256;
const TINY: u64 = 20;
const DEEPEST: usize = 1024;

/// The regions that the trace file defines, or is about to.
#[derive(Default)]
pub struct Regions {
    count: u32,
    by_name: FxHashMap<Box<[u8]>, u32>,
    by_address: FxHashMap<usize, u32>,
    /// An instrumented function may be a signal handler, where the loader cannot be asked for its module.
    unnamed: Vec<(u32, usize)>,
}

impl Regions {
    fn next_id(&mut self) -> Option<u32> {
        self.count += u32::from(self.count <= MOST_REGIONS);
        Some(self.count).filter(|&id| id <= MOST_REGIONS)
    }

    fn named(&mut self, process: &Process, name: &[u8]) -> Option<u32> {
        if !self.by_name.contains_key(name) {
            let (id, function) = (self.next_id()?, String::from_utf8_lossy(name).into_owned());
            process
                .record(&Record::Region(Region { id, frame: Frame::Named { function, file: String::new(), line: 0 } }));
            self.by_name.insert(name.into(), id);
        }
        self.by_name.get(name).copied()
    }

    fn of_function(&mut self, address: usize) -> Option<u32> {
        if !self.by_address.contains_key(&address) {
            let id = self.next_id()?;
            self.unnamed.push((id, address));
            self.by_address.insert(address, id);
        }
        self.by_address.get(&address).copied()
    }

    pub fn keep_functions_in(&mut self, modules: &[Range<usize>]) {
        self.by_address.retain(|address, _| modules.iter().any(|span| span.contains(address)));
    }
}

/// Defines the instrumented functions that have been entered since the last time.
pub fn name_functions(process: &Process) {
    let unnamed = std::mem::take(&mut lock(&process.regions).unnamed);
    for (id, address) in unnamed {
        let frame = lock(&process.modules).frame_at(process, address);
        frame.into_iter().for_each(|frame| process.record(&Record::Region(Region { id, frame })));
    }
}

#[derive(Clone, Copy, Default)]
struct Instrumented {
    /// `None` once it is throttled.
    region: Option<u32>,
    calls: u32,
    ticks: u64,
}

#[derive(Default)]
pub struct LaneRegions {
    named: FxHashMap<Box<[u8]>, u32>,
    functions: FxHashMap<usize, Instrumented>,
    /// The recorded functions that are running: address, region and first tick.
    running: Vec<(usize, u32, u64)>,
}

impl LaneRegions {
    pub fn forget_functions(&mut self) {
        self.functions.clear();
    }
}

/// `None` also in a signal handler that has interrupted the tracer, and while the tracer itself runs application code.
#[inline]
fn hold_lane() -> Option<Held> {
    LaneLock::first_of_thread().filter(|_| process::recording().is_some() && !guard::is_inside())?.hold()
}

fn mark(held: &mut Held, region: u32, is_end: bool) -> u64 {
    let is_in_call = held.is_in_call();
    let mut lane = held.lane();
    let now = lane.clock.now();
    lane.stream.mark(region, is_end, now);
    match lane.stream.is_full() {
        // A pause would cut the call in progress short.
        true if is_in_call => lane.flush(),
        true => lane.record_pause(now),
        false => {}
    }
    now
}

fn mark_named(name: usize, is_end: bool) -> Option<u64> {
    let mut held = hold_lane().filter(|_| name != 0 && !process::is_paused())?;
    let lane = &mut *held.lane();
    // SAFETY: with these two levels, the argument is a C string.
    let name = unsafe { CStr::from_ptr(name as *const _) }.to_bytes();
    let region = lane.regions.named.get(name).copied().or_else(|| {
        guarded(|| {
            let region = lock(&lane.process.regions).named(lane.process, name)?;
            lane.regions.named.insert(name.into(), region);
            Some(region)
        })?
    })?;
    Some(mark(&mut held, region, is_end))
}

fn control(forwarding: &Forwarding, level: c_int, more: [usize; 5]) -> c_int {
    if let BEGIN | END = level {
        mark_named(more[0], level == END);
        return 0;
    }
    if let (0 | 1, Some(mut held)) = (level, hold_lane())
        && process::set_paused(level == 0)
    {
        mark(&mut held, Region::PAUSE, level == 1);
    }
    forwarding.in_mpi(0).map_or(0, |next| {
        // SAFETY: it is the real function, which takes a level and whatever else the application passed.
        unsafe {
            transmute::<usize, extern "C" fn(c_int, ...) -> c_int>(next)(
                level, more[0], more[1], more[2], more[3], more[4],
            )
        }
    })
}

macro_rules! export_control {
    ($($name:ident $text:literal)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(level: c_int, a: usize, b: usize, c: usize, d: usize, e: usize) -> c_int {
            static NEXT: Forwarding = Forwarding::to($text);
            control(&NEXT, level, [a, b, c, d, e])
        }
    )*};
}

export_control!(MPI_Pcontrol c"MPI_Pcontrol" PMPI_Pcontrol c"PMPI_Pcontrol");

/// For languages that reach MPI through a binding of their own, such as Python.
#[unsafe(no_mangle)]
extern "C" fn rankscope_mark(name: usize, is_end: c_int) {
    mark_named(name, is_end != 0);
}

fn enter_function(address: usize) -> Option<()> {
    let mut held = hold_lane().filter(|_| !process::is_paused())?;
    let lane = &mut *held.lane();
    lane.forget_unloaded_code();
    let (process, regions) = (lane.process, &mut lane.regions);
    let known = regions.functions.get(&address).copied().or_else(|| {
        guarded(|| {
            regions.running.reserve(DEEPEST);
            let region = lock(&process.regions).of_function(address);
            watcher::wake();
            *regions.functions.entry(address).or_insert(Instrumented { region, ..Instrumented::default() })
        })
    });
    let region = known?.region.filter(|_| regions.running.len() < DEEPEST)?;
    let now = mark(&mut held, region, false);
    held.lane().regions.running.push((address, region, now));
    Some(())
}

fn leave_function(address: usize) -> Option<()> {
    let mut held = hold_lane()?;
    let (_, region, began) = held.lane().regions.running.pop_if(|running| running.0 == address)?;
    let ticks = mark(&mut held, region, true).saturating_sub(began);
    let lane = &mut *held.lane();
    let function = lane.regions.functions.get_mut(&address)?;
    (function.calls, function.ticks) = (function.calls + 1, function.ticks + ticks);
    if function.calls == TRIAL_CALLS {
        let is_tiny = function.ticks < u64::from(TRIAL_CALLS) * TINY * lane.process.poll_timing.spin_gap;
        *function = Instrumented { region: function.region.filter(|_| !is_tiny), ..Instrumented::default() };
        if is_tiny {
            guarded(|| lane.process.record(&Record::Throttled { region }));
        }
    }
    Some(())
}

/// The C library's hooks do nothing, but another tool's may.
static NEXT_HOOKS: [Forwarding; 2] =
    [Forwarding::to(c"__cyg_profile_func_enter"), Forwarding::to(c"__cyg_profile_func_exit")];

/// Ahead of time, since a signal handler must not call `dlsym`.
pub fn find_next_hooks() {
    for hook in &NEXT_HOOKS {
        hook.in_c_library();
    }
}

fn call_next_hook(hook: &Forwarding, function: usize, caller: usize) {
    // An instrumented `malloc` gets here from within the look-up.
    let next = hook.known().or_else(|| (!guard::is_inside()).then(|| guarded(|| hook.in_c_library()))??);
    if let Some(next) = next {
        // SAFETY: every definition of the hook has this signature.
        unsafe { transmute::<usize, extern "C" fn(usize, usize)>(next)(function, caller) }
    }
}

#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_enter(function: usize, caller: usize) {
    enter_function(function);
    call_next_hook(&NEXT_HOOKS[0], function, caller);
}

#[unsafe(no_mangle)]
extern "C" fn __cyg_profile_func_exit(function: usize, caller: usize) {
    leave_function(function);
    call_next_hook(&NEXT_HOOKS[1], function, caller);
}
