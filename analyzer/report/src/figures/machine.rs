//! What a machine's MPI can do: times against size, their histograms, and the two views of overlap.

use anyhow::Result;
use plotters::style::text_anchor::HPos;
use rankscope_core::units;
use rankscope_core::yardstick::{Link, Overlap, Transfer, Yardstick};

use super::{Figure, Sketch, WIDTH_PX};
use crate::palette::{self, Colour};

const LEFT_PX: i32 = 80;
const RIGHT_PX: i32 = WIDTH_PX - 40;
const TOP_PX: i32 = 12;
const BOTTOM_PX: i32 = 250;
const KEY_ROW_PX: i32 = 22;
const HEIGHT_PX: i32 = BOTTOM_PX + 4 * KEY_ROW_PX;
const KEYS_IN_ROW: usize = 3;
const MOST_LABELS: usize = 6;
const COLOURS: [Colour; 6] = [
    palette::POINT_TO_POINT,
    palette::WAITING,
    palette::COLLECTIVE,
    palette::FILES,
    palette::STUCK,
    palette::OTHER_MPI,
];

type Points = Vec<(f64, f64)>;
type Label = fn(f64) -> String;

/// Logarithmic, over whole powers of ten.
struct Axis {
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

    fn pixel(&self, value: f64) -> i32 {
        let share = (value.log10() - f64::from(self.powers[0])) / f64::from(self.powers[1] - self.powers[0]);
        self.pixels[0] + (share * f64::from(self.pixels[1] - self.pixels[0])).round() as i32
    }

    fn ticks(&self) -> impl Iterator<Item = f64> {
        let step = ((self.powers[1] - self.powers[0]) as usize).div_ceil(MOST_LABELS);
        (self.powers[0]..=self.powers[1]).step_by(step).map(|power| 10f64.powi(power))
    }
}

fn draw_axes(sketch: &mut Sketch, points: &[(f64, f64)], labels: [Label; 2]) -> [Axis; 2] {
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

fn key_position(index: usize) -> (i32, i32) {
    let (row, column) = ((index / KEYS_IN_ROW) as i32, (index % KEYS_IN_ROW) as i32);
    (column * WIDTH_PX / KEYS_IN_ROW as i32, BOTTOM_PX + KEY_ROW_PX * (2 + row))
}

fn lines(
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

fn size(bytes: f64) -> String {
    units::bytes(bytes.round() as u64)
}

fn times(name: &str, link: &Link) -> Result<Figure> {
    let curve = |name: &str, time: fn(&Transfer) -> f64| {
        (name.to_owned(), link.sizes.iter().map(|size| (size.bytes as f64, time(size))).collect())
    };
    let series = vec![
        curve("median", |size| size.one_way.median_s),
        curve("99%", |size| size.one_way.p99_s),
        curve("loop average", |size| size.loop_average_s),
        curve("all pairs, median", |size| size.all_pairs.median_s),
    ];
    lines("One-way time", format!("By message size, {name}."), [size, units::duration], series)
}

fn histograms(name: &str, link: &Link) -> Result<Figure> {
    let columns = || link.sizes.iter().filter(|size| size.bytes.is_power_of_two());
    let bins =
        || columns().flat_map(|size| size.one_way.histogram.iter().map(move |&(from_s, count)| (size, from_s, count)));
    let corners =
        |size: &Transfer, from_s: f64| [(size.bytes as f64, from_s), (1.8 * size.bytes as f64, 2f64.sqrt() * from_s)];
    let all: Points = bins().flat_map(|(size, from_s, _)| corners(size, from_s)).collect();
    let shares = [(0.0, "under 1%"), (0.01, "from 1%"), (0.05, "from 5%"), (0.2, "from 20%"), (0.5, "from 50%")];
    let mut sketch = Sketch::new(HEIGHT_PX);
    let [x, y] = draw_axes(&mut sketch, &all, [size, units::duration]);
    for (size, from_s, count) in bins() {
        let level = shares.iter().rposition(|share| count as f64 >= share.0 * size.one_way.count as f64).unwrap_or(0);
        sketch
            .fill(corners(size, from_s).map(|corner| (x.pixel(corner.0), y.pixel(corner.1))), palette::AMOUNTS[level]);
    }
    for (index, (share, colour)) in shares.iter().zip(palette::AMOUNTS).enumerate() {
        sketch.key(key_position(index), colour, share.1);
    }
    Figure::new(
        "Histograms",
        format!("Each column shows how the one-way times of a size are spread, {name}."),
        Some(sketch),
    )
}

fn overlap(name: &str, all: &[Overlap]) -> Result<[Figure; 2]> {
    let series = |points: fn(&Overlap) -> Points| {
        all.iter().rev().take(COLOURS.len()).map(|overlap| (units::bytes(overlap.bytes), points(overlap))).collect()
    };
    let phases = series(|all| all.post_work_wait.iter().skip(1).map(|row| (row.work_s, row.inside_mpi_s())).collect());
    let polls = series(|all| all.polling.iter().map(|row| (row.availability, row.bytes_per_s)).collect());
    let level =
        format!("{name}: time inside MPI against the work between post and wait. A level line means no overlap.");
    let trade = format!("{name}: bandwidth against the share of the processor that is left, as MPI_Test gets rarer.");
    Ok([
        lines("Post, work, wait", level, [units::duration; 2], phases)?,
        lines(
            "Polling",
            trade,
            [|share| format!("{}%", (1e4 * share).round() / 100.0), |rate| size(rate) + "/s"],
            polls,
        )?,
    ])
}

pub fn machine(yardstick: &Yardstick) -> Result<Vec<Figure>> {
    let mut figures = Vec::new();
    for (name, link) in yardstick.links() {
        figures.extend([times(name, link)?, histograms(name, link)?]);
    }
    for (name, all) in yardstick.overlaps().filter(|(_, all)| !all.is_empty()) {
        figures.extend(overlap(&name, all)?);
    }
    let collectives = yardstick.collectives.iter().map(|times| {
        let points = times.sizes.iter().filter_map(|size| Some((size.bytes as f64, size.last_rank_s?)));
        (format!("MPI_{:?}", times.operation), points.collect())
    });
    let caption = "From the agreed start to the last rank's return, by the size for each peer.".into();
    figures.push(lines("Collectives", caption, [size, units::duration], collectives.collect())?);
    Ok(figures)
}
