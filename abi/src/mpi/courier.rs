//! Carries bytes of any length between the processes of a [`World`], without ever waiting for a partner to be ready.

use std::collections::VecDeque;
use std::ffi::{CString, c_int};
use std::sync::Arc;

use super::Status;
use super::world::World;
use crate::layout::Handle;
use crate::loader::Scope;

own_calls! { Iprobe Isend Recv Test }

/// MPI counts in `int`s. A parcel ends with its first piece that is shorter than this.
const PIECE_BYTES: usize = 1 << 26;
/// Some MPIs search all open requests for each new one.
const MOST_UNDER_WAY: usize = 256;
const TAG: c_int = 3;

struct Piece {
    to: usize,
    parcel: Arc<Vec<u8>>,
    from_byte: usize,
}

pub struct Courier<'a> {
    world: &'a World,
    calls: Calls,
    queued: VecDeque<Piece>,
    under_way: Vec<(Handle, Piece)>,
    /// By sender.
    arriving: Vec<Vec<u8>>,
}

impl<'a> Courier<'a> {
    pub fn new(world: &'a World) -> Self {
        let (calls, arriving) = (Calls::find(world.mpi.scope), vec![Vec::new(); world.size]);
        Self { world, calls, queued: VecDeque::new(), under_way: Vec::new(), arriving }
    }

    /// Parcels to one process arrive in the order sent.
    pub fn send(&mut self, to: usize, parcel: Vec<u8>) {
        let parcel = Arc::new(parcel);
        let pieces =
            (0..=parcel.len()).step_by(PIECE_BYTES).map(|from_byte| Piece { to, parcel: parcel.clone(), from_byte });
        self.queued.extend(pieces);
    }

    /// Moves the sends on, and says whether any is left.
    pub fn is_sending(&mut self) -> bool {
        let layout = &self.world.mpi.layout;
        while self.under_way.len() < MOST_UNDER_WAY
            && let Some(piece) = self.queued.pop_front()
        {
            let (rest, mut request) = (&piece.parcel[piece.from_byte..], layout.request_null);
            let length = rest.len().min(PIECE_BYTES);
            call!(self.Isend(rest.as_ptr(), length, layout.byte, piece.to, TAG, layout.comm_world, &raw mut request));
            self.under_way.push((request, piece));
        }
        self.under_way.retain_mut(|(request, _)| {
            let mut done: c_int = 0;
            call!(self.Test(&raw mut *request, &raw mut done, layout.status_ignore));
            done == 0
        });
        !self.under_way.is_empty() || !self.queued.is_empty()
    }

    /// A parcel that has arrived whole, with its sender.
    pub fn receive(&mut self) -> Option<(usize, Vec<u8>)> {
        let (mpi, layout) = (&self.world.mpi, &self.world.mpi.layout);
        loop {
            let (mut found, mut status) = (0 as c_int, Status::default());
            call!(self.Iprobe(layout.any_source, TAG, layout.comm_world, &raw mut found, &raw mut status));
            let length = (found != 0).then(|| mpi.status_byte_count(&raw const status as usize))?? as usize;
            // SAFETY: the MPI has just filled the status, which is large enough for any family's.
            let from = unsafe { (&raw const status).byte_add(layout.status_source_at).cast::<c_int>().read() } as usize;
            let parcel = &mut self.arriving[from];
            let before = parcel.len();
            parcel.resize(before + length, 0);
            let room = parcel[before..].as_mut_ptr();
            call!(self.Recv(room, length, layout.byte, from, TAG, layout.comm_world, layout.status_ignore));
            if length < PIECE_BYTES {
                return Some((from, std::mem::take(parcel)));
            }
        }
    }
}
