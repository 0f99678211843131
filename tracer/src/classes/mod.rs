//! The logic of each class of function, written once.
//!
//! The real call judges the arguments first, and an argument that the standard says is ignored is never read.

mod collectives;
mod creation;
mod point_to_point;
mod requests;
mod status;
mod windows_and_files;

use std::ffi::c_int;

use rankscope_format::{Class, Form, Function};

use rankscope_format::function::Row;

use crate::call::Call;
use crate::recording::Recording;
use crate::thread::ThreadRef;
use crate::{lifecycle, paths, process, trouble};

/// These get their own copy of [`record`], in which the row's positions are constants.
pub const fn is_hot(function: Function) -> bool {
    use Function::*;
    matches!(
        function,
        Send | Isend | Recv | Irecv | Sendrecv | Iprobe | Wait | Waitall | Waitany | Test | Testany | Testall
    )
}

#[inline(never)]
pub fn record_shared(call: Call) -> c_int {
    record(call)
}

#[inline(always)]
pub fn record<const F: usize>(call: Call<F>) -> c_int {
    let thread = match ThreadRef::current().filter(|_| process::records_every_call()) {
        Some(thread) => thread,
        None => match thread_for(call.row()) {
            Some(thread) => thread,
            None => return lifecycle::unrecorded(call.retyped()),
        },
    };
    // Reading the counter waits for earlier loads. Read first, it lets our look-ups overlap with the real call.
    let mut start = thread.get().clock.now();
    let Some(site) = paths::site_of(thread.get(), &call, &mut start) else { return call.forward() };
    let recording = &mut Recording::new(call, thread, site, start);
    match call.row().class {
        Class::Send | Class::Access | Class::Write | Class::CollectiveWrite => point_to_point::send(recording),
        Class::Receive => point_to_point::receive(recording),
        Class::SendReceive => point_to_point::send_receive(recording),
        Class::Probe => point_to_point::probe(recording),
        Class::Complete | Class::Inspect => requests::complete(recording),
        _ => record_rare(&mut recording.shared()),
    }
}

fn record_rare(recording: &mut Recording) -> c_int {
    match recording.call.function.class() {
        Class::Init => lifecycle::init_again(recording),
        Class::Finalize => lifecycle::finalize(recording),
        Class::MatchedReceive => point_to_point::matched_receive(recording),
        Class::Start | Class::FreeRequest | Class::Cancel => requests::mention(recording),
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

fn timed(recording: &mut Recording) -> c_int {
    recording.forward();
    if recording.found_nothing() { recording.finish_as_failed_poll() } else { recording.finish() }
}

/// For a thread's first call, or any call while not all are recorded.
#[cold]
fn thread_for(row: &Row) -> Option<ThreadRef> {
    // Later calls cannot be understood without these.
    let outlasts_pause = row.form == Form::Persistent
        || matches!(
            row.class,
            Class::Init | Class::Finalize | Class::Abort | Class::Derive | Class::Join | Class::Free | Class::Name
        );
    let process =
        process::current().filter(|_| process::is_recording() && (outlasts_pause || !process::is_paused()))?;
    ThreadRef::current().or_else(|| trouble::unnoticed(|| ThreadRef::attach(process, process.clock.now()))?)
}
