//! Load balance: a column for each rank, split into its states outside MPI, waiting and the rest of its time.

use anyhow::Result;
use plotters::style::text_anchor::HPos;
use rankscope_analysis::Summary;
use rankscope_analysis::profile::RankProfile;
use rankscope_model::{Ns, ThreadState};
use rankscope_present::{describe, units};

use super::plot::{BOTTOM_PX, KEY_ROW_PX, KEYS_IN_ROW, TOP_PX, key_position};
use super::{Figure, Sketch, WIDTH_PX};
use crate::activity::Activity;
use crate::palette::{self, Colour};

const MOST_COLUMNS: usize = 128;
const MOST_LABELS: usize = 8;
const LEFT_PX: i32 = 70;

pub fn balance(summary: &Summary) -> Result<Figure> {
    let (title, length) = ("Load balance", summary.window.length());
    if length == Ns::ZERO {
        return Figure::new(title, "The trace has no events.", None);
    }
    let ranks_per_column = summary.ranks.div_ceil(MOST_COLUMNS);
    let columns = summary.ranks.div_ceil(ranks_per_column);
    let x_of = |column: usize| LEFT_PX + column as i32 * (WIDTH_PX - LEFT_PX - 10) / columns as i32;
    let y_of = |ns: f64| BOTTOM_PX - ((ns / length.as_f64()).min(1.0) * f64::from(BOTTOM_PX - TOP_PX)).round() as i32;
    let gap_px = (x_of(1) - x_of(0)) / 6;

    let is_found = |&state: &ThreadState| summary.profile.ranks.iter().any(|rank| rank.states[state] > 0.0);
    let states = Vec::from_iter(ThreadState::ALL.into_iter().filter(is_found));
    let key = |&state: &ThreadState| (describe::state(state), Activity::of_state(state).colour());
    let in_mpi = [("waiting", palette::WAITING), ("the rest of MPI", palette::POINT_TO_POINT)];
    let parts: Vec<(&str, Colour)> = states.iter().map(key).chain(in_mpi).collect();

    // The keys lie a row lower than a plot's, beneath the axis's name.
    let mut sketch = Sketch::new(key_position(parts.len() - 1 + KEYS_IN_ROW).1 + KEY_ROW_PX);
    for (column, ranks) in summary.profile.ranks.chunks(ranks_per_column).enumerate() {
        let mean = |ns_of: &dyn Fn(&RankProfile) -> f64| ranks.iter().map(ns_of).sum::<f64>() / ranks.len() as f64;
        let outside = states.iter().map(|&state| mean(&|rank| rank.states[state] * 1e9));
        let mut level = 0.0;
        for (ns, &(_, colour)) in outside.chain([mean(&|rank| rank.usage.wait.as_f64()), f64::INFINITY]).zip(&parts) {
            sketch.fill([(x_of(column) + gap_px, y_of(level + ns)), (x_of(column + 1) - gap_px, y_of(level))], colour);
            level += ns;
        }
        if column % columns.div_ceil(MOST_LABELS) == 0 {
            let at = ((x_of(column) + x_of(column + 1)) / 2, BOTTOM_PX + 12);
            sketch.text(&(column * ranks_per_column).to_string(), palette::FAINT, HPos::Center, at);
        }
    }
    for ns in [Ns::ZERO, length / 2, length] {
        let label = units::duration(units::seconds(ns));
        sketch.text(&label, palette::FAINT, HPos::Right, (LEFT_PX - 8, y_of(ns.as_f64())));
    }
    sketch.text("rank", palette::FAINT, HPos::Center, ((LEFT_PX + WIDTH_PX) / 2, BOTTOM_PX + 30));
    for (&(label, colour), index) in parts.iter().zip(KEYS_IN_ROW..) {
        sketch.key(key_position(index), colour, label);
    }
    let caption = match ranks_per_column {
        1 => "The time of each rank.".into(),
        ranks => format!("The mean time of each block of {ranks} ranks."),
    };
    Figure::new(title, caption, Some(sketch))
}
