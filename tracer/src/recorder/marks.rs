//! Writes the start and the end of regions into the thread's first lane, so only threads that have called MPI have any.

use std::ffi::CStr;

use rankscope_format::Ticks;
use rankscope_format::record::{Record, Region};

use super::lanes::{HeldLane, LaneLock};
use super::{process, watcher};
use crate::runtime::guard::{self, guarded};
use crate::runtime::state;
use crate::sources::regions::Instrumented;

/// A function is no longer recorded once this many calls in a row averaged less than `spin_gap` × `TINY`: 10 µs.
const TRIAL_CALLS: u32 = 256;
const TINY: u64 = 20;
const DEEPEST: usize = 1024;

/// `None` also in a signal handler that has interrupted the tracer, and while the tracer itself runs application code.
#[inline]
fn hold_lane() -> Option<HeldLane> {
    LaneLock::first_of_thread().filter(|_| process::recording().is_some() && !guard::is_inside())?.hold()
}

fn mark(held: &mut HeldLane, region: u32, is_end: bool) -> Ticks {
    let is_in_call = held.is_in_call();
    let mut lane = held.lane();
    let now = lane.clock.now();
    lane.stream.mark(region, is_end, now);
    match lane.stream.is_full() {
        // A record of overhead would cut the call in progress short.
        true if is_in_call => lane.flush(),
        true => lane.record_overhead(now),
        false => {}
    }
    now
}

/// `name` is the address of a C string, or 0.
pub fn mark_named(name: usize, is_end: bool) -> Option<Ticks> {
    let mut held = hold_lane().filter(|_| name != 0 && !state::is_paused())?;
    let lane = &mut *held.lane();
    // SAFETY: the application vouches for the string.
    let name = unsafe { CStr::from_ptr(name as *const _) }.to_bytes();
    let region = lane.regions.named.get(name).copied().or_else(|| {
        guarded(|| {
            let region = lane.process.regions.named(name)?;
            lane.regions.named.insert(name.into(), region);
            Some(region)
        })?
    })?;
    Some(mark(&mut held, region, is_end))
}

pub fn set_paused(is_paused: bool) {
    if let Some(mut held) = hold_lane()
        && state::set_paused(is_paused)
    {
        mark(&mut held, Region::PAUSE, !is_paused);
    }
}

pub fn enter_function(address: usize) -> Option<()> {
    let mut held = hold_lane().filter(|_| !state::is_paused())?;
    let lane = &mut *held.lane();
    lane.forget_unloaded_code();
    let (process, regions) = (lane.process, &mut lane.regions);
    let known = regions.functions.get(&address).copied().or_else(|| {
        guarded(|| {
            regions.running.reserve(DEEPEST);
            let region = process.regions.of_function(address);
            watcher::wake();
            *regions.functions.entry(address).or_insert(Instrumented { region, ..Instrumented::default() })
        })
    });
    let region = known?.region.filter(|_| regions.running.len() < DEEPEST)?;
    let now = mark(&mut held, region, false);
    held.lane().regions.running.push((address, region, now));
    Some(())
}

pub fn leave_function(address: usize) -> Option<()> {
    let mut held = hold_lane()?;
    let (_, region, began) = held.lane().regions.running.pop_if(|running| running.0 == address)?;
    let ticks = mark(&mut held, region, true).saturating_sub(began);
    let lane = &mut *held.lane();
    let function = lane.regions.functions.get_mut(&address)?;
    (function.calls, function.ticks) = (function.calls + 1, function.ticks + ticks);
    if function.calls == TRIAL_CALLS {
        let is_tiny = function.ticks < lane.process.poll_timing.spin_gap * TINY * u64::from(TRIAL_CALLS);
        *function = Instrumented { region: function.region.filter(|_| !is_tiny), ..Instrumented::default() };
        if is_tiny {
            guarded(|| lane.process.storage.record(&Record::Throttled { region }));
        }
    }
    Some(())
}
