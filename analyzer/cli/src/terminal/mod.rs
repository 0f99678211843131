//! What the command prints, and where.

pub mod output;
pub mod progress;
