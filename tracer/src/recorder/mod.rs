//! The state of a traced rank: what its threads share, each thread's lanes, and the watcher thread.

pub mod crash;
pub mod lanes;
pub mod marks;
pub mod process;
pub mod watcher;
pub mod wrong_launcher;
