//! The way from an export to the real function, and the changes to other modules' imports that lead calls through us.

pub mod forwarding;
pub mod handles;
pub mod invocation;
pub mod relocations;
pub mod weak_symbols;
