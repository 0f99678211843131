//! A loaded MPI, and the calls that Rankscope makes on its own behalf.
//!
//! They go straight to the library's `PMPI_` names, so that no other tool sees them. Handles are taken on
//! trust: pass only those that the library has just accepted or made.

use std::ffi::{CStr, CString, c_int};

use crate::abi::{Abi, Family, Handle};
use crate::loader::LookupScope;

macro_rules! own_calls {
    ($($name:ident)*) => {
        #[allow(non_snake_case)]
        struct Functions { $($name: Option<usize>,)* }

        impl Functions {
            fn find(scope: LookupScope) -> Self {
                Self { $($name: CString::new(concat!("PMPI_", stringify!($name))).ok().and_then(|name| scope.symbol(&name)),)* }
            }
        }
    };
}

own_calls! {
    Barrier Cart_shift Cartdim_get Comm_free Comm_get_parent Comm_group Comm_rank Comm_remote_group Comm_size Comm_split Comm_test_inter
    Dist_graph_neighbors Dist_graph_neighbors_count Error_class Get_elements_x Get_library_version Graph_neighbors
    Graph_neighbors_count Group_free Group_from_session_pset Group_rank Group_size Group_translate_ranks Iprobe Query_thread Recv Request_get_status Send
    Test_cancelled Topo_test Type_get_envelope Type_get_envelope_c Type_get_extent Type_get_true_extent Type_size Type_size_x
    Type_free Type_get_contents Type_get_contents_c Type_get_name Errhandler_free Error_string
    Comm_call_errhandler Comm_create_errhandler Comm_get_errhandler Comm_set_errhandler
    Win_call_errhandler Win_create_errhandler Win_get_errhandler Win_set_errhandler
}

/// Calls a function whose arguments are all integers or pointers; `None` if it is absent or fails.
macro_rules! call {
    ($mpi:ident.$name:ident($($argument:expr),*)) => {
        $mpi.calls.$name.and_then(|address| {
            // SAFETY: every argument travels as one word, and each use below follows the standard's signature.
            let function: extern "C" fn($(call!(@word $argument)),*) -> c_int = unsafe { std::mem::transmute(address) };
            (function($($argument as usize),*) == 0).then_some(())
        })
    };
    (@word $argument:expr) => { usize };
}

pub mod datatypes;
mod detect;
pub mod errors;
pub mod transport;
pub mod world;

pub use detect::DetectError;

/// A rank's neighbours in a topology, in the order of a neighbourhood collective's buffers.
#[derive(Default)]
pub struct Neighbours {
    pub sources: Vec<c_int>,
    pub destinations: Vec<c_int>,
}

pub struct Mpi {
    pub family: Family,
    pub abi: Abi,
    pub scope: LookupScope,
    calls: Functions,
}

impl Mpi {
    /// The first line of the library's description of itself.
    pub fn version(&self) -> String {
        let (mut text, mut length) = (vec![0u8; 1 << 14], 0);
        call!(self.Get_library_version(text.as_mut_ptr(), &raw mut length));
        let text = CStr::from_bytes_until_nul(&text).unwrap_or_default().to_string_lossy();
        text.split([',', '\n']).next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    fn thread_level(&self) -> c_int {
        let mut level = 0;
        call!(self.Query_thread(&raw mut level));
        level
    }

    /// Whether the thread level is `MPI_THREAD_MULTIPLE`, the highest.
    pub fn allows_concurrent_calls(&self) -> bool {
        self.thread_level() > self.abi.thread_serialized
    }

    pub fn allows_only_main_thread(&self) -> bool {
        self.thread_level() < self.abi.thread_serialized
    }

    fn variable(&self, name: &str) -> Option<Handle> {
        self.scope.variable(&CString::new(name).ok()?)
    }

    pub fn rank_and_size(&self, comm: Handle) -> Option<(c_int, c_int)> {
        let (mut rank, mut size) = (0, 0);
        call!(self.Comm_rank(comm, &raw mut rank))?;
        call!(self.Comm_size(comm, &raw mut size))?;
        Some((rank, size))
    }

    /// The intercommunicator to the job that spawned this one.
    pub fn parent(&self) -> Option<Handle> {
        let mut parent = 0;
        call!(self.Comm_get_parent(&raw mut parent))?;
        (parent != self.abi.comm_null).then_some(parent)
    }

    /// Lends out the group of all the job's ranks: the session's if one is given, else the world's.
    pub fn with_world_group<T>(&self, session: Option<Handle>, using: impl FnOnce(Handle) -> Option<T>) -> Option<T> {
        let mut group = 0;
        match session {
            Some(session) => call!(self.Group_from_session_pset(session, c"mpi://WORLD".as_ptr(), &raw mut group))?,
            None => call!(self.Comm_group(self.abi.comm_world, &raw mut group))?,
        }
        self.use_and_free(group, using)
    }

    fn use_and_free<T>(&self, mut group: Handle, using: impl FnOnce(Handle) -> Option<T>) -> Option<T> {
        let result = using(group);
        call!(self.Group_free(&raw mut group));
        result
    }

    pub fn group_rank_and_size(&self, group: Handle) -> Option<(c_int, c_int)> {
        let (mut rank, mut size) = (0, 0);
        call!(self.Group_rank(group, &raw mut rank))?;
        call!(self.Group_size(group, &raw mut size))?;
        Some((rank, size))
    }

    /// The rank in `world` of each member of `group`, or `undefined`.
    pub fn translate(&self, group: Handle, world: Handle) -> Option<Vec<c_int>> {
        let size = self.group_rank_and_size(group)?.1;
        let ranks: Vec<c_int> = (0..size).collect();
        let mut translated = ranks.clone();
        if size > 0 {
            call!(self.Group_translate_ranks(group, size, ranks.as_ptr(), world, translated.as_mut_ptr()))?;
        }
        Some(translated)
    }

    /// The local and the remote members of a communicator, translated into `world`.
    pub fn members(&self, comm: Handle, world: Handle) -> Option<(Vec<c_int>, Vec<c_int>)> {
        let (mut group, mut remote_group, mut is_inter) = (0usize, 0usize, 0);
        call!(self.Comm_group(comm, &raw mut group))?;
        let local = self.use_and_free(group, |group| self.translate(group, world))?;
        call!(self.Comm_test_inter(comm, &raw mut is_inter))?;
        if is_inter == 0 {
            return Some((local, Vec::new()));
        }
        call!(self.Comm_remote_group(comm, &raw mut remote_group))?;
        Some((local, self.use_and_free(remote_group, |group| self.translate(group, world))?))
    }

    pub fn neighbours(&self, comm: Handle) -> Option<Neighbours> {
        let (mut topology, mut count) = (0, 0);
        call!(self.Topo_test(comm, &raw mut topology))?;
        if topology == self.abi.dist_graph {
            let (mut out_count, mut weighted) = (0, 0);
            call!(self.Dist_graph_neighbors_count(comm, &raw mut count, &raw mut out_count, &raw mut weighted))?;
            let (mut sources, mut destinations) = (vec![0; count as usize], vec![0; out_count as usize]);
            let mut weights: Vec<c_int> = vec![0; 1 + count.max(out_count) as usize];
            let weights = weights.as_mut_ptr();
            let (sources_at, destinations_at) = (sources.as_mut_ptr(), destinations.as_mut_ptr());
            call!(self.Dist_graph_neighbors(comm, count, sources_at, weights, out_count, destinations_at, weights))?;
            return Some(Neighbours { sources, destinations });
        }
        let mut sources: Vec<c_int> = Vec::new();
        if topology == self.abi.cart {
            call!(self.Cartdim_get(comm, &raw mut count))?;
            for dimension in 0..count {
                let (mut below, mut above) = (0, 0);
                call!(self.Cart_shift(comm, dimension, 1, &raw mut below, &raw mut above))?;
                sources.extend([below, above]);
            }
        } else if topology == self.abi.graph {
            let rank = self.rank_and_size(comm)?.0;
            call!(self.Graph_neighbors_count(comm, rank, &raw mut count))?;
            sources.resize(count as usize, 0);
            call!(self.Graph_neighbors(comm, rank, count, sources.as_mut_ptr()))?;
        }
        Some(Neighbours { destinations: sources.clone(), sources })
    }

    /// MPICH completes an `MPI_Isendrecv` with a source and tag of 0, whatever arrived.
    pub fn gives_status_of_isendrecv(&self) -> bool {
        matches!(self.family, Family::OpenMpi)
    }

    /// Whether the request is complete; if so, `status` is filled. The request stays as it is.
    pub fn request_status(&self, request: Handle, status: usize) -> Option<bool> {
        let mut is_complete = 0;
        call!(self.Request_get_status(request, &raw mut is_complete, status))?;
        Some(is_complete != 0)
    }

    pub fn was_cancelled(&self, status: usize) -> bool {
        let mut cancelled = 0;
        call!(self.Test_cancelled(status, &raw mut cancelled));
        cancelled != 0
    }

    pub fn status_byte_count(&self, status: usize) -> Option<u64> {
        let mut bytes = 0i64;
        call!(self.Get_elements_x(status, self.abi.byte, &raw mut bytes))?;
        bytes.try_into().ok()
    }

    /// `None` for a rank that gives no colour.
    pub fn split(&self, comm: Handle, colour: Option<c_int>) -> Option<Handle> {
        let mut part = 0;
        call!(self.Comm_split(comm, colour.unwrap_or(self.abi.undefined), 0, &raw mut part))?;
        (part != self.abi.comm_null).then_some(part)
    }

    pub fn free(&self, mut comm: Handle) {
        call!(self.Comm_free(&raw mut comm));
    }

    pub fn barrier(&self, comm: Handle) {
        call!(self.Barrier(comm));
    }

    pub fn send(&self, words: &[u64], destination: c_int, tag: c_int, comm: Handle) -> Option<()> {
        call!(self.Send(words.as_ptr(), size_of_val(words), self.abi.byte, destination, tag, comm))
    }

    pub fn has_message(&self, source: c_int, tag: c_int, comm: Handle) -> Option<bool> {
        let mut found = 0;
        call!(self.Iprobe(source, tag, comm, &raw mut found, self.abi.status_ignore))?;
        Some(found != 0)
    }

    pub fn receive(&self, words: &mut [u64], source: c_int, tag: c_int, comm: Handle) -> Option<()> {
        let (buffer, bytes) = (words.as_mut_ptr(), size_of_val(words));
        call!(self.Recv(buffer, bytes, self.abi.byte, source, tag, comm, self.abi.status_ignore))
    }
}
