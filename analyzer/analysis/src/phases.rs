//! Start-up, the main loop and the ending.

use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, seconds};
use serde::Serialize;

use crate::efficiency::Efficiency;
use crate::iterations::Iterations;
use crate::regions::RegionRow;
use crate::replay::Replay;
use crate::window::Window;

const REGIONS_AS_PHASES: usize = 8;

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
