//! The subcommands, each with its own options.

pub mod bench;
pub mod check;
pub mod compare;
pub mod export;
pub mod figure;
pub mod launch;
pub mod pack;
pub mod serve;
pub mod status;
pub mod tables;
pub mod verdict;
pub mod whatif;
