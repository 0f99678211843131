//! Sends, receives and probes.

use std::ffi::c_int;

use rankscope_abi::Status;
use rankscope_format::function::Role;
use rankscope_format::live::BLOCKING_RECEIVE;
use rankscope_format::{Arguments, Class, CommRank, rarely};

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

#[inline(always)]
fn note_capacity<const F: usize>(recording: &mut Recording<F>, handle: u64) {
    let (count, datatype) = (recording.call.count(Role::recvcount), recording.call.get(Role::recvtype));
    let size = datatype.and_then(|datatype| recording.lane.type_sizes.if_predefined(recording.abi().handle(datatype)));
    recording
        .lane
        .stream
        .receiving(handle, count.zip(size).map_or(u64::MAX, |(count, size)| count.saturating_mul(size)));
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
    let call = recording.call;
    if !call.has(Role::request) && call.info().class != Class::Probe {
        note_capacity(recording, BLOCKING_RECEIVE);
    }
    let succeeded = recording.forward();
    if succeeded && let Some(request) = recording.handle_at(Role::request, 0) {
        note_capacity(recording, request as u64);
    }
    let posted = Arguments { comm: recording.arguments.comm, ..posted };
    let received = if succeeded { posted } else { recording.failed_receive(posted, recording.result) };
    match status {
        Some(status) if received.peer.0 >= CommRank::ANY.0 && !recording.found_nothing() => {
            let found = recording.with_source_and_tag(received, status);
            let peer = found.peer.with_wildcards(posted.peer == CommRank::ANY, posted.tag == Arguments::ANY_TAG);
            Arguments { peer, ..found }
        }
        _ => received,
    }
}
