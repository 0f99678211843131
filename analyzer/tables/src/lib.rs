//! A run's events as tables, to query with SQL or to write as Parquet or CSV. The only crate that names polars.

#![forbid(unsafe_code)]

mod calls;
mod collectives;
mod csv;
mod export;
mod messages;
mod query;
mod regions;
mod samples;
mod source;
mod stacks;
mod table;
mod waits;

use std::io;

use polars_core::error::PolarsError;

pub use self::export::{Format, export};
pub use self::query::{Answer, Query};
pub use self::table::{Heading, Table};

pub const TABLES: [&dyn Table; 7] = [
    &calls::TABLE,
    &messages::TABLE,
    &collectives::TABLE,
    &waits::TABLE,
    &samples::TABLE,
    &stacks::TABLE,
    &regions::TABLE,
];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0}")]
    Refused(String),
}

impl From<PolarsError> for Error {
    fn from(error: PolarsError) -> Self {
        if let PolarsError::IO { error, .. } = &error {
            return io::Error::new(error.kind(), error.to_string()).into();
        }
        // The rest is a query plan, or a list of only those columns that were built.
        let text = error.to_string();
        let reason = text.lines().next().and_then(|line| line.split("; valid columns").next());
        Self::Refused(reason.unwrap_or_default().trim_end_matches(['.', ':']).into())
    }
}
