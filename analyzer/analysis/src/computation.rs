//! Which of a rank's calls a window covers.

use rankscope_model::{Rank, Rows};

use crate::window::Window;

/// The rows of a thread that a window counts, and the one that ends the last computation in it.
pub(crate) fn rows_in(rank: &Rank, thread: usize, window: &Window) -> Rows {
    let all = rank.threads[thread].clone();
    if window.is_whole {
        return all;
    }
    let mut rows = rank.rows_touching(thread, &window.times);
    rows.end = Rows::new(rows.end, all.end).find(|&row| !rank.is_tracer_work(row)).map_or(all.end, |row| row + 1);
    rows
}
