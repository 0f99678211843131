//! Resident memory over time: that of the largest ranks, and that of the fullest hosts against their limits.

use std::cmp::Reverse;

use anyhow::Result;
use plotters::style::text_anchor::HPos;
use rankscope_analysis::Summary;
use rankscope_analysis::memory::{HostMemory, Memory};
use rankscope_present::units;

use super::plot::{BOTTOM_PX, COLOURS, HEIGHT_PX, LEFT_PX, RIGHT_PX, TOP_PX, key_position};
use super::{Figure, Sketch};
use crate::palette::{self, Colour};

/// One key is left for the median, or the limit.
const MOST_LINES: usize = COLOURS.len() - 1;
const LONGEST_KEY: usize = 22;

struct Line {
    key: String,
    colour: Colour,
    /// For each step of time; 0 once the processes have ended.
    values: Vec<f64>,
}

pub fn memory(summary: &Summary, memory: &Memory) -> Result<Vec<Figure>> {
    [Some(of_ranks(summary, memory)), of_hosts(summary, memory)].into_iter().flatten().collect()
}

fn of_ranks(summary: &Summary, memory: &Memory) -> Result<Figure> {
    let mut ranks = Vec::from_iter(&memory.ranks);
    ranks.sort_by_key(|rank| Reverse(rank.peak_bytes));
    let (largest, steps) = (ranks[0], ranks[0].resident_bytes.len());
    let mut caption = format!("Rank {} has the highest peak, {}.", largest.rank, units::bytes(largest.peak_bytes));
    let mut lines = Vec::from_iter(ranks.iter().take(MOST_LINES).zip(COLOURS).map(|(rank, colour)| Line {
        key: format!("rank {}", rank.rank),
        colour,
        values: rank.resident_bytes.iter().map(|&bytes| bytes as f64).collect(),
    }));
    if ranks.len() > MOST_LINES {
        let median = |step: usize| {
            let mut sizes = Vec::from_iter(ranks.iter().map(|rank| rank.resident_bytes[step]));
            *sizes.select_nth_unstable(ranks.len() / 2).1 as f64
        };
        lines.push(Line { key: "median rank".into(), colour: palette::INK, values: (0..steps).map(median).collect() });
        caption += &format!(" These are the {MOST_LINES} largest of {}.", units::counted(ranks.len() as u64, "rank"));
    }
    Figure::new("Memory of ranks", caption, Some(draw(summary, &lines, |bytes| units::bytes(bytes as u64))))
}

/// `None` if no limit is known.
fn of_hosts(summary: &Summary, memory: &Memory) -> Option<Result<Figure>> {
    let share = |host: &HostMemory, bytes: u64| bytes as f64 / host.limit_bytes as f64;
    let mut hosts = Vec::from_iter(memory.hosts.iter().filter(|host| host.limit_bytes > 0));
    hosts.sort_by(|one, other| share(other, other.peak_bytes).total_cmp(&share(one, one.peak_bytes)));
    let fullest = hosts.first()?;
    let mut caption = format!(
        "The ranks on {} hold up to {} of the {} that {}. Shared memory counts for each rank.",
        units::shortened(&fullest.host),
        units::bytes(fullest.peak_bytes),
        units::bytes(fullest.limit_bytes),
        if fullest.is_limited_by_cgroup { "their control group allows" } else { "it has" },
    );
    if hosts.len() > MOST_LINES {
        caption += &format!(" These are the {MOST_LINES} fullest of {}.", units::counted(hosts.len() as u64, "host"));
    }
    let mut lines = Vec::from_iter(hosts.iter().take(MOST_LINES).zip(COLOURS).map(|(host, colour)| Line {
        key: host.host.chars().take(LONGEST_KEY).collect(),
        colour,
        values: host.resident_bytes.iter().map(|&bytes| share(host, bytes)).collect(),
    }));
    lines.push(Line { key: "the limit".into(), colour: palette::INK, values: vec![1.0; fullest.resident_bytes.len()] });
    Some(Figure::new("Memory of hosts", caption, Some(draw(summary, &lines, units::percent))))
}

/// On linear axes, from nothing to the largest value.
fn draw(summary: &Summary, lines: &[Line], label: fn(f64) -> String) -> Sketch {
    let most = lines.iter().flat_map(|line| &line.values).copied().fold(f64::MIN_POSITIVE, f64::max);
    let x_of = |share: f64| LEFT_PX + (share * f64::from(RIGHT_PX - LEFT_PX)).round() as i32;
    let y_of = |share: f64| BOTTOM_PX - (share * f64::from(BOTTOM_PX - TOP_PX)).round() as i32;
    let length_s = units::seconds(summary.window.times.end - summary.window.times.start);
    let mut sketch = Sketch::new(HEIGHT_PX);
    for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
        let time = units::duration(summary.from_s + share * length_s);
        sketch.text(&time, palette::FAINT, HPos::Center, (x_of(share), BOTTOM_PX + 16));
        sketch.outline([LEFT_PX, RIGHT_PX].map(|x| (x, y_of(share))));
        sketch.text(&label(share * most), palette::FAINT, HPos::Right, (LEFT_PX - 8, y_of(share)));
    }
    // The first is the most important, so it is drawn last.
    for (index, Line { key, colour, values }) in lines.iter().enumerate().rev() {
        let alive = values.iter().rposition(|&value| value > 0.0).map_or(0, |last| last + 1);
        let ends = |step: usize| {
            [step, step + 1].map(|edge| (x_of(edge as f64 / values.len() as f64), y_of(values[step] / most)))
        };
        sketch.line((0..alive).flat_map(ends).collect(), *colour);
        sketch.key(key_position(index), *colour, key);
    }
    sketch
}
