//! The steps that every class shares: describe the call, time it, append it.

use std::ffi::c_int;
use std::sync::Arc;

use rankscope_abi::{Abi, Handle, Mpi};
use rankscope_format::function::Role;
use rankscope_format::record::CommunicatorKind;
use rankscope_format::{Arguments, CommRank, Ticks, rarely};

use crate::linking::invocation::{ANY, Invocation};
use crate::mpi::communicators::{Communicator, Key};
use crate::recorder::lanes::LaneRef;
use crate::runtime::guard::guarded;

pub struct Recording<'a, const F: usize = ANY> {
    pub call: Invocation<F>,
    pub arguments: Arguments,
    pub result: c_int,
    pub lane: LaneRef<'a>,
    start: Ticks,
    end: Ticks,
}

impl<'a, const F: usize> Recording<'a, F> {
    /// For code that is not worth a copy per function.
    #[inline(always)]
    pub fn shared(&mut self) -> Recording<'_> {
        let Self { call, arguments, result, start, end, .. } = *self;
        Recording { call: call.retyped(), arguments, result, lane: self.lane.reborrow(), start, end }
    }

    /// Reads only what needs no query to MPI, since the real call has not checked the arguments yet.
    #[inline(always)]
    pub fn new(call: Invocation<F>, lane: LaneRef<'a>, site: u32, start: Ticks) -> Self {
        let mut recording = Self { call, arguments: Arguments::at(site), result: 0, lane, start, end: Ticks::ZERO };
        if let Some(key) = recording.comm_key() {
            recording.arguments.comm = recording.comm_id(key);
        }
        if let Some(rank) = call.int(Role::peer) {
            recording.arguments.peer = recording.peer(rank);
        }
        if let Some(tag) = call.int(Role::tag) {
            recording.arguments.tag = recording.tag(tag);
        }
        recording
    }

    #[inline(always)]
    pub fn abi(&self) -> &Abi {
        &self.lane.abi
    }

    #[inline(always)]
    pub fn mpi(&self) -> &'static Mpi {
        self.lane.process.mpi
    }

    /// For slow work after the real call, which is then recorded as the tracer's overhead.
    pub fn as_overhead<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.lane.has_unrecorded_overhead = true;
        guarded(|| work(self))
    }

    #[inline(always)]
    pub fn comm_id(&mut self, key: Key) -> u32 {
        self.lane.communicators.id(key)
    }

    /// The call's communicator, window or file, as the lane has cached it.
    #[inline]
    pub fn comm(&mut self) -> Option<&mut Option<Arc<Communicator>>> {
        let key = self.comm_key()?;
        Some(self.lane.communicators.known(key))
    }

    #[inline(always)]
    pub fn comm_key(&self) -> Option<Key> {
        let handle = |role| self.call.get(role).map(|word| self.abi().handle(word));
        (handle(Role::comm).map(|comm| (CommunicatorKind::Communicator, comm)))
            .or_else(|| handle(Role::win).map(|win| (CommunicatorKind::Window, win)))
            .or_else(|| self.call.get(Role::file).map(|file| (CommunicatorKind::File, file)))
    }

    /// The communicator, window or file that an argument points to, of the first of these roles that the function has.
    pub fn comm_key_at(&self, [comm_role, win_role, file_role]: [Role; 3]) -> Option<Key> {
        (self.handle_at(comm_role, 0).map(|comm| (CommunicatorKind::Communicator, comm)))
            .or_else(|| self.handle_at(win_role, 0).map(|win| (CommunicatorKind::Window, win)))
            .or_else(|| {
                // SAFETY: the argument points to a file handle, which is a pointer in every MPI.
                self.call.pointer(file_role).map(|file| (CommunicatorKind::File, unsafe { *(file as *const Handle) }))
            })
    }

    #[inline(always)]
    pub fn handle_at(&self, role: Role, index: usize) -> Option<Handle> {
        // SAFETY: the real call reads or writes the same handle.
        self.call.pointer(role).map(|array| unsafe { self.abi().handle_at(array, index) })
    }

    #[inline(always)]
    pub fn peer(&self, rank: c_int) -> CommRank {
        if rank >= 0 {
            return CommRank(rank);
        }
        rarely();
        let abi = self.abi();
        match rank {
            _ if rank == abi.any_source => CommRank::ANY,
            _ if rank == abi.proc_null => CommRank::PROC_NULL,
            _ if rank == abi.root => CommRank::ROOT,
            _ => CommRank::NONE,
        }
    }

    #[inline(always)]
    pub fn tag(&self, tag: c_int) -> i32 {
        tag.max(Arguments::ANY_TAG)
    }

    /// Only for a type that the real call has accepted.
    #[inline(always)]
    pub fn bytes_of(&self, count: u64, datatype: usize) -> u64 {
        let (process, site) = (self.lane.process, self.arguments.site);
        self.lane.type_sizes.bytes(count, self.abi().handle(datatype), self.start, site, || note_gaps(process, site))
    }

    /// The size of the function's main buffer; one element if it takes no count.
    #[inline(always)]
    pub fn bytes(&self) -> u64 {
        if self.arguments.peer == CommRank::PROC_NULL {
            return 0;
        }
        let count = self.call.count(Role::count).unwrap_or(1);
        let partitions = self.call.int(Role::partitions).unwrap_or(1) as u64;
        self.call.get(Role::datatype).map_or(0, |datatype| self.bytes_of(count.saturating_mul(partitions), datatype))
    }

    /// Makes the real call and tells whether it succeeded.
    #[inline(always)]
    pub fn forward(&mut self) -> bool {
        self.forward_after(|| ())
    }

    /// Does `work` and then makes the real call. Both count as the call's time.
    #[inline(always)]
    pub fn forward_after(&mut self, work: impl FnOnce()) -> bool {
        let next = self.call.export.next(self.call.return_address);
        self.lane.stream.enter(self.arguments, self.start);
        let call = &self.call;
        self.result = self.lane.during(
            call.stack_pointer,
            #[inline(always)]
            || {
                work();
                call.forward_to(next)
            },
        );
        self.end = self.lane.clock.now();
        if self.result != 0 {
            rarely();
            self.arguments.peer = CommRank::FAILED;
        } else if let (Arguments::NO_COMM, Some(key)) = (self.arguments.comm, self.comm_key()) {
            rarely();
            self.arguments.comm = self.lane.process.communicators.register_unseen(key);
            self.lane.has_unrecorded_overhead = true;
        }
        self.result == 0
    }

    #[inline(always)]
    pub fn operand(&mut self, operand: Arguments, handle: Option<Handle>) {
        self.lane.stream.operand(operand, handle.map(|handle| handle as u64));
        self.lane.flush_if_full();
    }

    /// Whether the function has a flag, and left it false.
    #[inline(always)]
    pub fn found_nothing(&self) -> bool {
        self.result == 0 && self.call.int_at(Role::flag, 0) == Some(0)
    }

    /// Appends the call, with the request that it made, if any.
    #[inline(always)]
    pub fn finish(&mut self) -> c_int {
        self.finish_with(if self.result == 0 { self.handle_at(Role::request, 0) } else { None })
    }

    #[inline(always)]
    pub fn finish_with(&mut self, handle: Option<Handle>) -> c_int {
        self.lane.stream.call(self.arguments, handle.map(|handle| handle as u64), self.start, self.end);
        self.lane.flush_and_record_overhead(self.end);
        self.result
    }

    #[inline(always)]
    pub fn finish_as_failed_poll(&mut self) -> c_int {
        self.lane.stream.failed_poll(self.arguments.site, self.arguments.comm, self.start, self.end);
        self.lane.flush_and_record_overhead(self.end);
        self.result
    }
}

#[cold]
#[inline(never)]
fn note_gaps(process: &crate::recorder::process::Process, site: u32) {
    guarded(|| process.storage.notice(rankscope_format::record::Notice::ScatteredData { site }));
}
