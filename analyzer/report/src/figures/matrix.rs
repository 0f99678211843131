//! The communication matrix: who sent how much to whom.

use anyhow::Result;
use plotters::style::text_anchor::HPos;
use rankscope_analysis::Summary;
use rankscope_analysis::profile::Traffic;
use rankscope_model::Ns;
use rankscope_present::units;

use super::{Figure, Sketch};
use crate::palette::{self, AMOUNTS};

const MOST_BINS: usize = 64;
const MOST_LABELS: usize = 8;
/// With more bins than this, a cell has no room for its value.
const MOST_BINS_WITH_VALUES: usize = 4;
const SIDE_PX: usize = 288;
const LEFT_PX: i32 = 76;
const TOP_PX: i32 = 42;

#[derive(Clone, Copy)]
pub enum Measure {
    Messages,
    Bytes,
    Time,
    Wait,
}

impl Measure {
    fn of(self, pair: &Traffic) -> u64 {
        match self {
            Self::Messages => pair.messages,
            Self::Bytes => pair.bytes,
            Self::Time => pair.time.0,
            Self::Wait => pair.wait.0,
        }
    }

    fn in_words(self, amount: u64) -> String {
        match self {
            Self::Messages => units::count(amount),
            Self::Bytes => units::bytes(amount),
            Self::Time | Self::Wait => units::duration(units::seconds(Ns(amount))),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Messages => "messages",
            Self::Bytes => "data",
            Self::Time => "time in flight",
            Self::Wait => "waiting",
        }
    }
}

/// Square, with senders as rows. A bin is a run of neighbouring ranks.
struct Matrix {
    measure: Measure,
    ranks_per_bin: usize,
    bins: usize,
    /// `None` where no message went.
    amounts: Vec<Option<u64>>,
}

pub fn matrix_of(summary: &Summary, measure: Measure) -> Result<Figure> {
    let title = "Who sends to whom";
    if summary.profile.traffic.is_empty() {
        let caption: String = match summary.messages.unmatched_sends + summary.messages.unmatched_receives {
            0 => "The trace holds no point-to-point messages.".into(),
            ends => format!(
                "No message was matched: the trace lacks the other end of {}.",
                units::counted(ends, "point-to-point operation")
            ),
        };
        return Figure::new(title, caption, None);
    }
    let matrix = Matrix::of(summary.ranks, &summary.profile.traffic, measure);
    let caption = match matrix.ranks_per_bin {
        1 => format!("Point-to-point {} between each pair of ranks.", measure.name()),
        ranks => format!("Point-to-point {} between blocks of {ranks} ranks.", measure.name()),
    };
    let mut sketch = Sketch::new(TOP_PX + SIDE_PX as i32 + 2);
    matrix.draw_cells(&mut sketch);
    matrix.draw_axes(&mut sketch);
    matrix.draw_scale(&mut sketch);
    Figure::new(title, caption, Some(sketch))
}

impl Matrix {
    fn of(ranks: usize, traffic: &[Traffic], measure: Measure) -> Self {
        let ranks_per_bin = ranks.div_ceil(MOST_BINS);
        let bins = ranks.div_ceil(ranks_per_bin);
        let mut amounts = vec![None::<u64>; bins * bins];
        for pair in traffic {
            let (row, column) = (pair.sender.index() / ranks_per_bin, pair.receiver.index() / ranks_per_bin);
            let cell = &mut amounts[row * bins + column];
            *cell = Some(cell.unwrap_or(0).saturating_add(measure.of(pair)));
        }
        Self { measure, ranks_per_bin, bins, amounts }
    }

    /// The most that each shade stands for.
    fn shade_limits(&self) -> [u64; AMOUNTS.len()] {
        let most = u128::from(self.amounts.iter().flatten().copied().max().unwrap_or(0));
        std::array::from_fn(|shade| (most * (shade as u128 + 1) / AMOUNTS.len() as u128) as u64)
    }

    fn corner(&self, row: usize, column: usize) -> (i32, i32) {
        (LEFT_PX + (column * SIDE_PX / self.bins) as i32, TOP_PX + (row * SIDE_PX / self.bins) as i32)
    }

    fn half_cell_px(&self) -> i32 {
        (SIDE_PX / self.bins / 2) as i32
    }

    fn draw_cells(&self, sketch: &mut Sketch) {
        let (limits, half) = (self.shade_limits(), self.half_cell_px());
        for (cell, amount) in self.amounts.iter().enumerate().filter_map(|(cell, amount)| Some((cell, (*amount)?))) {
            let (row, column) = (cell / self.bins, cell % self.bins);
            let (x, y) = self.corner(row, column);
            let shade = limits.partition_point(|&limit| limit < amount);
            sketch.fill([(x, y), self.corner(row + 1, column + 1)], AMOUNTS[shade]);
            if self.bins <= MOST_BINS_WITH_VALUES {
                let ink = if shade > AMOUNTS.len() / 2 { palette::RULE } else { palette::INK };
                sketch.text(&self.measure.in_words(amount), ink, HPos::Center, (x + half, y + half));
            }
        }
        sketch.outline([self.corner(0, 0), self.corner(self.bins, self.bins)]);
    }

    fn draw_axes(&self, sketch: &mut Sketch) {
        // Longer numbers would run into each other.
        let labels = if self.bins * self.ranks_per_bin > 10_000 { MOST_LABELS / 2 } else { MOST_LABELS };
        for bin in (0..self.bins).step_by(self.bins.div_ceil(labels)) {
            let (rank, (x, y)) = ((bin * self.ranks_per_bin).to_string(), self.corner(bin, bin));
            sketch.text(&rank, palette::FAINT, HPos::Center, (x + self.half_cell_px(), TOP_PX - 11));
            sketch.text(&rank, palette::FAINT, HPos::Right, (LEFT_PX - 8, y + self.half_cell_px()));
        }
        let middle = SIDE_PX as i32 / 2;
        sketch.text("receiver", palette::FAINT, HPos::Center, (LEFT_PX + middle, 10));
        sketch.sideways("sender", (18, TOP_PX + middle));
    }

    fn draw_scale(&self, sketch: &mut Sketch) {
        let left = LEFT_PX + SIDE_PX as i32 + 28;
        sketch.text(self.measure.name(), palette::INK, HPos::Left, (left, TOP_PX - 11));
        let mut shades: Vec<_> = AMOUNTS.into_iter().zip(self.shade_limits()).collect();
        shades.dedup_by_key(|(_, limit)| *limit);
        for ((colour, limit), index) in shades.into_iter().rev().zip(0..) {
            sketch.key((left, TOP_PX + 10 + 22 * index), colour, &format!("up to {}", self.measure.in_words(limit)));
        }
    }
}

#[cfg(test)]
mod tests {
    use rankscope_model::WorldRank;

    use super::*;

    #[test]
    fn many_ranks_are_binned_and_no_byte_is_lost() {
        let ring = |rank| Traffic {
            sender: WorldRank(rank),
            receiver: WorldRank((rank + 1) % 1000),
            messages: 1,
            bytes: 8,
            ..Traffic::default()
        };
        let matrix = Matrix::of(1000, &(0..1000).map(ring).collect::<Vec<_>>(), Measure::Bytes);
        assert_eq!((matrix.ranks_per_bin, matrix.bins), (16, 63));
        assert_eq!(matrix.amounts[..3], [Some(15 * 8), Some(8), None]);
        assert_eq!(matrix.amounts.iter().flatten().sum::<u64>(), 8000);
    }
}
