//! What a build without polars says.

use std::path::Path;

use anyhow::{Result, bail};
use rankscope_graph::Run;

pub use self::export_parquet as export_csv;

const REMEDY: &str = "this build has no SQL, Parquet or CSV. In the source folder, \
    `cargo build --release` without --no-default-features makes one that has";

pub fn query(_: super::Query) -> Result<()> {
    bail!(REMEDY)
}

pub fn export_parquet(_: &Run, _: &Path) -> Result<()> {
    bail!(REMEDY)
}
