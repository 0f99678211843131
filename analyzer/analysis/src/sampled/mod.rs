//! What ran between the MPI calls, from samples of each thread's program counter.

mod thread_teams;

use std::collections::BTreeMap;

use rankscope_graph::Run;
use rankscope_model::{Code, Rank, Sample, WorldRank};
use serde::{Deserialize, Serialize};

pub use self::thread_teams::{ThreadTeam, ThreadTeams};
use crate::location::Location;
use crate::window::Window;

/// CPU time by function and line.
#[derive(Default, Serialize, Deserialize)]
pub struct Hot(pub(crate) BTreeMap<u32, f64>);

impl Hot {
    pub fn add<'a>(&mut self, run: &Run, samples: impl IntoIterator<Item = &'a Sample>, factor: f64) {
        for sample in samples.into_iter().filter(|sample| !run.codes[sample.code as usize].is_spinning) {
            *self.0.entry(sample.code).or_default() += factor * f64::from(sample.weight_ns);
        }
    }

    fn absorb(&mut self, other: &Self) {
        other.0.iter().for_each(|(&code, time)| *self.0.entry(code).or_default() += time);
    }

    /// Each function's hottest line and whole time, the most first.
    pub fn functions(&self, run: &Run) -> Vec<(Code, f64)> {
        let mut by_function: BTreeMap<u32, (Code, f64, f64)> = BTreeMap::new();
        for (code, &time) in self.0.iter().map(|(&code, time)| (run.codes[code as usize], time)) {
            let (hottest, its_time, total) = by_function.entry(code.function).or_insert((code, time, 0.0));
            *total += time;
            if time > *its_time {
                (*hottest, *its_time) = (code, time);
            }
        }
        let mut functions: Vec<(Code, f64)> = by_function.into_values().map(|(code, _, total)| (code, total)).collect();
        functions.sort_by(|a, b| b.1.total_cmp(&a.1));
        functions
    }
}

/// The application's CPU time outside MPI in one function, on all threads.
#[derive(Clone, Debug, Serialize)]
pub struct FunctionTime {
    /// Its hottest line.
    #[serde(flatten)]
    pub at: Location,
    pub time_s: f64,
    /// On the rank where it takes longest.
    pub max_s: f64,
    pub max_rank: WorldRank,
}

/// The costliest first. `samples` picks those of a rank that count.
pub fn profile<'a, I: Iterator<Item = &'a Sample>>(
    run: &'a Run,
    samples: impl Fn(WorldRank) -> I + Sync,
) -> Vec<FunctionTime> {
    let of_rank = |_: &Rank, rank: WorldRank| {
        let mut hot = Hot::default();
        hot.add(run, samples(rank), 1.0);
        hot
    };
    let ranks: Vec<Hot> = run.ranks.map(of_rank);
    let (mut all, mut most) = (Hot::default(), BTreeMap::<u32, (f64, WorldRank)>::new());
    for (hot, rank) in ranks.iter().zip(WorldRank::in_order()) {
        all.absorb(hot);
        for (code, time) in hot.functions(run) {
            let most = most.entry(code.function).or_default();
            *most = if time > most.0 { (time, rank) } else { *most };
        }
    }
    let row = |(code, time): (Code, f64)| {
        let (max, max_rank) = most[&code.function];
        FunctionTime { at: Location::from(run.sampled_place(&code)), time_s: time / 1e9, max_s: max / 1e9, max_rank }
    };
    all.functions(run).into_iter().map(row).collect()
}

pub fn in_window<'a>(rank: &'a Rank, window: &'a Window) -> impl Iterator<Item = &'a Sample> {
    window.parts().iter().flat_map(|part| rank.samples_in(part))
}
