//! The main loop's iterations: how long each takes, how well it uses the ranks, and what the slow ones do.

mod nest;
mod occasional;
mod period;
mod sequence;

use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, seconds};
use serde::Serialize;

use self::nest::Nest;
pub use self::occasional::OccasionalWork;
use crate::location::Location;
use crate::window::Window;

/// An iteration that takes this many times the median is slow.
const SLOW: f64 = 1.5;
const SLOW_LISTED: usize = 10;
/// Longer series are averaged down to this many points.
const SERIES_POINTS: usize = 1000;

#[derive(Clone, Debug, Serialize)]
pub struct InnerLoop {
    pub function: Option<String>,
    /// In the whole window.
    pub count: usize,
}

#[derive(Clone, Debug, Serialize)]
pub struct Iteration {
    /// From 1.
    pub number: usize,
    pub start_s: f64,
    pub duration_s: f64,
    pub load_balance: Option<f64>,
    /// The share of all ranks' time that is outside MPI.
    pub efficiency: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Iterations {
    pub count: usize,
    /// The function whose calls repeat.
    pub function: Option<String>,
    /// The loops that take most of an iteration, each inside the one before.
    pub inner: Vec<InnerLoop>,
    pub median_s: f64,
    /// The mean rank's work over the busiest's, taken in each iteration. An overload that moves shows here.
    pub load_balance: Option<f64>,
    pub slow_count: usize,
    /// The slowest first.
    pub slow: Vec<Iteration>,
    /// What slow iterations run and the others do not, the longest first.
    pub occasional: Vec<OccasionalWork>,
    /// The median efficiency of the first quarter of the iterations, and of the last.
    pub efficiency_trend: [f64; 2],
    /// Each point is the mean of the iterations from its number to the next point's.
    pub series: Vec<Iteration>,
    /// One more than there are iterations.
    #[serde(skip)]
    pub boundaries: Vec<Ns>,
}

impl Iterations {
    pub fn of(run: &Run, window: &Window) -> Option<Self> {
        let Nest { boundaries, loops } =
            run.ranks.on(run.ranks.traced().next()?, |rank| Nest::of(run, rank, window))?;
        let function = |place: Option<u32>| Location::from(&run.places[place? as usize]).function;
        let count = boundaries.len().checked_sub(1).filter(|&count| count > 1)?;
        // By iteration: all ranks' work, and the busiest's.
        let include = |all: &mut (Ns, Ns), more: (Ns, Ns)| *all = (all.0.saturating_add(more.0), all.1.max(more.1));
        let add = |all: &mut Vec<(Ns, Ns)>, rank: &Rank, _| {
            all.iter_mut()
                .zip(useful_between(rank, window, &boundaries))
                .for_each(|(all, useful)| include(all, (useful, useful)))
        };
        let absorb =
            |all: &mut Vec<_>, more: Vec<_>| all.iter_mut().zip(more).for_each(|(all, more)| include(all, more));
        let (ranks, work) =
            (run.ranks.traced().count() as f64, run.ranks.fold(|| vec![(Ns::ZERO, Ns::ZERO); count], add, absorb));
        // A pause, or time outside the chosen region, does not make an iteration slow.
        let length_of = |range: Range<usize>| window.overlap(boundaries[range.start]..boundaries[range.end]);
        let over = |range: Range<usize>| {
            let (sum, most) = work[range.clone()]
                .iter()
                .fold((0.0, 0.0), |(sum, most), work| (sum + work.0.as_f64(), most + work.1.as_f64()));
            Iteration {
                number: range.start + 1,
                start_s: seconds(boundaries[range.start].saturating_sub(run.span.start)),
                duration_s: seconds(length_of(range.clone())) / range.len() as f64,
                load_balance: (most > 0.0).then(|| sum / ranks / most),
                efficiency: sum / ranks / length_of(range).max(Ns(1)).as_f64(),
            }
        };
        let length = |index: usize| length_of(index..index + 1);
        let median = *(0..count).map(length).collect::<Vec<_>>().select_nth_unstable(count / 2).1;
        let mut slow: Vec<usize> =
            (0..count).filter(|&index| length(index).as_f64() > SLOW * median.as_f64()).collect();
        let occasional = OccasionalWork::all(run, &boundaries, &slow);
        slow.sort_by_key(|&index| std::cmp::Reverse(length(index)));
        let step = count.div_ceil(SERIES_POINTS);
        let series = Vec::from_iter((0..count).step_by(step).map(|index| over(index..count.min(index + step))));
        let typical = |points: &[Iteration]| {
            let mut efficiencies = Vec::from_iter(points.iter().map(|point| point.efficiency));
            *efficiencies.select_nth_unstable_by(points.len() / 2, f64::total_cmp).1
        };
        let quarter = series.len().div_ceil(4);
        Some(Self {
            count,
            function: function(loops[0].0),
            inner: loops[1..].iter().map(|&(place, count)| InnerLoop { function: function(place), count }).collect(),
            occasional,
            efficiency_trend: [&series[..quarter], &series[series.len() - quarter..]].map(typical),
            median_s: seconds(median),
            load_balance: over(0..count).load_balance,
            slow_count: slow.len(),
            slow: slow.iter().take(SLOW_LISTED).map(|&index| over(index..index + 1)).collect(),
            series,
            boundaries,
        })
    }
}

/// A rank's time outside MPI between each two of the ascending `boundaries`.
fn useful_between(rank: &Rank, window: &Window, boundaries: &[Ns]) -> Vec<Ns> {
    let mut useful = vec![Ns::ZERO; boundaries.len().saturating_sub(1)];
    let mut first = 0;
    rank.for_each_time_outside_mpi(|outside| {
        while boundaries.get(first + 1).is_some_and(|&end| end <= outside.start) {
            first += 1;
        }
        for (useful, bounds) in useful[first..]
            .iter_mut()
            .zip(boundaries[first..].windows(2))
            .take_while(|(_, bounds)| bounds[0] < outside.end)
        {
            *useful += window.overlap(outside.start.max(bounds[0])..outside.end.min(bounds[1]));
        }
    });
    useful
}
