//! The function profile: a bar for each of the costliest MPI functions, with its waiting set apart.

use anyhow::Result;
use plotters::style::text_anchor::HPos;
use rankscope_analysis::Summary;
use rankscope_analysis::summary::FunctionRow;
use rankscope_format::Class;
use rankscope_present::units;

use super::{Figure, Sketch, WIDTH_PX};
use crate::activity::Activity;
use crate::palette;

const MOST_BARS: usize = 11;
const ROW_PX: i32 = 27;
const KEYS_PX: i32 = 36;
const VALUES_PX: i32 = 66;
/// No font is at hand to measure text with.
const LETTER_PX: i32 = 7;

pub fn functions(summary: &Summary) -> Result<Figure> {
    let title = "Time in MPI functions";
    let is_in_run = |row: &&FunctionRow| !matches!(row.name.class(), Class::Init | Class::Finalize);
    let rows: Vec<_> = summary.functions.iter().filter(is_in_run).take(MOST_BARS).collect();
    if rows.is_empty() {
        return Figure::new(title, "MPI was only started and shut down.", None);
    }
    let bars_px = ROW_PX * rows.len() as i32;
    let mut sketch = Sketch::new(bars_px + KEYS_PX);
    draw_bars(&mut sketch, &rows);
    draw_keys(&mut sketch, &rows, bars_px + KEYS_PX / 2);
    Figure::new(title, "The costliest, summed over ranks, without start-up and shut-down.", Some(sketch))
}

fn draw_bars(sketch: &mut Sketch, rows: &[&FunctionRow]) {
    let left = rows.iter().map(|row| row.name.name().len() as i32).max().unwrap_or(0) * LETTER_PX + 24;
    let longest_s = rows.iter().map(|row| row.usage.time_s).fold(f64::MIN_POSITIVE, f64::max);
    let x_of = |seconds: f64| left + (seconds / longest_s * f64::from(WIDTH_PX - left - VALUES_PX)).round() as i32;
    for (row, index) in rows.iter().zip(0..) {
        let y = index * ROW_PX + ROW_PX / 2;
        let end = x_of(row.usage.time_s).max(left + 1);
        for (activity, right) in [(Activity::of_call(row.name), end), (Activity::Waiting, x_of(row.usage.wait_s))] {
            sketch.fill([(left, y - 8), (right, y + 8)], activity.colour());
        }
        sketch.text(row.name.name(), palette::INK, HPos::Right, (left - 10, y));
        sketch.text(&units::duration(row.usage.time_s), palette::FAINT, HPos::Left, (end + 8, y));
    }
}

fn draw_keys(sketch: &mut Sketch, rows: &[&FunctionRow], y: i32) {
    let is_drawn = |activity: &Activity| match activity {
        Activity::Waiting => rows.iter().any(|row| row.usage.wait_s > 0.0),
        _ => rows.iter().any(|row| Activity::of_call(row.name) == *activity),
    };
    let mut x = 0;
    for activity in Activity::ALL.into_iter().filter(is_drawn) {
        sketch.key((x, y), activity.colour(), activity.label());
        x += activity.label().len() as i32 * LETTER_PX + 34;
    }
}
