//! Start-up, the main loop with its iterations, and the ending.

use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, overlap, seconds};
use serde::Serialize;

use crate::efficiency::Efficiency;
use crate::main_loop;
use crate::regions::RegionRow;
use crate::replay::Replay;
use crate::window::Window;

/// An iteration that takes this many times the median is slow.
const SLOW: f64 = 1.5;
const SLOW_LISTED: usize = 10;
const REGIONS_AS_PHASES: usize = 8;
/// Longer series are averaged down to this many points.
const SERIES_POINTS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PhaseKind {
    StartUp,
    MainLoop,
    Ending,
    /// Indexes [`Run::regions`].
    Region(u32),
}

#[derive(Clone, Debug, Serialize)]
pub struct Phase {
    #[serde(skip)]
    pub kind: PhaseKind,
    /// From the start of the run.
    pub start_s: f64,
    pub duration_s: f64,
    pub efficiency: Option<Efficiency>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Iteration {
    /// From 1.
    pub number: usize,
    pub start_s: f64,
    pub duration_s: f64,
    pub load_balance: Option<f64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Iterations {
    pub count: usize,
    pub median_s: f64,
    /// The mean rank's work over the busiest's, taken in each iteration. An overload that moves shows here.
    pub load_balance: Option<f64>,
    pub slow_count: usize,
    /// The slowest first.
    pub slow: Vec<Iteration>,
    /// Each point is the mean of the iterations from its number to the next point's.
    pub series: Vec<Iteration>,
    /// One more than there are iterations.
    #[serde(skip)]
    pub boundaries: Vec<Ns>,
}

impl Iterations {
    pub fn of(run: &Run, window: &Window) -> Option<Self> {
        let boundaries = run.ranks.on(run.ranks.traced().next()?, |rank| main_loop::boundaries(rank, window));
        let count = boundaries.len().checked_sub(1).filter(|&count| count > 1)?;
        // By iteration: all ranks' work, and the busiest's.
        let include = |all: &mut (Ns, Ns), more: (Ns, Ns)| *all = (all.0.saturating_add(more.0), all.1.max(more.1));
        let add = |all: &mut Vec<(Ns, Ns)>, rank: &Rank, _| {
            all.iter_mut()
                .zip(useful_between(rank, &boundaries))
                .for_each(|(all, useful)| include(all, (useful, useful)))
        };
        let absorb =
            |all: &mut Vec<_>, more: Vec<_>| all.iter_mut().zip(more).for_each(|(all, more)| include(all, more));
        let (ranks, work) =
            (run.ranks.traced().count() as f64, run.ranks.fold(|| vec![(Ns::ZERO, Ns::ZERO); count], add, absorb));
        let over = |range: std::ops::Range<usize>| {
            let (sum, most) = work[range.clone()]
                .iter()
                .fold((0.0, 0.0), |(sum, most), work| (sum + work.0.as_f64(), most + work.1.as_f64()));
            Iteration {
                number: range.start + 1,
                start_s: seconds(boundaries[range.start].saturating_sub(run.span.start)),
                duration_s: seconds(boundaries[range.end] - boundaries[range.start]) / range.len() as f64,
                load_balance: (most > 0.0).then(|| sum / ranks / most),
            }
        };
        let length = |index: usize| boundaries[index + 1] - boundaries[index];
        let median = *(0..count).map(length).collect::<Vec<_>>().select_nth_unstable(count / 2).1;
        let mut slow: Vec<usize> =
            (0..count).filter(|&index| length(index).as_f64() > SLOW * median.as_f64()).collect();
        slow.sort_by_key(|&index| std::cmp::Reverse(length(index)));
        let step = count.div_ceil(SERIES_POINTS);
        Some(Self {
            count,
            median_s: seconds(median),
            load_balance: over(0..count).load_balance,
            slow_count: slow.len(),
            slow: slow.iter().take(SLOW_LISTED).map(|&index| over(index..index + 1)).collect(),
            series: (0..count).step_by(step).map(|index| over(index..count.min(index + step))).collect(),
            boundaries,
        })
    }
}

/// A rank's time outside MPI between each two of the ascending `boundaries`.
fn useful_between(rank: &Rank, boundaries: &[Ns]) -> Vec<Ns> {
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
            *useful += overlap(&outside, bounds[0]..bounds[1]);
        }
    });
    useful
}

/// Start-up, main loop and ending, if there is a main loop, and then the longest regions.
/// `ideal` is the replay on an instant network.
pub fn phases(
    run: &Run,
    window: &Window,
    iterations: Option<&Iterations>,
    regions: &[RegionRow],
    ideal: &Replay,
) -> Vec<Phase> {
    let mut windows: Vec<(PhaseKind, Window)> = Vec::new();
    if let Some(Iterations { boundaries, count, .. }) = iterations {
        let (first, last) = (boundaries[0], boundaries[*count]);
        windows.extend(
            [
                (PhaseKind::StartUp, Ns::ZERO..first),
                (PhaseKind::MainLoop, first..last),
                (PhaseKind::Ending, last..Ns::MAX),
            ]
            .map(|(kind, times)| (kind, window.during(times))),
        );
    }
    windows.extend(
        regions
            .iter()
            .take(REGIONS_AS_PHASES)
            .map(|row| (PhaseKind::Region(row.region), window.in_region(run, row.region))),
    );
    windows.retain(|(_, window)| window.length() > Ns::ZERO);
    if windows.is_empty() {
        return Vec::new();
    }
    let of_rank = |rank: &Rank, _| {
        let mut useful = vec![Ns::ZERO; windows.len()];
        rank.for_each_time_outside_mpi(|outside| {
            useful.iter_mut().zip(&windows).for_each(|(useful, (_, window))| *useful += window.overlap(outside.clone()))
        });
        useful
    };
    let useful = run.ranks.map(of_rank);
    let phase = |(index, (kind, window)): (usize, &(PhaseKind, Window))| Phase {
        kind: *kind,
        start_s: seconds(window.times.start - run.span.start),
        duration_s: seconds(window.length()),
        efficiency: Efficiency::new(
            &run.ranks.traced().map(|rank| useful[rank][index]).collect::<Vec<_>>(),
            ideal.length_of(window),
            window.length(),
        ),
    };
    windows.iter().enumerate().map(phase).collect()
}
