//! The application's code: source locations, call sites, sampled lines and regions.

use rankscope_format::Function;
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
    /// From the caller to `main`.
    pub stack: Stack,
}

/// A line that samples fell on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Code {
    /// Never empty. The tracer samples no callers, so it has that one line.
    pub stack: Stack,
    /// Equal for the lines of one function.
    pub function: u32,
    /// In an OpenMP runtime, where a thread spins while it has no work.
    pub is_spinning: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Region {
    pub name: String,
    /// An instrumented function that proved too short to record, so that only its first calls are there.
    pub is_throttled: bool,
}
