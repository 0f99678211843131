//! Making, naming and freeing communicators, windows and files.

use std::ffi::c_int;

use rankscope_format::function::Role;
use rankscope_format::record::CommunicatorKind;
use rankscope_format::{Arguments, Class, Function};

use super::recording::Recording;
use crate::mpi::communicators::{Groups, Origin};

pub fn create(recording: &mut Recording) -> c_int {
    if recording.forward() {
        let made = recording.as_overhead(register).flatten();
        if recording.call.function.class() == Class::Join {
            recording.arguments.comm = made.unwrap_or(Arguments::NO_COMM);
        }
    }
    recording.arguments.tag = 0;
    recording.finish()
}

fn register(recording: &mut Recording) -> Option<u32> {
    use Function::{Comm_dup, Comm_dup_with_info, Comm_idup, Comm_idup_with_info};
    let (process, call) = (recording.lane.process, recording.call);
    let key = recording.comm_key_at([Role::newcomm, Role::newwin, Role::newfile])?;
    if key == (CommunicatorKind::Communicator, recording.abi().comm_null) {
        return None;
    }
    let parent = recording.comm().and_then(|parent| parent.clone());
    // The result of `MPI_Comm_idup` may not be asked anything yet.
    let is_copy = key.0 != CommunicatorKind::Communicator
        || matches!(call.function, Comm_dup | Comm_dup_with_info | Comm_idup | Comm_idup_with_info);
    let groups = if is_copy { parent.as_ref()?.groups.clone() } else { Groups::of(process.library, key.1)? };
    let name = call.text(Role::name);
    let tag = match key.0 {
        CommunicatorKind::File => None,
        _ => call.int(Role::tag).map(|tag| tag.to_string()).or(name.clone()),
    };
    let origin = Origin { parent: parent.as_deref(), tag: tag.unwrap_or_default(), site: recording.arguments.site };
    let id = process.communicators.register(key, groups, origin).id;
    if let Some(name) = name {
        process.communicators.name(id, name);
    }
    Some(id)
}

pub fn free(recording: &mut Recording) -> c_int {
    let process = recording.lane.process;
    let key = recording.comm_key_at([Role::comm_out, Role::win_out, Role::file_out]);
    if let Some(key) = key {
        recording.arguments.comm = recording.comm_id(key);
    }
    if let (true, Some(key)) = (recording.forward(), key) {
        recording.as_overhead(|recording| process.communicators.forget(key, recording.arguments.comm));
    }
    recording.finish()
}

pub fn name(recording: &mut Recording) -> c_int {
    if recording.forward() {
        let (process, comm) = (recording.lane.process, recording.arguments.comm);
        recording.as_overhead(|recording| {
            recording.call.text(Role::name).map(|name| process.communicators.name(comm, name))
        });
    }
    recording.finish()
}
