//! Reading an `MPI_Status`. Only its public fields are needed: a message's size is known from its sender.

use std::ffi::c_int;

use rankscope_abi::Status;
use rankscope_format::function::Role;
use rankscope_format::{Arguments, CommRank};

use super::recording::Recording;

impl<const F: usize> Recording<'_, F> {
    /// The address of the call's status: `spare`, if the application ignores it.
    #[inline(always)]
    pub(super) fn ensure_status(&mut self, spare: &mut Status) -> Option<usize> {
        if self.call.get(Role::status)? == self.abi().status_ignore {
            self.call.set(Role::status, std::ptr::from_mut(spare) as usize);
        }
        self.call.pointer(Role::status)
    }

    #[inline(always)]
    pub(super) fn with_source_and_tag(&self, arguments: Arguments, status: usize) -> Arguments {
        let abi = self.abi();
        let (source, tag) = (field(status, abi.status_source_at), field(status, abi.status_tag_at));
        Arguments { peer: self.peer(source), tag: self.tag(tag), ..arguments }
    }

    pub(super) fn error_in(&self, status: usize) -> c_int {
        field(status, self.abi().status_error_at)
    }

    /// A receive that ended in `error`. One that was truncated has still taken its message.
    #[inline(always)]
    pub(super) fn failed_receive(&self, receive: Arguments, error: c_int) -> Arguments {
        match self.mpi().is_truncation(error) {
            true => Arguments { bytes: Arguments::TRUNCATED, ..receive },
            false => Arguments { peer: CommRank::FAILED, tag: 0, ..receive },
        }
    }
}

#[inline(always)]
fn field(status: usize, offset: usize) -> c_int {
    // SAFETY: `status` was given to the real call as an `MPI_Status`, and the offset is one of its fields.
    unsafe { ((status + offset) as *const c_int).read_unaligned() }
}
