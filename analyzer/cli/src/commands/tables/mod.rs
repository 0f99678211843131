//! `trace-analyze query`, and `export` to Parquet and CSV, in a build with or without the feature `tables`.

#[cfg_attr(not(feature = "tables"), path = "disabled.rs")]
#[cfg_attr(feature = "tables", path = "enabled.rs")]
mod commands;

use clap::Args;

pub use self::commands::{export_csv, export_parquet, query};
use crate::input::options::Selection;

#[derive(Args)]
#[cfg_attr(not(feature = "tables"), allow(dead_code))]
pub struct Query {
    #[command(flatten)]
    selection: Selection,
    /// A SELECT over calls, messages, collectives, waits, samples, stacks and regions; without one, the tables are listed
    sql: Option<String>,
    /// Print every row as CSV
    #[arg(long)]
    csv: bool,
    /// List the tables and their columns
    #[arg(long, conflicts_with_all = ["sql", "csv"])]
    tables: bool,
}
