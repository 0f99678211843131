//! Chooses the lane for a call that does not find its thread's first lane ready, or decides not to record it.

use rankscope_format::function::FunctionInfo;
use rankscope_format::{Class, Form};

use crate::linking::invocation::Invocation;
use crate::recorder::lanes::{HeldLane, LaneLock};
use crate::recorder::process::{self, Process};
use crate::runtime::guard::{self, guarded};
use crate::runtime::{settings, state, trouble};

/// No stack on which MPI can run is smaller, so two calls this close are on the same one.
const SAME_STACK_BYTES: usize = 8 << 10;

#[cold]
#[inline(never)]
pub fn lane_for(call: Invocation) -> Option<HeldLane> {
    let call = &call;
    let ready_for = state::word_if_recording_all();
    let is_wanted = ready_for.is_some() || is_recorded_while_paused(call.info());
    let process = process::recording().filter(|_| is_wanted && !guard::is_inside())?;
    let attach = || guarded(|| LaneLock::attach(process, process.clock.now(), None))?;
    let first = LaneLock::first_of_thread().or_else(attach)?;
    let mut held = hold(first, call)?;
    if held.is_in_call() {
        let site = held.lane().paths.site_of(call, || ())?;
        drop(held);
        let enclosing = site.is_inside_a_call().then(|| enclosing(first, call)).flatten();
        held = hold(enclosing.or_else(|| free_lane(process, first, call))?, call)?;
        if enclosing.is_some() {
            return Some(held);
        }
    }
    // A lane that is never ready sends each call through the checks, at no cost to a run without them.
    held.leave_idle(ready_for.filter(|_| !settings::is_checking()));
    Some(held)
}

/// These are recorded even while the application has paused recording, since later calls refer to what they create.
fn is_recorded_while_paused(info: &FunctionInfo) -> bool {
    use Class::*;
    info.form == Form::Persistent || matches!(info.class, Init | Finalize | Abort | Derive | Join | Free | Name)
}

fn hold(lane: &'static LaneLock, call: &Invocation) -> Option<HeldLane> {
    let Some(mut held) = lane.hold() else {
        // `MPI_Abort` is the one call that handlers commonly make, and nothing follows it.
        if call.info().class != Class::Abort {
            guarded(|| trouble::stop("a signal handler called MPI, or jumped away, while a call was being recorded"));
        }
        return None;
    };
    held.lane().forget_unloaded_code();
    Some(held)
}

/// The lane of the call that this one is a callback of: the nearest above it on the stack.
fn enclosing(first: &'static LaneLock, call: &Invocation) -> Option<&'static LaneLock> {
    let distance = |lane: &LaneLock| lane.call_in_progress()?.checked_sub(call.stack_pointer);
    first.and_following().filter(|lane| distance(lane).is_some()).min_by_key(|lane| distance(lane))
}

/// A call on this very stack that does not enclose ours is over: an error handler left it with `longjmp`.
fn free_lane(process: &'static Process, first: &'static LaneLock, call: &Invocation) -> Option<&'static LaneLock> {
    let is_free = |lane: &&LaneLock| {
        lane.call_in_progress().is_none_or(|other| other.abs_diff(call.stack_pointer) < SAME_STACK_BYTES)
    };
    first.and_following().find(is_free).or_else(|| guarded(|| first.extend(process))?)
}
