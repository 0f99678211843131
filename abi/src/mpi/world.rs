//! An MPI that this process has started itself, and the traffic that a benchmark sends through it.
//!
//! The world's error handler ends the job on any failure, so no call here returns one.

use std::ffi::{CString, c_int};

use super::Mpi;
use crate::abi::Handle;
use crate::loader::LookupScope;

own_calls! {
    Abort Allgather Allreduce Alltoall Barrier Bcast Finalize Iallgather Iallreduce Ialltoall Ibarrier Ibcast Init Init_thread Irecv Ireduce Isend
    Recv Reduce Send Sendrecv Test Wait
}

/// Blocking and non-blocking messages have a tag each, so that one kind can overtake the other.
const BLOCKING_TAG: c_int = 1;
const STARTED_TAG: c_int = 2;
const ROOT: c_int = 0;

/// Reductions add floats, and rank 0 is the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traffic {
    SendTo(usize),
    ReceiveFrom(usize),
    ExchangeWith(usize),
    Barrier,
    Broadcast,
    Reduce,
    Allreduce,
    Allgather,
    Alltoall,
}

pub struct World {
    pub mpi: Mpi,
    pub rank: usize,
    pub size: usize,
    calls: Functions,
}

/// Non-blocking traffic under way.
pub struct Pending<'a> {
    world: &'a World,
    requests: [Handle; 2],
}

impl World {
    /// `None` if the library is older than MPI 3, or does not start. With `has_threads`, any thread may call it,
    /// one at a time.
    pub fn start(mpi: Mpi, has_threads: bool) -> Option<Self> {
        let mut world = Self { calls: Functions::find(mpi.scope), mpi, rank: 0, size: 0 };
        world.calls.Iallreduce?;
        if has_threads {
            let (wanted, mut given) = (world.mpi.abi.thread_serialized, 0 as c_int);
            call!(world.Init_thread(0, 0, wanted, &raw mut given)).filter(|()| given >= wanted)?;
        } else {
            call!(world.Init(0, 0))?;
        }
        let (rank, size) = world.mpi.rank_and_size(world.mpi.abi.comm_world)?;
        (world.rank, world.size) = (rank as usize, size as usize);
        Some(world)
    }

    pub fn abort(&self, code: c_int) -> ! {
        call!(self.Abort(self.mpi.abi.comm_world, code));
        std::process::exit(code)
    }

    pub fn finish(self) {
        call!(self.Finalize());
    }

    /// The room that each buffer needs when `bytes` go to each peer.
    pub fn room(&self, traffic: Traffic, bytes: usize) -> usize {
        if matches!(traffic, Traffic::Allgather | Traffic::Alltoall) { bytes * self.size } else { bytes }
    }

    #[inline]
    fn addresses(&self, traffic: Traffic, bytes: usize, (from, to): (&[u8], &mut [u8])) -> (*const u8, *mut u8) {
        assert!(self.room(traffic, bytes) <= from.len().min(to.len()) && c_int::try_from(bytes).is_ok());
        (from.as_ptr(), to.as_mut_ptr())
    }

    #[inline]
    pub fn run(&self, traffic: Traffic, bytes: usize, buffers: (&[u8], &mut [u8])) {
        let (from, to) = self.addresses(traffic, bytes, buffers);
        let (abi, floats, tag) = (&self.mpi.abi, bytes / size_of::<f32>(), BLOCKING_TAG);
        let (byte, all, ignore) = (abi.byte, abi.comm_world, abi.status_ignore);
        match traffic {
            Traffic::SendTo(peer) => call!(self.Send(from, bytes, byte, peer, tag, all)),
            Traffic::ReceiveFrom(peer) => call!(self.Recv(to, bytes, byte, peer, tag, all, ignore)),
            Traffic::ExchangeWith(peer) => {
                call!(self.Sendrecv(from, bytes, byte, peer, tag, to, bytes, byte, peer, tag, all, ignore))
            }
            Traffic::Barrier => call!(self.Barrier(all)),
            Traffic::Broadcast => call!(self.Bcast(to, bytes, byte, ROOT, all)),
            Traffic::Reduce => call!(self.Reduce(from, to, floats, abi.float, abi.sum, ROOT, all)),
            Traffic::Allreduce => call!(self.Allreduce(from, to, floats, abi.float, abi.sum, all)),
            Traffic::Allgather => call!(self.Allgather(from, bytes, byte, to, bytes, byte, all)),
            Traffic::Alltoall => call!(self.Alltoall(from, bytes, byte, to, bytes, byte, all)),
        };
    }

    /// Starts the traffic without blocking, does `meanwhile`, and waits for the traffic.
    pub fn during<T>(
        &self,
        traffic: Traffic,
        bytes: usize,
        buffers: (&[u8], &mut [u8]),
        meanwhile: impl FnOnce(&mut Pending) -> T,
    ) -> T {
        let (from, to) = self.addresses(traffic, bytes, buffers);
        let (abi, floats, tag) = (&self.mpi.abi, bytes / size_of::<f32>(), STARTED_TAG);
        let (byte, all) = (abi.byte, abi.comm_world);
        let mut pending = Pending { world: self, requests: [abi.request_null; 2] };
        let [first, second] = pending.requests.each_mut().map(std::ptr::from_mut);
        let send = |peer: usize| call!(self.Isend(from, bytes, byte, peer, tag, all, second));
        let receive = |peer: usize| call!(self.Irecv(to, bytes, byte, peer, tag, all, first));
        match traffic {
            Traffic::SendTo(peer) => send(peer),
            Traffic::ReceiveFrom(peer) => receive(peer),
            Traffic::ExchangeWith(peer) => receive(peer).and(send(peer)),
            Traffic::Barrier => call!(self.Ibarrier(all, first)),
            Traffic::Broadcast => call!(self.Ibcast(to, bytes, byte, ROOT, all, first)),
            Traffic::Reduce => call!(self.Ireduce(from, to, floats, abi.float, abi.sum, ROOT, all, first)),
            Traffic::Allreduce => call!(self.Iallreduce(from, to, floats, abi.float, abi.sum, all, first)),
            Traffic::Allgather => call!(self.Iallgather(from, bytes, byte, to, bytes, byte, all, first)),
            Traffic::Alltoall => call!(self.Ialltoall(from, bytes, byte, to, bytes, byte, all, first)),
        };
        meanwhile(&mut pending)
    }

    /// Every rank's bytes, in order of rank. All give as many.
    pub fn gather(&self, own: &[u8]) -> Vec<u8> {
        let (abi, mut all) = (&self.mpi.abi, vec![0; own.len() * self.size]);
        let (bytes, byte) = (c_int::try_from(own.len()).expect("a rank gives little"), abi.byte);
        call!(self.Allgather(own.as_ptr(), bytes, byte, all.as_mut_ptr(), bytes, byte, abi.comm_world));
        all
    }
}

impl Pending<'_> {
    /// One `MPI_Test` of each request.
    pub fn is_done(&mut self) -> bool {
        let (world, mut done) = (self.world, [0 as c_int; 2]);
        for (request, done) in self.requests.iter_mut().zip(&mut done) {
            call!(world.Test(&raw mut *request, &raw mut *done, world.mpi.abi.status_ignore));
        }
        !done.contains(&0)
    }
}

/// The buffers are borrowed only until here.
impl Drop for Pending<'_> {
    fn drop(&mut self) {
        let world = self.world;
        for request in &mut self.requests {
            call!(world.Wait(&raw mut *request, world.mpi.abi.status_ignore));
        }
    }
}
