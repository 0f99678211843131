//! The one-sided and I/O calls that need more than a peer and a size.

use std::ffi::c_int;

use rankscope_abi::Status;
use rankscope_format::function::Role;
use rankscope_format::{Arguments, CommRank};

use super::recording::Recording;
use crate::mpi::communicators;

/// Each member of the group becomes an operand, as a rank of the world.
pub fn with_group(recording: &mut Recording) -> c_int {
    if recording.forward() {
        let group = recording.abi().handle(recording.call.get(Role::group).unwrap_or_default());
        let process = recording.lane.process;
        let members =
            recording.as_overhead(|_| process.library.with_world_group(|world| process.mpi.translate(group, world)));
        for peer in communicators::world_ranks(members.flatten().unwrap_or_default()) {
            recording.operand(Arguments { comm: Arguments::WORLD, peer: CommRank(peer), ..Arguments::operand() }, None);
        }
    }
    recording.finish()
}

pub fn lock(recording: &mut Recording) -> c_int {
    if recording.call.int(Role::locktype) == Some(recording.abi().lock_exclusive) {
        recording.arguments.tag = Arguments::EXCLUSIVE;
    }
    recording.forward();
    recording.finish()
}

/// A read may come up short at the end of the file; a blocking one says so in its status.
pub fn read(recording: &mut Recording) -> c_int {
    let mut spare = Status::default();
    let status = recording.ensure_status(&mut spare);
    if recording.forward() {
        let asked = recording.bytes();
        let got = status.filter(|_| asked > 0).and_then(|status| recording.mpi().status_byte_count(status));
        recording.arguments.bytes = got.map_or(asked, |got| got.min(asked));
    }
    recording.finish()
}
