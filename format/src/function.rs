//! What is known about each recorded MPI function. The rows themselves are in `table.rs`.

use std::collections::HashMap;
use std::sync::LazyLock;

/// What a function does. The tracer and the analyzer each have their logic once per class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Init,
    Finalize,
    Abort,
    Send,
    Receive,
    SendReceive,
    /// With a `message` argument it also takes the message.
    Probe,
    MatchedReceive,
    /// Starts persistent requests, or declares partitions of one ready.
    Start,
    /// Waits for or tests requests.
    Complete,
    /// Tests requests but leaves them alive.
    Inspect,
    FreeRequest,
    Cancel,
    Collective(Collective),
    /// Makes a communicator, window or file; collective over its parent.
    Derive,
    /// Makes a communicator; collective over the new one.
    Join,
    /// Frees a communicator or window, or closes a file.
    Free,
    Name,
    Fence,
    Post,
    StartAccess,
    CompleteAccess,
    WaitExposure,
    Lock,
    Unlock,
    Flush,
    /// A put, get or atomic operation.
    Access,
    Read,
    Write,
    CollectiveRead,
    CollectiveWrite,
    /// Collective over a file, and moves no data.
    CollectiveFile,
    /// Timed, with nothing to match.
    Other,
    /// Makes or frees a local object. Only `--check` looks at it, and it is never recorded.
    Local,
    /// The tracer's own work.
    Tracer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Collective {
    Barrier,
    Broadcast,
    Scatter,
    Gather,
    Reduce,
    Allreduce,
    Allgather,
    Alltoall,
    ReduceScatter,
    Scan,
    NeighbourAllgather,
    NeighbourAlltoall,
}

/// When a function's operation happens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Blocking,
    /// From the call until its request completes.
    Immediate,
    /// Each time that its request is started.
    Persistent,
}

/// What an argument means. Names follow the table, where `_` is an argument of no interest.
#[allow(non_camel_case_types)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    sendbuf,
    recvbuf,
    /// One that is sent on some ranks or at first, and received into otherwise.
    buffer,
    count,
    counts,
    datatype,
    datatypes,
    recvcount,
    recvcounts,
    recvtype,
    recvtypes,
    displs,
    recvdispls,
    /// Of a one-sided call's `sendbuf`. Its `count` and `datatype` are the target's.
    origincount,
    origintype,
    displacement,
    op,
    /// A new window's memory, or where its address is stored; its bytes, and those of a unit of displacement.
    base,
    baseptr,
    size,
    unit,
    partitions,
    /// A destination, source, root or target.
    peer,
    tag,
    source,
    recvtag,
    comm,
    win,
    file,
    /// The address of the communicator, window or file to free.
    comm_out,
    win_out,
    file_out,
    newcomm,
    newwin,
    newfile,
    newtype,
    newop,
    newgroup,
    op_out,
    group_out,
    /// A handler to set, or where to store one.
    errhandler,
    group,
    name,
    locktype,
    session,
    /// Where a new request is stored.
    request,
    message,
    /// The number of `requests`; one if absent.
    length,
    requests,
    /// One request, by value.
    given_request,
    flag,
    index,
    outcount,
    indices,
    status,
    statuses,
}

const ROLES: usize = Role::statuses as usize + 1;
/// The most arguments that any MPI function takes.
pub const MAX_ARGUMENTS: usize = 13;

#[derive(Clone, Copy, Debug)]
pub struct FunctionInfo {
    pub name: &'static str,
    pub class: Class,
    pub form: Form,
    /// Counts are `MPI_Count`, not `int`.
    pub large_count: bool,
    pub argument_count: usize,
    is_io: bool,
    positions: [Option<u8>; ROLES],
}

impl Class {
    /// Whether an MPI may hold the call until the window's owner, who makes no matching call, enters MPI.
    pub fn needs_passive_target(self) -> bool {
        matches!(self, Self::Lock | Self::Access | Self::Flush | Self::Unlock)
    }
}

impl FunctionInfo {
    const fn new(name: &'static str, class: Class, roles: &[Option<Role>], large_count: bool) -> Self {
        let mut positions = [None; ROLES];
        let mut position = 0;
        while position < roles.len() {
            if let Some(role) = roles[position] {
                positions[role as usize] = Some(position as u8);
            }
            position += 1;
        }
        let form = match name.as_bytes() {
            _ if positions[Role::request as usize].is_none() => Form::Blocking,
            [.., b'_', b'i', b'n', b'i', b't'] | [.., b'_', b'i', b'n', b'i', b't', b'_', b'c'] => Form::Persistent,
            _ => Form::Immediate,
        };
        let is_io = matches!(name.as_bytes(), [_, _, _, _, b'F', b'i', b'l', b'e', b'_', ..]);
        let large_count = large_count || positions[Role::partitions as usize].is_some();
        Self { name, class, form, large_count, is_io, argument_count: roles.len(), positions }
    }

    #[inline(always)]
    pub const fn position(&self, role: Role) -> Option<u8> {
        self.positions[role as usize]
    }

    #[inline(always)]
    pub const fn has(&self, role: Role) -> bool {
        self.position(role).is_some()
    }
}

macro_rules! role {
    (_) => {
        None
    };
    ($role:ident) => {
        Some(Role::$role)
    };
}

macro_rules! class {
    ([$class:ident]) => {
        Class::$class
    };
    ([Collective $kind:ident]) => {
        Class::Collective(Collective::$kind)
    };
}

macro_rules! define_functions {
    ($($class:tt { $($name:ident $(, $large:ident)? [$($role:tt)*])* })*) => {
        /// An MPI function, without `MPI_`. Files hold names, so the numbers may change freely.
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(u16)]
        pub enum Function {
            $($($name, $($large,)?)*)*
            /// The tracer writing a block or learning a call path.
            Tracer,
            /// A call whose definition was lost.
            Unknown,
        }

        impl Function {
            /// Every function that the tracer exports.
            pub const EXPORTED: &[Function] = &[$($(Function::$name, $(Function::$large,)?)*)*];
        }

        const INFOS: &[FunctionInfo; Function::COUNT] = &{
            // All but the last row are overwritten.
            let mut rows = [FunctionInfo::new("(unknown)", Class::Other, &[], false); Function::COUNT];
            rows[Function::Tracer as usize] = FunctionInfo::new("(tracer)", Class::Tracer, &[], false);
            $($(
                let roles: &[Option<Role>] = &[$(role!($role)),*];
                rows[Function::$name as usize] = FunctionInfo::new(concat!("MPI_", stringify!($name)), class!($class), roles, false);
                $(rows[Function::$large as usize] = FunctionInfo::new(concat!("MPI_", stringify!($large)), class!($class), roles, true);)?
            )*)*
            rows
        };
    };
}

crate::with_function_table!(define_functions);

impl Function {
    pub const COUNT: usize = Function::Unknown as usize + 1;

    #[inline(always)]
    pub const fn info(self) -> &'static FunctionInfo {
        &INFOS[self as usize]
    }

    pub const fn name(self) -> &'static str {
        self.info().name
    }

    #[inline(always)]
    pub const fn class(self) -> Class {
        self.info().class
    }

    /// Equal for the functions that members of one collective may call, such as `MPI_Bcast` and `MPI_Bcast_c`.
    pub fn collective_name(self) -> &'static str {
        if self.class() == Class::Join { "" } else { self.name().trim_end_matches("_c") }
    }

    pub fn is_same_collective(self, other: Self) -> bool {
        self == other || self.collective_name() == other.collective_name()
    }

    /// Whether it returns at once if there is nothing to find.
    #[inline(always)]
    pub fn is_poll(self) -> bool {
        self.info().has(Role::flag) || matches!(self, Self::Testsome | Self::Request_get_status_some)
    }

    #[inline]
    pub fn is_io(self) -> bool {
        self.info().is_io
    }

    /// The function of that name, if its calls are recorded.
    pub fn recorded(name: &str) -> Option<Self> {
        Self::named(name).filter(|function| function.class() != Class::Local)
    }

    pub fn named(name: &str) -> Option<Self> {
        static BY_NAME: LazyLock<HashMap<&str, Function>> =
            LazyLock::new(|| Function::EXPORTED.iter().map(|&function| (function.name(), function)).collect());
        BY_NAME.get(name).copied()
    }
}

impl serde::Serialize for Function {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> serde::Deserialize<'de> for Function {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = <&str>::deserialize(deserializer)?;
        Ok(Self::named(name).unwrap_or(if name == Self::Tracer.name() { Self::Tracer } else { Self::Unknown }))
    }
}
