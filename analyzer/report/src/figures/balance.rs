//! Load balance: a column for each rank, split into computing, waiting and the rest of its time.

use anyhow::Result;
use plotters::style::text_anchor::HPos;
use rankscope_analysis::Summary;
use rankscope_analysis::profile::RankProfile;
use rankscope_model::Ns;
use rankscope_present::units;

use super::{Figure, Sketch, WIDTH_PX};
use crate::palette::{self, Colour};

const MOST_COLUMNS: usize = 128;
const MOST_LABELS: usize = 8;
const LEFT_PX: i32 = 70;
const TOP_PX: i32 = 40;
const BOTTOM_PX: i32 = 260;
const PARTS: [(&str, Colour); 3] =
    [("computing", palette::COMPUTING), ("waiting", palette::WAITING), ("the rest", palette::POINT_TO_POINT)];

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

    let mut sketch = Sketch::new(BOTTOM_PX + 42);
    for (column, ranks) in summary.profile.ranks.chunks(ranks_per_column).enumerate() {
        let mean =
            |of: fn(&RankProfile) -> Ns| ranks.iter().map(|it| of(it).as_f64()).sum::<f64>() / ranks.len() as f64;
        let (computing, waiting) = (mean(|rank| rank.useful), mean(|rank| rank.usage.wait));
        let levels = [0.0, computing, computing + waiting, length.as_f64()].map(y_of);
        for ((_, colour), ends) in PARTS.into_iter().zip(levels.windows(2)) {
            sketch.fill([(x_of(column) + gap_px, ends[1]), (x_of(column + 1) - gap_px, ends[0])], colour);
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
    PARTS
        .into_iter()
        .zip(0..)
        .for_each(|((label, colour), index)| sketch.key((LEFT_PX + 110 * index, 14), colour, label));
    let caption = match ranks_per_column {
        1 => "The time of each rank.".into(),
        ranks => format!("The mean time of each block of {ranks} ranks."),
    };
    Figure::new(title, caption, Some(sketch))
}
