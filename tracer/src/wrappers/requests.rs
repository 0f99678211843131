//! Calls that start, complete, cancel or free requests.
//!
//! Only the handles are recorded, and the analyzer pairs them with their operations. A table kept here would
//! need a lock, since one thread may complete another's request.

use std::ffi::c_int;
use std::mem;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};

use rankscope_abi::{Handle, Status};
use rankscope_format::function::Role;
use rankscope_format::{Arguments, CommRank, rarely};
use rustc_hash::FxHashSet;

use super::recording::Recording;
use crate::runtime::guard::guarded;
use crate::runtime::trouble::lock;

/// Statuses tell nothing new until a wildcard has been posted or a request cancelled. With concurrent calls they are
/// wanted from the start, since another thread may cancel a request while this one is waiting for it already.
static WANTS_STATUSES: AtomicBool = AtomicBool::new(false);
static ANY_WILDCARD: AtomicBool = AtomicBool::new(false);
static ANY_CANCELLED: AtomicBool = AtomicBool::new(false);
/// The handles that have been cancelled and not freed since.
static CANCELLED: LazyLock<Mutex<FxHashSet<u64>>> = LazyLock::new(Mutex::default);
/// More requests than this in one call is a bad argument, which is the MPI's to refuse.
const MAX_REQUESTS: usize = 1 << 24;

#[inline(always)]
pub fn note_wildcard() {
    if !ANY_WILDCARD.load(Ordering::Relaxed) {
        ANY_WILDCARD.store(true, Ordering::Relaxed);
        want_statuses();
    }
}

pub fn want_statuses() {
    WANTS_STATUSES.store(true, Ordering::Relaxed);
}

/// Lends `using` the call's handles as they are before the real call overwrites them.
#[inline(always)]
fn with_handles<const F: usize>(
    recording: &mut Recording<F>,
    using: impl FnOnce(&mut Recording<F>, &[u64]) -> c_int,
) -> c_int {
    let handle = |recording: &Recording<F>, index| {
        recording.handle_at(Role::requests, index).unwrap_or(recording.abi().request_null) as u64
    };
    let length = recording.call.int(Role::length).map_or(1, |length| length as usize);
    let one;
    let mut many = None;
    let handles: &[u64] = if length == 1 {
        let given = recording.call.get(Role::given_request);
        one = [given.map_or_else(|| handle(recording, 0), |word| recording.abi().handle(word) as u64)];
        &one
    } else {
        // Taken out, because a callback may get here again meanwhile.
        let many = many.insert(mem::take(&mut recording.lane.handles));
        many.clear();
        many.extend((0..if length <= MAX_REQUESTS { length } else { 0 }).map(|index| handle(recording, index)));
        many
    };
    let result = using(recording, handles);
    if let Some(many) = many {
        recording.lane.handles = many;
    }
    result
}

/// Fills `given` with the handles that the call takes, if any.
#[inline(always)]
pub fn copy_given<const F: usize>(recording: &mut Recording<F>, given: &mut Vec<Handle>) {
    given.clear();
    if recording.call.has(Role::requests) || recording.call.has(Role::given_request) {
        with_handles(recording, |_, handles| {
            given.extend(handles.iter().map(|&handle| handle as Handle));
            0
        });
    }
}

pub fn record_handles(recording: &mut Recording) -> c_int {
    with_handles(recording, |recording, handles| {
        if recording.forward() {
            handles.iter().for_each(|&handle| recording.operand(Arguments::operand(), Some(handle as Handle)));
        }
        recording.finish()
    })
}

pub fn cancel(recording: &mut Recording) -> c_int {
    ANY_CANCELLED.store(true, Ordering::SeqCst);
    want_statuses();
    guarded(|| lock(&CANCELLED).extend(recording.handle_at(Role::requests, 0).map(|handle| handle as u64)));
    record_handles(recording)
}

/// Whether a cancel has succeeded shows only in a status, and this is the last chance to ask for one.
pub fn free(recording: &mut Recording) -> c_int {
    let request = recording.handle_at(Role::requests, 0);
    let is_cancelled = |&request: &Handle| {
        ANY_CANCELLED.load(Ordering::Relaxed) && guarded(|| lock(&CANCELLED).remove(&(request as u64))) == Some(true)
    };
    let (mut status, mut is_complete) = (Status::default(), None);
    let (mpi, asked, status) = (recording.mpi(), request.filter(is_cancelled), (&raw mut status).expose_provenance());
    if recording.forward_after(|| is_complete = asked.and_then(|request| mpi.request_status(request, status))) {
        // A cancel that succeeds completes its request at once. A failed one is recorded with a peer, `ANY` if unknown.
        let operand = match is_complete.map(|is_complete| outcome(recording, is_complete.then_some(status))) {
            None => Arguments::operand(),
            Some(Arguments { peer: CommRank::NONE, .. }) => Arguments { peer: CommRank::ANY, ..Arguments::operand() },
            Some(outcome) => outcome,
        };
        recording.operand(operand, request);
    }
    recording.finish()
}

#[inline(always)]
pub fn complete<const F: usize>(recording: &mut Recording<F>) -> c_int {
    with_handles(
        recording,
        #[inline(always)]
        |recording, handles| {
            recording.lane.stream.awaiting(handles);
            let mut spare;
            let mut statuses = None;
            let mut lent = None;
            if WANTS_STATUSES.load(Ordering::Relaxed) {
                rarely();
                spare = Status::default();
                statuses = recording
                    .ensure_status(&mut spare)
                    .or_else(|| ensure_statuses(recording, handles.len(), &mut lent));
            }
            recording.forward();
            let result = record_completed(recording, handles, statuses);
            if let Some(lent) = lent {
                recording.lane.statuses = lent;
            }
            result
        },
    )
}

#[inline(always)]
fn ensure_statuses<const F: usize>(
    recording: &mut Recording<F>,
    length: usize,
    lent: &mut Option<Vec<u64>>,
) -> Option<usize> {
    if recording.call.get(Role::statuses)? == recording.abi().statuses_ignore {
        let buffer = lent.insert(mem::take(&mut recording.lane.statuses));
        buffer.clear();
        buffer.resize(1 + (length * recording.abi().status_bytes) / 8, 0);
        recording.call.set(Role::statuses, buffer.as_mut_ptr() as usize);
    }
    recording.call.pointer(Role::statuses)
}

#[inline(always)]
fn record_completed<const F: usize>(recording: &mut Recording<F>, handles: &[u64], statuses: Option<usize>) -> c_int {
    if recording.result != 0 {
        return record_after_error(&mut recording.shared(), handles, statuses);
    }
    let call = recording.call;
    // The last one travels in the call's own record, which saves an item for every `MPI_Wait`.
    let mut last = None;
    for nth in 0..call.completed_count(handles.len()) {
        let index = call.completed_index(nth);
        let Some(&handle) = handles.get(index).filter(|&&handle| handle != recording.abi().request_null as u64) else {
            continue;
        };
        let status = statuses.map(|statuses| statuses + nth * recording.abi().status_bytes);
        if let Some((operand, handle)) = last.replace((outcome(recording, status), handle as Handle)) {
            recording.operand(operand, Some(handle));
        }
    }
    match last {
        Some((operand, handle)) => {
            recording.arguments = Arguments { site: recording.arguments.site, ..operand };
            recording.finish_with(Some(handle))
        }
        None if call.function.is_poll() => recording.finish_as_failed_poll(),
        None => recording.finish_with(None),
    }
}

#[inline(always)]
fn outcome<const F: usize>(recording: &Recording<F>, status: Option<usize>) -> Arguments {
    match status {
        Some(status) if ANY_CANCELLED.load(Ordering::Relaxed) && recording.mpi().was_cancelled(status) => {
            Arguments { peer: CommRank::CANCELLED, ..Arguments::operand() }
        }
        Some(status) if ANY_WILDCARD.load(Ordering::Relaxed) => {
            recording.with_source_and_tag(Arguments::operand(), status)
        }
        _ => Arguments::operand(),
    }
}

/// After an error the outputs are not to be trusted, but a request that is over has a changed handle.
#[cold]
fn record_after_error(recording: &mut Recording, handles: &[u64], statuses: Option<usize>) -> c_int {
    let call = recording.call;
    for index in 0..handles.len() {
        if recording.handle_at(Role::requests, index).is_none_or(|now| now as u64 == handles[index]) {
            continue;
        }
        let nth = match call.has(Role::indices) {
            true => (0..handles.len()).find(|&nth| call.int_at(Role::indices, nth) == Some(index as c_int)),
            false => Some(if call.has(Role::status) { 0 } else { index }),
        };
        let status = statuses.zip(nth).map(|(statuses, nth)| statuses + nth * recording.abi().status_bytes);
        let error = if call.has(Role::status) {
            recording.result
        } else {
            status.map_or(0, |status| recording.error_in(status))
        };
        let operand = outcome(recording, status);
        let operand = if error == 0 { operand } else { recording.failed_receive(operand, error) };
        recording.operand(operand, Some(handles[index] as Handle));
    }
    recording.finish_with(None)
}
