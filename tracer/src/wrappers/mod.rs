//! What is recorded for each class of MPI function, written once.
//!
//! The real call checks the arguments first, and an argument that the standard says is ignored is never read.

mod checked;
mod collectives;
mod creation;
mod dispatch;
pub mod lifecycle;
mod point_to_point;
mod recording;
mod requests;
mod status;
pub mod untimely;
mod windows_and_files;

use std::ffi::c_int;

use rankscope_format::{Class, Collective, Function, Ticks};

use self::recording::Recording;
use crate::linking::invocation::Invocation;
use crate::recorder::lanes::{Lane, LaneLock};
use crate::runtime::settings::is_checking;

/// These get their own copy of [`record`], in which the row's positions are constants.
pub const fn is_hot(function: Function) -> bool {
    use Function::*;
    matches!(
        function,
        Send | Isend | Recv | Irecv | Sendrecv | Iprobe | Wait | Waitall | Waitany | Test | Testany | Testall | Barrier
    )
}

#[inline(never)]
pub fn record_shared(call: Invocation) -> c_int {
    record(call, record_rare)
}

#[inline(never)]
pub fn pass_local(call: Invocation) -> c_int {
    if is_checking() { checked::local(call) } else { call.forward() }
}

#[inline(always)]
pub fn record_hot<const F: usize>(call: Invocation<F>) -> c_int {
    record(call, |recording| record_rare(&mut recording.shared()))
}

/// `rare` takes the classes that have no copy per function.
#[inline(always)]
fn record<const F: usize>(call: Invocation<F>, rare: impl FnOnce(&mut Recording<F>) -> c_int) -> c_int {
    let mut held = match LaneLock::hold_if_ready() {
        Some(held) => held,
        None if is_checking() => return checked::record(call.retyped::<F>()),
        None => match dispatch::lane_for(call.retyped()) {
            Some(held) => held,
            None => return lifecycle::unrecorded(call.retyped()),
        },
    };
    // Reading the counter waits for earlier loads. Read first, it lets our look-ups overlap with the real call.
    let mut start = held.lane().clock.now();
    let Some(site) = site_of(&mut held.lane(), &call, &mut start) else {
        drop(held);
        return call.forward();
    };
    by_class(&mut Recording::new(call, held.lane(), site, start), rare)
}

#[inline(always)]
fn by_class<const F: usize>(recording: &mut Recording<F>, rare: impl FnOnce(&mut Recording<F>) -> c_int) -> c_int {
    match recording.call.info().class {
        Class::Send | Class::Access | Class::Write | Class::CollectiveWrite => point_to_point::send(recording),
        Class::Receive => point_to_point::receive(recording),
        Class::SendReceive => point_to_point::send_receive(recording),
        Class::Probe => point_to_point::probe(recording),
        Class::Complete | Class::Inspect => requests::complete(recording),
        Class::Collective(Collective::Barrier) => timed(recording),
        _ => rare(recording),
    }
}

/// `None` if the call is not the application's. Learning a path is recorded as overhead, and moves `start` later.
#[inline(always)]
fn site_of<const F: usize>(lane: &mut Lane, call: &Invocation<F>, start: &mut Ticks) -> Option<u32> {
    let mut is_new_path = false;
    let site = lane.paths.site_of(call, || is_new_path = true)?;
    if is_new_path {
        lane.record_overhead(*start);
        *start = lane.clock.now();
    }
    Some(site.id())
}

fn record_rare(recording: &mut Recording) -> c_int {
    match recording.call.function.class() {
        Class::Init => lifecycle::init_again(recording),
        Class::Finalize => lifecycle::finalize(recording),
        Class::Abort => lifecycle::abort(recording),
        Class::MatchedReceive => point_to_point::matched_receive(recording),
        Class::Start => requests::record_handles(recording),
        Class::Cancel => requests::cancel(recording),
        Class::FreeRequest => requests::free(recording),
        Class::Collective(kind) => collectives::collective(recording, kind),
        Class::Derive | Class::Join => creation::create(recording),
        Class::Free => creation::free(recording),
        Class::Name => creation::name(recording),
        Class::Post | Class::StartAccess => windows_and_files::with_group(recording),
        Class::Lock => windows_and_files::lock(recording),
        Class::Read | Class::CollectiveRead => windows_and_files::read(recording),
        _ => timed(recording),
    }
}

#[inline(always)]
fn timed<const F: usize>(recording: &mut Recording<F>) -> c_int {
    recording.forward();
    if recording.found_nothing() { recording.finish_as_failed_poll() } else { recording.finish() }
}
