//! Plots on two logarithmic axes, with their keys beneath.

use anyhow::Result;
use plotters::style::text_anchor::HPos;

use super::{Figure, Sketch, WIDTH_PX};
use crate::palette::{self, Colour};

pub const LEFT_PX: i32 = 80;
pub const RIGHT_PX: i32 = WIDTH_PX - 40;
pub const TOP_PX: i32 = 12;
pub const BOTTOM_PX: i32 = 250;
pub const KEY_ROW_PX: i32 = 22;
pub const HEIGHT_PX: i32 = BOTTOM_PX + 4 * KEY_ROW_PX;
pub const KEYS_IN_ROW: usize = 3;
const MOST_LABELS: usize = 6;
pub const COLOURS: [Colour; 6] = [
    palette::POINT_TO_POINT,
    palette::WAITING,
    palette::COLLECTIVE,
    palette::FILES,
    palette::STUCK,
    palette::OTHER_MPI,
];

pub type Points = Vec<(f64, f64)>;
type Label = fn(f64) -> String;

/// Logarithmic, over whole powers of ten.
pub struct Axis {
    powers: [i32; 2],
    pixels: [i32; 2],
}

impl Axis {
    fn over(values: impl Iterator<Item = f64>, pixels: [i32; 2]) -> Self {
        let (least, most) =
            values.fold((f64::MAX, f64::MIN_POSITIVE), |(least, most), value| (least.min(value), most.max(value)));
        let first = least.min(most).log10().floor() as i32;
        Self { powers: [first, (most.log10().ceil() as i32).max(first + 1)], pixels }
    }

    pub fn pixel(&self, value: f64) -> i32 {
        let share = (value.log10() - f64::from(self.powers[0])) / f64::from(self.powers[1] - self.powers[0]);
        self.pixels[0] + (share * f64::from(self.pixels[1] - self.pixels[0])).round() as i32
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        let step = ((self.powers[1] - self.powers[0]) as usize).div_ceil(MOST_LABELS);
        (self.powers[0]..=self.powers[1]).step_by(step).map(|power| 10f64.powi(power))
    }
}

pub fn draw_axes(sketch: &mut Sketch, points: &[(f64, f64)], labels: [Label; 2]) -> [Axis; 2] {
    let x = Axis::over(points.iter().map(|point| point.0), [LEFT_PX, RIGHT_PX]);
    let y = Axis::over(points.iter().map(|point| point.1), [BOTTOM_PX, TOP_PX]);
    for tick in x.ticks() {
        sketch.text(&labels[0](tick), palette::FAINT, HPos::Center, (x.pixel(tick), BOTTOM_PX + 16));
    }
    for tick in y.ticks() {
        sketch.outline([LEFT_PX, RIGHT_PX].map(|x| (x, y.pixel(tick))));
        sketch.text(&labels[1](tick), palette::FAINT, HPos::Right, (LEFT_PX - 8, y.pixel(tick)));
    }
    [x, y]
}

pub fn key_position(index: usize) -> (i32, i32) {
    let (row, column) = ((index / KEYS_IN_ROW) as i32, (index % KEYS_IN_ROW) as i32);
    (column * WIDTH_PX / KEYS_IN_ROW as i32, BOTTOM_PX + KEY_ROW_PX * (2 + row))
}

pub fn lines(
    title: &'static str,
    caption: String,
    labels: [Label; 2],
    mut series: Vec<(String, Points)>,
) -> Result<Figure> {
    series.iter_mut().for_each(|(_, points)| points.retain(|&(x, y)| x > 0.0 && y > 0.0));
    series.retain(|(_, points)| !points.is_empty());
    let all: Points = series.iter().flat_map(|(_, points)| points.clone()).collect();
    let mut sketch = Sketch::new(HEIGHT_PX);
    let [x, y] = draw_axes(&mut sketch, &all, labels);
    for (index, ((name, points), colour)) in series.iter().zip(COLOURS).enumerate() {
        sketch.line(points.iter().map(|point| (x.pixel(point.0), y.pixel(point.1))).collect(), colour);
        sketch.key(key_position(index), colour, name);
    }
    Figure::new(title, caption, (!all.is_empty()).then_some(sketch))
}
