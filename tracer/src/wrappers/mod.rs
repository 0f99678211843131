//! The logic of each class of function, written once.
//!
//! The real call judges the arguments first, and an argument that the standard says is ignored is never read.

mod collectives;
mod creation;
mod dispatch;
pub mod lifecycle;
mod point_to_point;
mod recording;
mod requests;
mod status;
mod windows_and_files;

use std::ffi::c_int;

use rankscope_format::{Class, Collective, Function};

use self::recording::Recording;
use crate::linking::call::Call;
use crate::recorder::lanes::{Lane, LaneLock};

/// These get their own copy of [`record`], in which the row's positions are constants.
pub const fn is_hot(function: Function) -> bool {
    use Function::*;
    matches!(
        function,
        Send | Isend | Recv | Irecv | Sendrecv | Iprobe | Wait | Waitall | Waitany | Test | Testany | Testall | Barrier
    )
}

#[inline(never)]
pub fn record_shared(call: Call) -> c_int {
    record(call, record_rare)
}

#[inline(always)]
pub fn record_hot<const F: usize>(call: Call<F>) -> c_int {
    record(call, |recording| record_rare(&mut recording.shared()))
}

/// `rare` takes the classes that have no copy per function.
#[inline(always)]
fn record<const F: usize>(call: Call<F>, rare: impl FnOnce(&mut Recording<F>) -> c_int) -> c_int {
    let mut held = match LaneLock::hold_if_ready() {
        Some(held) => held,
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
    let recording = &mut Recording::new(call, held.lane(), site, start);
    match call.row().class {
        Class::Send | Class::Access | Class::Write | Class::CollectiveWrite => point_to_point::send(recording),
        Class::Receive => point_to_point::receive(recording),
        Class::SendReceive => point_to_point::send_receive(recording),
        Class::Probe => point_to_point::probe(recording),
        Class::Complete | Class::Inspect => requests::complete(recording),
        Class::Collective(Collective::Barrier) => timed(recording),
        _ => rare(recording),
    }
}

/// `None` if the call is not the application's. Learning a path is a pause of the tracer, and puts `start` off.
#[inline(always)]
fn site_of<const F: usize>(lane: &mut Lane, call: &Call<F>, start: &mut u64) -> Option<u32> {
    let mut was_slow = false;
    let site = lane.paths.site_of(call, || was_slow = true)?;
    if was_slow {
        lane.record_pause(*start);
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
        Class::Start => requests::mention(recording),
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
