//! Sends, receives and probes.

use std::ffi::c_int;

use rankscope_abi::Status;
use rankscope_format::function::Role;
use rankscope_format::{Signature, peer, rarely};

use super::recording::Recording;
use super::requests;

/// Also anything else that moves one buffer of known size.
#[inline(always)]
pub fn send<const F: usize>(recording: &mut Recording<F>) -> c_int {
    if recording.forward() {
        recording.signature.bytes = recording.bytes();
    }
    recording.finish()
}

#[inline(always)]
pub fn receive<const F: usize>(recording: &mut Recording<F>) -> c_int {
    recording.signature = forward_receive(recording, recording.signature);
    recording.finish()
}

#[inline(always)]
pub fn send_receive<const F: usize>(recording: &mut Recording<F>) -> c_int {
    let source = recording.peer(recording.call.int(Role::source).unwrap_or_default());
    let tag = recording.tag(recording.call.int(Role::recvtag).unwrap_or_default());
    let destination = recording.signature.peer;
    recording.lane.stream.awaiting_message(source, tag);
    let mut received = forward_receive(recording, Signature { peer: source, tag, ..Signature::part() });
    if received.peer != peer::FAILED {
        let is_open = source == peer::ANY || (source >= 0 && tag == Signature::ANY_TAG);
        if recording.call.has(Role::request) && is_open && !recording.mpi().gives_status_of_isendrecv() {
            (received.peer, received.tag) = (peer::NONE, 0);
        }
        recording.signature.peer = destination;
        recording.signature.bytes = recording.bytes();
        recording.part(received, None);
    }
    recording.finish()
}

#[inline(always)]
pub fn probe<const F: usize>(recording: &mut Recording<F>) -> c_int {
    let found = forward_receive(recording, recording.signature);
    if recording.found_nothing() {
        return recording.finish_as_failed_poll();
    }
    recording.signature = found;
    let message = if recording.result == 0 { recording.handle_at(Role::message, 0) } else { None };
    recording.finish_with(message)
}

pub fn matched_receive(recording: &mut Recording) -> c_int {
    let message = recording.handle_at(Role::message, 0);
    let part = if recording.forward() {
        Signature::part()
    } else {
        recording.failed_receive(Signature::part(), recording.result)
    };
    recording.part(part, message);
    recording.finish()
}

/// Makes the real call, and returns `posted` with its wildcards resolved if the call has a status.
#[inline(always)]
fn forward_receive<const F: usize>(recording: &mut Recording<F>, posted: Signature) -> Signature {
    let mut spare;
    let mut status = None;
    if posted.peer == peer::ANY || posted.tag == Signature::ANY_TAG {
        rarely();
        spare = Status::default();
        status = recording.ensure_status(&mut spare);
        if recording.call.has(Role::request) {
            requests::note_wildcard();
        }
    }
    let succeeded = recording.forward();
    let posted = Signature { scope: recording.signature.scope, ..posted };
    let received = if succeeded { posted } else { recording.failed_receive(posted, recording.result) };
    match status {
        Some(status) if received.peer >= peer::ANY && !recording.found_nothing() => {
            recording.with_source_and_tag(received, status)
        }
        _ => received,
    }
}
