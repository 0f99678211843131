//! Handles, constants and the status layout of each family of MPIs.

use std::ffi::{CStr, c_int};

/// Any MPI handle, widened with zeros.
pub type Handle = usize;

/// Room for an `MPI_Status` of any family.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Status([u64; 8]);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    OpenMpi,
    /// Also Intel MPI, MVAPICH and Cray MPICH.
    Mpich,
    /// The standard ABI of MPI 5.
    Standard,
    /// Whatever `mpi.h` this was built with.
    System,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Abi {
    /// Files aside, which are pointers everywhere.
    pub handle_bytes: usize,
    pub status_bytes: usize,
    pub status_source_at: usize,
    pub status_tag_at: usize,
    pub status_error_at: usize,
    pub status_ignore: usize,
    pub statuses_ignore: usize,
    pub in_place: usize,
    pub comm_world: Handle,
    pub comm_self: Handle,
    pub comm_null: Handle,
    pub request_null: Handle,
    pub datatype_null: Handle,
    pub byte: Handle,
    pub float: Handle,
    pub sum: Handle,
    pub any_source: c_int,
    pub any_tag: c_int,
    pub proc_null: c_int,
    pub root: c_int,
    pub undefined: c_int,
    pub cart: c_int,
    pub graph: c_int,
    pub dist_graph: c_int,
    pub combiner_named: c_int,
    pub lock_exclusive: c_int,
    pub thread_serialized: c_int,
    pub err_truncate: c_int,
    pub err_unsupported_operation: c_int,
}

impl Abi {
    pub const MPICH: Self = Self {
        handle_bytes: 4,
        status_bytes: 20,
        status_source_at: 8,
        status_tag_at: 12,
        status_error_at: 16,
        status_ignore: 1,
        statuses_ignore: 1,
        in_place: usize::MAX,
        comm_world: 0x4400_0000,
        comm_self: 0x4400_0001,
        comm_null: 0x0400_0000,
        request_null: 0x2c00_0000,
        datatype_null: 0x0c00_0000,
        byte: 0x4c00_010d,
        float: 0x4c00_040a,
        sum: 0x5800_0003,
        any_source: -2,
        any_tag: -1,
        proc_null: -1,
        root: -3,
        undefined: -32766,
        cart: 2,
        graph: 1,
        dist_graph: 3,
        combiner_named: 1,
        lock_exclusive: 234,
        thread_serialized: 2,
        err_truncate: 14,
        err_unsupported_operation: 44,
    };

    pub const STANDARD: Self = Self {
        handle_bytes: 8,
        status_bytes: 32,
        status_source_at: 0,
        status_tag_at: 4,
        status_error_at: 8,
        status_ignore: 0,
        statuses_ignore: 0,
        in_place: 1,
        comm_world: 0x101,
        comm_self: 0x102,
        comm_null: 0x100,
        request_null: 0x180,
        datatype_null: 0x200,
        byte: 0x247,
        float: 0x210,
        sum: 0x21,
        any_source: -1,
        any_tag: -2,
        proc_null: -3,
        root: -4,
        undefined: -32766,
        cart: 211,
        graph: 212,
        dist_graph: 213,
        combiner_named: 101,
        lock_exclusive: 301,
        thread_serialized: 2048,
        err_truncate: 15,
        err_unsupported_operation: 55,
    };

    /// Open MPI's predefined handles are the addresses of its variables.
    pub fn open_mpi(variable: impl Fn(&CStr) -> Option<usize>) -> Option<Self> {
        Some(Self {
            status_bytes: 24,
            comm_world: variable(c"ompi_mpi_comm_world")?,
            comm_self: variable(c"ompi_mpi_comm_self")?,
            comm_null: variable(c"ompi_mpi_comm_null")?,
            request_null: variable(c"ompi_request_null")?,
            datatype_null: variable(c"ompi_mpi_datatype_null")?,
            byte: variable(c"ompi_mpi_byte")?,
            float: variable(c"ompi_mpi_float")?,
            sum: variable(c"ompi_mpi_op_sum")?,
            any_tag: -1,
            proc_null: -2,
            cart: 1,
            graph: 2,
            dist_graph: 3,
            combiner_named: 0,
            lock_exclusive: 1,
            thread_serialized: 2,
            err_unsupported_operation: 52,
            ..Self::STANDARD
        })
    }

    /// A handle that was passed by value. The upper half of a register that holds an `int` is undefined.
    #[inline(always)]
    pub fn handle(&self, word: usize) -> Handle {
        if self.handle_bytes == 4 { word as u32 as usize } else { word }
    }

    /// # Safety
    /// `array` is the address of more than `index` handles.
    #[inline(always)]
    pub unsafe fn handle_at(&self, array: usize, index: usize) -> Handle {
        // SAFETY: the caller's promise.
        unsafe {
            if self.handle_bytes == 4 {
                (array as *const u32).add(index).read_unaligned() as usize
            } else {
                (array as *const usize).add(index).read_unaligned()
            }
        }
    }
}
