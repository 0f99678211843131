//! Sends, receives and probes.

use std::ffi::c_int;

use rankscope_abi::Status;
use rankscope_format::function::Role;
use rankscope_format::{Arguments, CommRank, rarely};

use super::recording::Recording;
use super::requests;

/// Also anything else that moves one buffer of known size.
#[inline(always)]
pub fn send<const F: usize>(recording: &mut Recording<F>) -> c_int {
    if recording.forward() {
        recording.arguments.bytes = recording.bytes();
    }
    recording.finish()
}

#[inline(always)]
pub fn receive<const F: usize>(recording: &mut Recording<F>) -> c_int {
    recording.arguments = forward_receive(recording, recording.arguments);
    recording.finish()
}

#[inline(always)]
pub fn send_receive<const F: usize>(recording: &mut Recording<F>) -> c_int {
    let source = recording.peer(recording.call.int(Role::source).unwrap_or_default());
    let tag = recording.tag(recording.call.int(Role::recvtag).unwrap_or_default());
    let destination = recording.arguments.peer;
    recording.lane.stream.awaiting_message(source, tag);
    let mut received = forward_receive(recording, Arguments { peer: source, tag, ..Arguments::operand() });
    if received.peer != CommRank::FAILED {
        let is_open = source == CommRank::ANY || (source.position().is_some() && tag == Arguments::ANY_TAG);
        if recording.call.has(Role::request) && is_open && !recording.mpi().gives_status_of_isendrecv() {
            (received.peer, received.tag) = (CommRank::NONE, 0);
        }
        recording.arguments.peer = destination;
        recording.arguments.bytes = recording.bytes();
        recording.operand(received, None);
    }
    recording.finish()
}

#[inline(always)]
pub fn probe<const F: usize>(recording: &mut Recording<F>) -> c_int {
    let found = forward_receive(recording, recording.arguments);
    if recording.found_nothing() {
        return recording.finish_as_failed_poll();
    }
    recording.arguments = found;
    let message = if recording.result == 0 { recording.handle_at(Role::message, 0) } else { None };
    recording.finish_with(message)
}

pub fn matched_receive(recording: &mut Recording) -> c_int {
    let message = recording.handle_at(Role::message, 0);
    let operand = if recording.forward() {
        Arguments::operand()
    } else {
        recording.failed_receive(Arguments::operand(), recording.result)
    };
    recording.operand(operand, message);
    recording.finish()
}

/// Makes the real call, and returns `posted` with its wildcards resolved if the call has a status.
#[inline(always)]
fn forward_receive<const F: usize>(recording: &mut Recording<F>, posted: Arguments) -> Arguments {
    let mut spare;
    let mut status = None;
    if posted.peer == CommRank::ANY || posted.tag == Arguments::ANY_TAG {
        rarely();
        spare = Status::default();
        status = recording.ensure_status(&mut spare);
        if recording.call.has(Role::request) {
            requests::note_wildcard();
        }
    }
    let succeeded = recording.forward();
    let posted = Arguments { comm: recording.arguments.comm, ..posted };
    let received = if succeeded { posted } else { recording.failed_receive(posted, recording.result) };
    match status {
        Some(status) if received.peer.0 >= CommRank::ANY.0 && !recording.found_nothing() => {
            recording.with_source_and_tag(received, status)
        }
        _ => received,
    }
}
