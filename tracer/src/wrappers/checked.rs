//! The way of every call under `RANKSCOPE_CHECK=1`: it is recorded as usual, and then checked.

use std::ffi::c_int;

use rankscope_abi::Handle;
use rankscope_format::function::Role;
use rankscope_format::record::check::Misuse;
use rankscope_format::{Class, Ticks};

use super::recording::Recording;
use super::{dispatch, lifecycle, requests};
use crate::checks::threads::Caller;
use crate::checks::{Returned, checker, errors, misuses};
use crate::linking::invocation::Invocation;
use crate::recorder::process;
use crate::runtime::guard::{self, guarded_with_signals};

/// The frequent functions have their own copies here too, since some programs poll millions of times a second.
#[inline(never)]
pub fn record<const F: usize>(call: Invocation<F>) -> c_int {
    let Some(mut held) = dispatch::lane_for(call.retyped()) else {
        // Recording is paused, and this call may complete a request.
        if process::recording().is_some() && !guard::is_inside() {
            guarded_with_signals(|| checker().forget_pending());
        }
        return lifecycle::unrecorded(call.retyped());
    };
    let (process, mut start) = (held.lane().process, held.lane().clock.now());
    let Some(site) = super::site_of(&mut held.lane(), &call, &mut start) else {
        drop(held);
        return call.forward();
    };
    let is_callback = held.is_in_call();
    // An error handler has left the last call by `longjmp` or an exception.
    if std::mem::replace(&mut held.lane().is_in_checked_call, true) && !is_callback {
        guarded_with_signals(|| checker().forget_pending());
    }
    let (caller, misuse) = if is_callback { (None, None) } else { Caller::enter(process) };
    misuse.map(|misuse| guarded_with_signals(|| misuses::add(process, misuse, site, 0)));
    let recording = &mut Recording::new(call, held.lane(), site, start);
    let class = call.info().class;
    // Taken out, because a callback may get here again meanwhile.
    let mut given = std::mem::take(&mut recording.lane.checked_handles);
    requests::copy_given(recording, &mut given);
    let result = match class {
        Class::Local => recording.lane.during(call.stack_pointer, || call.forward()),
        _ => super::by_class(recording, |recording| super::record_rare(&mut recording.shared())),
    };
    recording.lane.is_in_checked_call = is_callback;
    drop(caller);
    if class == Class::Finalize {
        return result;
    }
    if result != 0 {
        guarded_with_signals(|| {
            checker().forget_pending();
            misuses::add(process, Misuse::ErrorReturned(process.mpi.error_text(result)), site, 0);
        });
    } else if matches!(class, Class::Complete | Class::Inspect) {
        if let count @ 1.. = call.completed_count(given.len()) {
            let completed = Vec::from_iter((0..count).filter_map(|nth| given.get(call.completed_index(nth)).copied()));
            annotate(&mut recording.shared(), start, &completed);
        }
    } else if !call.function.is_poll() {
        annotate(&mut recording.shared(), start, &given);
    }
    recording.lane.checked_handles = given;
    result
}

fn annotate(recording: &mut Recording, start: Ticks, requests: &[Handle]) {
    let (process, call, site) = (recording.lane.process, recording.call, recording.arguments.site);
    let ended = recording.lane.clock.now();
    let annotations = guarded_with_signals(|| {
        let is_collective = matches!(call.info().class, Class::Collective(_));
        let comm = recording.comm().filter(|_| is_collective).and_then(|comm| comm.clone());
        let groups = comm.as_ref().map(|comm| &comm.groups);
        checker().after(&Returned { process, call: &call, site, start, groups, requests })
    });
    if let Some(annotations @ [_, ..]) = annotations.as_deref() {
        annotations.iter().for_each(|annotation| recording.operand(annotation.to_operand(), None));
        recording.lane.record_overhead(ended);
    }
}

/// These leave no row in the trace.
pub fn local(call: Invocation) -> c_int {
    let Some(process) = process::recording().filter(|_| !guard::is_inside()) else { return call.forward() };
    if call.has(Role::errhandler) {
        return errors::hidden_from(process, &call);
    }
    guarded_with_signals(|| checker().free_object(process, &call));
    record(call)
}
