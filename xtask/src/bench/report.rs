//! How soon a large report opens, and how smoothly it zooms. `tests/browser/bench.js` does the measuring.

use anyhow::Result;

use super::harness::Harness;
use crate::{checks, packages, shell};

pub fn report(harness: &Harness) -> Result<()> {
    packages::install(checks::BROWSER_PACKAGES)?;
    checks::install_node_modules()?;
    shell::run(checks::at_root("node tests/browser/bench.js").env("TRACE_ANALYZE", &harness.trace_analyze))
}
