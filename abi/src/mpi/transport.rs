//! Carries bytes of any length between the processes of a [`World`], without ever waiting for a partner to be ready.

use std::collections::VecDeque;
use std::ffi::{CString, c_int};
use std::ptr::NonNull;

use super::world::World;
use crate::abi::{Handle, Status};
use crate::loader::LookupScope;

own_calls! { Iprobe Isend Recv Test }

/// A message ends with its first chunk that is shorter than this.
const CHUNK_BYTES: usize = 1 << 20;
/// This bounds the memory, and some MPIs search all open requests for each new one.
const MOST_IN_FLIGHT: usize = 256;
const TAG: c_int = 3;

/// A copy of part of a message, from `malloc`: the message may lie in a mapped file, which a network card cannot register.
struct Chunk(NonNull<u8>);

impl Chunk {
    fn new(bytes: usize) -> Self {
        // SAFETY: any size may be asked for.
        Self(NonNull::new(unsafe { libc::malloc(bytes.max(1)) }.cast()).expect("there is memory for a chunk"))
    }
}

// SAFETY: it is memory of its own.
unsafe impl Send for Chunk {}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: it came from `malloc`, and no request uses it any more.
        unsafe { libc::free(self.0.as_ptr().cast()) }
    }
}

pub struct MpiTransport {
    pub world: World,
    calls: Functions,
    /// Each message with its receiver, and how much of it has left.
    queued: VecDeque<(usize, Vec<u8>, usize)>,
    in_flight: Vec<(Handle, Chunk)>,
    /// By sender.
    arriving: Vec<Vec<u8>>,
}

impl MpiTransport {
    pub fn new(world: World) -> Self {
        let (calls, arriving) = (Functions::find(world.mpi.scope), vec![Vec::new(); world.size]);
        Self { world, calls, queued: VecDeque::new(), in_flight: Vec::new(), arriving }
    }

    /// Messages to one process arrive in the order sent.
    pub fn send(&mut self, to: usize, message: Vec<u8>) {
        self.queued.push_back((to, message, 0));
        self.progress_sends();
    }

    /// Ends the MPI, once all that was sent has left.
    pub fn finish(mut self) {
        while !self.in_flight.is_empty() || !self.queued.is_empty() {
            self.progress_sends();
        }
        self.world.finish();
    }

    fn progress_sends(&mut self) {
        let abi = &self.world.mpi.abi;
        while self.in_flight.len() < MOST_IN_FLIGHT
            && let Some((to, message, sent)) = self.queued.front_mut()
        {
            let (length, mut request) = (CHUNK_BYTES.min(message.len() - *sent), abi.request_null);
            let chunk = Chunk::new(length);
            // SAFETY: both hold `length` bytes.
            unsafe { chunk.0.as_ptr().copy_from_nonoverlapping(message[*sent..].as_ptr(), length) };
            call!(self.Isend(chunk.0.as_ptr(), length, abi.byte, *to, TAG, abi.comm_world, &raw mut request));
            self.in_flight.push((request, chunk));
            *sent += length;
            if length < CHUNK_BYTES {
                self.queued.pop_front();
            }
        }
        self.in_flight.retain_mut(|(request, _)| {
            let mut done: c_int = 0;
            call!(self.Test(&raw mut *request, &raw mut done, abi.status_ignore));
            done == 0
        });
    }

    /// A message that has arrived whole, with its sender. Sends move on only while this is called.
    pub fn receive(&mut self) -> Option<(usize, Vec<u8>)> {
        self.progress_sends();
        let (mpi, abi) = (&self.world.mpi, &self.world.mpi.abi);
        loop {
            let (mut found, mut status) = (0 as c_int, Status::default());
            call!(self.Iprobe(abi.any_source, TAG, abi.comm_world, &raw mut found, &raw mut status));
            let length = (found != 0).then(|| mpi.status_byte_count(&raw const status as usize))?? as usize;
            // SAFETY: the MPI has just filled the status, which is large enough for any family's.
            let from = unsafe { (&raw const status).byte_add(abi.status_source_at).cast::<c_int>().read() } as usize;
            let (message, chunk) = (&mut self.arriving[from], Chunk::new(length));
            call!(self.Recv(chunk.0.as_ptr(), length, abi.byte, from, TAG, abi.comm_world, abi.status_ignore))?;
            // SAFETY: the MPI has just filled it.
            message.extend_from_slice(unsafe { std::slice::from_raw_parts(chunk.0.as_ptr(), length) });
            if length < CHUNK_BYTES {
                return Some((from, std::mem::take(message)));
            }
        }
    }
}
