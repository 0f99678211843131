//! What ran between the MPI calls, from samples of each thread's stack and state.

mod call_tree;
mod contrast;
mod kinds;
mod spot;
mod thread_teams;

use std::collections::BTreeMap;

use rankscope_graph::Run;
use rankscope_model::{Code, Rank, Sample, WorldRank};
use serde::{Deserialize, Serialize};

pub use self::call_tree::{CallTrees, Doing, TimedStack, TreeRow, is_in_trees, timed_stacks};
pub(crate) use self::contrast::{Contrast, Section};
pub use self::kinds::CodeKind;
pub use self::spot::Spot;
pub(crate) use self::spot::{candidates, noise};
pub use self::thread_teams::{ThreadTeam, ThreadTeams};
use crate::location::Location;
use crate::window::Window;
pub use crate::window::in_window;

/// Time by code.
#[derive(Default, Serialize, Deserialize)]
pub struct Hot(pub(crate) BTreeMap<u32, f64>);

impl Hot {
    pub(crate) fn of_all_states<'a>(samples: impl Iterator<Item = &'a Sample>) -> Self {
        let mut hot = Self::default();
        samples.for_each(|sample| *hot.0.entry(sample.code).or_default() += f64::from(sample.weight_ns));
        hot
    }

    pub(crate) fn total(&self) -> f64 {
        self.0.values().sum()
    }

    /// Takes only the samples of work on a processor.
    pub fn add<'a>(&mut self, run: &Run, samples: impl IntoIterator<Item = &'a Sample>, factor: f64) {
        let is_work = |code: &Code| code.state.uses_processor() && !code.is_spinning;
        for sample in samples.into_iter().filter(|sample| is_work(&run.codes[sample.code as usize])) {
            *self.0.entry(sample.code).or_default() += factor * f64::from(sample.weight_ns);
        }
    }

    pub(crate) fn absorb(&mut self, other: &Self) {
        other.0.iter().for_each(|(&code, time)| *self.0.entry(code).or_default() += time);
    }

    /// Each running function's hottest line and whole time, the most first.
    fn functions(&self, run: &Run) -> Vec<(u32, f64)> {
        let mut by_function: BTreeMap<u32, Vec<(u32, f64)>> = BTreeMap::new();
        for (line, &time) in self.0.iter().map(|(&code, time)| (run.codes[code as usize].leaf, time)) {
            by_function.entry(run.function_at(line)).or_default().push((line, time));
        }
        let summed =
            |lines: Vec<(u32, f64)>| Some((heaviest(lines.iter().copied())?, lines.iter().map(|line| line.1).sum()));
        let mut functions: Vec<(u32, f64)> = by_function.into_values().filter_map(summed).collect();
        functions.sort_by(|a, b| b.1.total_cmp(&a.1));
        functions
    }
}

/// The program's own function in which the threads that start MPI spend most time, with the libraries that it calls.
pub(crate) fn hottest(run: &Run, window: &Window) -> Option<Spot> {
    let add = |all: &mut BTreeMap<u32, u64>, rank: &Rank, _| {
        let samples = in_window(rank, window).filter(|sample| sample.thread == 0);
        samples.for_each(|sample| *all.entry(sample.code).or_default() += u64::from(sample.weight_ns))
    };
    let all = run
        .ranks
        .fold(BTreeMap::new, add, |all, more| more.into_iter().for_each(|it| *all.entry(it.0).or_default() += it.1));
    Spot::innermost(run, &all.into_iter().map(|(code, time)| (code, time as f64)).collect())
}

/// The key with the greatest sum.
pub(crate) fn heaviest<K: Ord>(times: impl Iterator<Item = (K, f64)>) -> Option<K> {
    let mut sums: BTreeMap<K, f64> = BTreeMap::new();
    times.for_each(|(key, time)| *sums.entry(key).or_default() += time);
    sums.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).map(|(key, _)| key)
}

/// The CPU time outside MPI in one function, without those that it calls, on all threads.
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
        for (line, time) in hot.functions(run) {
            let most = most.entry(run.function_at(line)).or_default();
            *most = if time > most.0 { (time, rank) } else { *most };
        }
    }
    let row = |(line, time): (u32, f64)| {
        let (max, max_rank) = most[&run.function_at(line)];
        FunctionTime { at: Location::from(&run.places[line as usize]), time_s: time / 1e9, max_s: max / 1e9, max_rank }
    };
    all.functions(run).into_iter().map(row).collect()
}
