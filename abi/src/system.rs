//! The ABI of the MPI that this was built with, from its own `mpi.h`: the way in for an MPI of no known family.

use std::ffi::c_int;
use std::mem::{offset_of, transmute_copy};

use mpi_sys as mpi;

use crate::abi::{Abi, Handle, Status};
use crate::loader::LookupScope;

// From `system.c`.
unsafe extern "C" {
    static rankscope_in_place: usize;
    static rankscope_byte: mpi::MPI_Datatype;
    static rankscope_root: c_int;
    static rankscope_combiner_named: c_int;
    static rankscope_lock_exclusive: c_int;
    static rankscope_thread_serialized: c_int;
    static rankscope_err_truncate: c_int;
    static rankscope_err_unsupported_operation: c_int;
}

/// `None` if the MPI in `scope` is another than the one that this is linked with.
pub fn abi(scope: LookupScope) -> Option<Abi> {
    // Without a reference, the linker would drop the library.
    std::hint::black_box(mpi::PMPI_Comm_rank as *const ());
    let linked = LookupScope::containing(abi as *const () as usize).unwrap_or(LookupScope::global());
    if linked.symbol(c"PMPI_Comm_rank")? != scope.symbol(c"PMPI_Comm_rank")? {
        return None;
    }
    // SAFETY: these statics are C constants.
    Some(unsafe {
        Abi {
            handle_bytes: size_of::<mpi::MPI_Comm>(),
            status_bytes: size_of::<mpi::MPI_Status>(),
            status_source_at: offset_of!(mpi::MPI_Status, MPI_SOURCE),
            status_tag_at: offset_of!(mpi::MPI_Status, MPI_TAG),
            status_error_at: offset_of!(mpi::MPI_Status, MPI_ERROR),
            status_ignore: mpi::RSMPI_STATUS_IGNORE as usize,
            statuses_ignore: mpi::RSMPI_STATUSES_IGNORE as usize,
            in_place: rankscope_in_place,
            comm_world: widen(mpi::RSMPI_COMM_WORLD),
            comm_self: widen(mpi::RSMPI_COMM_SELF),
            comm_null: widen(mpi::RSMPI_COMM_NULL),
            request_null: widen(mpi::RSMPI_REQUEST_NULL),
            datatype_null: widen(mpi::RSMPI_DATATYPE_NULL),
            byte: widen(rankscope_byte),
            float: widen(mpi::RSMPI_FLOAT),
            sum: widen(mpi::RSMPI_SUM),
            any_source: mpi::RSMPI_ANY_SOURCE,
            any_tag: mpi::RSMPI_ANY_TAG,
            proc_null: mpi::RSMPI_PROC_NULL,
            root: rankscope_root,
            undefined: mpi::RSMPI_UNDEFINED,
            cart: mpi::RSMPI_CART,
            graph: mpi::RSMPI_GRAPH,
            dist_graph: mpi::RSMPI_DIST_GRAPH,
            combiner_named: rankscope_combiner_named,
            lock_exclusive: rankscope_lock_exclusive,
            thread_serialized: rankscope_thread_serialized,
            err_truncate: rankscope_err_truncate,
            err_unsupported_operation: rankscope_err_unsupported_operation,
        }
    })
}

/// An `Abi` has one size for all handles, and `Status` has fixed room.
fn widen<T: Copy>(handle: T) -> Handle {
    const {
        assert!(matches!(size_of::<T>(), 4 | 8) && size_of::<T>() == size_of::<mpi::MPI_Comm>());
        assert!(size_of::<mpi::MPI_Status>() <= size_of::<Status>());
    }
    // SAFETY: a handle is an integer or a pointer of the size that is read.
    unsafe { if size_of::<T>() == 4 { transmute_copy::<T, u32>(&handle) as Handle } else { transmute_copy(&handle) } }
}
