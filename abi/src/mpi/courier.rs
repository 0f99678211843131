//! Carries bytes of any length between the processes of a [`World`], without ever waiting for a partner to be ready.

use std::collections::VecDeque;
use std::ffi::{CString, c_int};
use std::ptr::NonNull;

use super::Status;
use super::world::World;
use crate::layout::Handle;
use crate::loader::Scope;

own_calls! { Iprobe Isend Recv Test }

/// A parcel ends with its first piece that is shorter than this.
const PIECE_BYTES: usize = 1 << 20;
/// This bounds the memory, and some MPIs search all open requests for each new one.
const MOST_UNDER_WAY: usize = 256;
const TAG: c_int = 3;

/// From `malloc`. A parcel may lie in a mapped file, which a network card cannot be given.
struct Piece(NonNull<u8>);

impl Piece {
    fn new(bytes: usize) -> Self {
        // SAFETY: any size may be asked for.
        Self(NonNull::new(unsafe { libc::malloc(bytes.max(1)) }.cast()).expect("there is memory for a piece"))
    }
}

// SAFETY: it is memory of its own.
unsafe impl Send for Piece {}

impl Drop for Piece {
    fn drop(&mut self) {
        // SAFETY: it came from `malloc`, and no request uses it any more.
        unsafe { libc::free(self.0.as_ptr().cast()) }
    }
}

pub struct Courier {
    pub world: World,
    calls: Calls,
    /// Each parcel with its receiver, and how much of it has left.
    queued: VecDeque<(usize, Vec<u8>, usize)>,
    under_way: Vec<(Handle, Piece)>,
    /// By sender.
    arriving: Vec<Vec<u8>>,
}

impl Courier {
    pub fn new(world: World) -> Self {
        let (calls, arriving) = (Calls::find(world.mpi.scope), vec![Vec::new(); world.size]);
        Self { world, calls, queued: VecDeque::new(), under_way: Vec::new(), arriving }
    }

    /// Parcels to one process arrive in the order sent.
    pub fn send(&mut self, to: usize, parcel: Vec<u8>) {
        self.queued.push_back((to, parcel, 0));
        self.move_sends();
    }

    /// Ends the MPI, once all that was sent has left.
    pub fn finish(mut self) {
        while !self.under_way.is_empty() || !self.queued.is_empty() {
            self.move_sends();
        }
        self.world.finish();
    }

    fn move_sends(&mut self) {
        let layout = &self.world.mpi.layout;
        while self.under_way.len() < MOST_UNDER_WAY
            && let Some((to, parcel, sent)) = self.queued.front_mut()
        {
            let (length, mut request) = (PIECE_BYTES.min(parcel.len() - *sent), layout.request_null);
            let piece = Piece::new(length);
            // SAFETY: both hold `length` bytes.
            unsafe { piece.0.as_ptr().copy_from_nonoverlapping(parcel[*sent..].as_ptr(), length) };
            call!(self.Isend(piece.0.as_ptr(), length, layout.byte, *to, TAG, layout.comm_world, &raw mut request));
            self.under_way.push((request, piece));
            *sent += length;
            if length < PIECE_BYTES {
                self.queued.pop_front();
            }
        }
        self.under_way.retain_mut(|(request, _)| {
            let mut done: c_int = 0;
            call!(self.Test(&raw mut *request, &raw mut done, layout.status_ignore));
            done == 0
        });
    }

    /// A parcel that has arrived whole, with its sender. Sends move on only while this is called.
    pub fn receive(&mut self) -> Option<(usize, Vec<u8>)> {
        self.move_sends();
        let (mpi, layout) = (&self.world.mpi, &self.world.mpi.layout);
        loop {
            let (mut found, mut status) = (0 as c_int, Status::default());
            call!(self.Iprobe(layout.any_source, TAG, layout.comm_world, &raw mut found, &raw mut status));
            let length = (found != 0).then(|| mpi.status_byte_count(&raw const status as usize))?? as usize;
            // SAFETY: the MPI has just filled the status, which is large enough for any family's.
            let from = unsafe { (&raw const status).byte_add(layout.status_source_at).cast::<c_int>().read() } as usize;
            let (parcel, piece) = (&mut self.arriving[from], Piece::new(length));
            call!(self.Recv(
                piece.0.as_ptr(),
                length,
                layout.byte,
                from,
                TAG,
                layout.comm_world,
                layout.status_ignore
            ))?;
            // SAFETY: the MPI has just filled it.
            parcel.extend_from_slice(unsafe { std::slice::from_raw_parts(piece.0.as_ptr(), length) });
            if length < PIECE_BYTES {
                return Some((from, std::mem::take(parcel)));
            }
        }
    }
}
