//! The trace on disk. This is the only code that knows the bytes; `docs/trace-format.md` describes them.
//!
//! The tracer writes with [`stream::Stream`] and [`frame`]; the analyzer reads with [`store`] and [`read_rank`];
//! tests and importers make traces through the same encoder with [`synthetic`].

#![forbid(unsafe_code)]

pub mod events;
pub mod folder;
pub mod frame;
pub mod function;
pub mod index;
pub mod item;
pub mod journal;
pub mod limits;
pub mod live;
pub mod members;
pub mod os_text;
pub mod read_at;
mod reader;
pub mod record;

pub mod secrets;
pub mod size;
pub mod store;
pub mod stream;
pub mod synthetic;
mod table;
pub mod threads;
mod ticks;
mod varint;

pub use function::{Class, Collective, Form, Function};
pub use item::{Arguments, CommRank};
pub use members::Members;
pub use reader::{Gap, LastCall, RankFiles, RankTrace, ReadError, read_rank};
pub use ticks::Ticks;

/// Marks a branch of the tracer's hot path as rare, so that the compiler lays its code aside.
#[cold]
#[inline(always)]
pub fn rarely() {}
