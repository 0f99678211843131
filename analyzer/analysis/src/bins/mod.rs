//! The profiles, cut into bins of time. The sum of some neighbouring bins is what a summary of that time would give,
//! so a viewer can follow a selection by adding, with no events and no analysis.

mod grid;
mod keys;
mod sums;
mod table;

use rankscope_graph::Run;
use rankscope_model::Ns;

pub use self::grid::Grid;
pub use self::keys::{CommunicatorKey, Keys, PathKey};
pub use self::sums::Sums;
pub use self::table::{Cell, Table};
use crate::summary::Summary;

const MOST_BINS: usize = 500;

pub struct Bins {
    /// The time that users know as 0.
    pub origin: Ns,
    /// Bin `i` lies between edges `i` and `i + 1`. One more bin, the last, holds what only the whole run counts:
    /// start-up, shut-down and calls without events.
    pub edges: Vec<Ns>,
    /// No part of the run was left out by request.
    pub is_whole: bool,
    pub keys: Keys,
    pub sums: Sums,
}

impl Bins {
    /// With bins as fine as about `cells` pairs of a row and a bin allow. Rows are bounded for any run.
    pub fn of(run: &Run, summary: &Summary, cells: usize) -> Self {
        let keys = Keys::of(run, summary);
        let grid = Grid::new(run.span.start, &summary.window, (cells / keys.rows_expected).clamp(1, MOST_BINS));
        let sums = Sums::of(run, &grid, &keys);
        Self { origin: run.span.start, edges: grid.edges(), is_whole: summary.window.is_whole, keys, sums }
    }
}
