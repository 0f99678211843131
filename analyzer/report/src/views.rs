//! The views of a time range: the binned profiles, as one block for `viewer/views.js` to sum.

use anyhow::Result;
use askama::Template;
use rankscope_analysis::Summary;
use rankscope_analysis::bins::Bins;
use rankscope_graph::Run;
use rankscope_present::views::Views;

use crate::timeline::block;

/// Pairs of a row and a bin. Most are empty, and a full one takes about 15 bytes.
const CELLS: usize = 300_000;
/// One bin always fits, since the analysis bounds the rows and their labels.
const MOST_BYTES: usize = 5_000_000;

#[derive(Template)]
#[template(path = "views.html")]
struct Section {
    block: String,
}

pub fn html(run: &Run, summary: &Summary) -> Result<String> {
    let mut cells = CELLS;
    loop {
        let block = block::pack(&serde_json::to_vec(&Views::of(run, Bins::of(run, summary, cells)))?);
        if block.len() <= MOST_BYTES || cells == 0 {
            return Ok(Section { block }.render()?);
        }
        cells /= 4;
    }
}
