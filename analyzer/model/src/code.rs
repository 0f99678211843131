//! The application's code: source locations, call sites, sampled lines and regions.

use rankscope_format::Function;
use rankscope_format::record::samples::ThreadState;
use serde::{Deserialize, Serialize};

use crate::stacks::Stack;

/// A place in the application's code. All of it comes from the trace: show it as text.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Place {
    /// For code without a symbol, the module's name and the function's address in it.
    pub function: String,
    /// The source file as the compiler knew it, or empty.
    pub path: String,
    /// 0 where unknown.
    pub line: u32,
    /// The file name of the executable or library, or empty.
    pub module: String,
}

impl Place {
    /// The module of a region that stands in a stack.
    pub const REGION: &str = "region";
    const CUT: &str = "(cut)";

    /// Stands for frames that could not be read.
    pub fn cut() -> Self {
        Self { function: Self::CUT.into(), ..Self::default() }
    }

    pub fn is_cut(&self) -> bool {
        self.function == Self::CUT
    }

    pub fn file(&self) -> &str {
        file_name(&self.path)
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// An MPI function with its call path, the same on every rank.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub function: Function,
    /// From the function that calls MPI to `main`.
    pub stack: Stack,
    /// Indexes [`crate::Trace::places`]: the innermost of them that is the program's own.
    pub caller: Option<u32>,
}

/// What samples found a thread doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Code {
    /// Never empty. Regions count as frames.
    pub stack: Stack,
    /// Indexes [`crate::Trace::places`]: the running line. Of inlined ones, the innermost that is not in a header.
    pub leaf: u32,
    pub state: ThreadState,
    /// Indexes [`crate::Trace::files`].
    pub file: Option<u32>,
    /// In an OpenMP runtime, where a thread spins while it has no work.
    pub is_spinning: bool,
}

impl Code {
    /// Buffered reads and writes run in the kernel.
    pub fn is_io(&self) -> bool {
        self.state == ThreadState::Io || (self.state == ThreadState::Kernel && self.file.is_some())
    }
}

/// Whose code a place is. The later, the likelier that the user can change it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    /// A language's runtime or standard library, or a library without symbols.
    System,
    /// One that serves many programs, such as BLAS, PETSc or NumPy.
    Library,
    /// The application, without source lines or as an installed package.
    Program,
    /// The application, with source lines.
    User,
}

/// What is known of a place besides its name.
#[derive(Clone, Copy, Debug)]
pub struct Role {
    /// Equal for the lines of one function.
    pub function: u32,
    pub owner: Owner,
    /// `main`, or a script's top level.
    pub is_entry: bool,
    pub is_region: bool,
}

/// The places of a stack that are the program's own, in the same order.
///
/// Those are the user's. If the user has written no more than the entry, they include the program that it starts.
/// Failing both, a library's named functions stand in.
pub fn own_places(roles: &[Role], places: impl Iterator<Item = u32> + Clone) -> impl Iterator<Item = u32> {
    let functions = places.clone().map(|place| roles[place as usize]).filter(|role| !role.is_region);
    let best = functions.map(|role| if role.is_entry { role.owner.min(Owner::Program) } else { role.owner }).max();
    let least = best.unwrap_or(Owner::System).max(Owner::Library);
    places.filter(move |&place| roles[place as usize].is_region || roles[place as usize].owner >= least)
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub name: String,
    /// An instrumented function that proved too short to record, so that only its first calls are there.
    pub is_throttled: bool,
}
