//! Results in, words out. Nothing is measured or decided here, and no sentence is made anywhere below.
//!
//! A type whose name ends in `Text` is a result with its sentences; serialised, it is what `--json` prints.
//! [`terminal`], [`markdown`] and the report's templates only lay those out.

#![forbid(unsafe_code)]

pub mod check;
pub mod compare;
pub mod describe;
pub mod findings;
pub mod folded;
pub mod machine_profile;
pub mod markdown;
pub mod stacks;
pub mod status;
pub mod summary;
mod table;
pub mod terminal;
pub mod units;
pub mod views;
pub mod wait_chain;
pub mod warnings;
pub mod whatif;

pub use self::summary::SummaryText;
pub use self::table::TextTable;
