//! Replays the run with something changed: each rank keeps its order and its matches, and every call ends anew.

mod balance;
mod measured;
mod network;
mod scenario;
mod timing;
mod work;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rankscope_graph::Run;
use rankscope_graph::schedule::{Schedule, Walked};
use rankscope_model::{Code, Dependency, Ns, Rank, Rows, SiteId, WorldRank, seconds};
use serde::{Deserialize, Serialize};

pub use self::network::Network;
pub use self::scenario::{Scenario, ScenarioError};
use self::timing::{Replayed, Treatment};
use crate::sites::Sites;
use crate::window::Window;

/// Makes the computation before a site's calls shorter, on one rank or on all.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Speedup {
    pub site: SiteId,
    pub rank: Option<WorldRank>,
    /// The share of the time that remains.
    pub remaining: f64,
}

impl Speedup {
    /// Makes the sampled code that `is_chosen` picks `factor` times as fast, wherever a thread that calls MPI runs it.
    pub fn of_samples(run: &Run, is_chosen: impl Fn(&Code) -> bool, factor: f64) -> Vec<Self> {
        let chosen: Vec<bool> = run.codes.iter().map(is_chosen).collect();
        let of_rank = |rank: &Rank, number: WorldRank| {
            let mut by_site: BTreeMap<SiteId, (f64, f64)> = BTreeMap::new();
            for sample in rank.samples.iter().filter(|sample| (sample.thread as usize) < rank.threads.len()) {
                by_site.entry(sample.site).or_default().0 +=
                    if chosen[sample.code as usize] { sample.weight_ns.into() } else { 0.0 };
                by_site.entry(sample.site).or_default().1 += f64::from(sample.weight_ns);
            }
            // Time asleep or in the kernel leaves no samples, and does not shrink.
            let mut walls: BTreeMap<SiteId, f64> = BTreeMap::new();
            for rows in rank.threads.iter().filter(|_| by_site.values().any(|times| times.0 > 0.0)) {
                rank.for_each_gap(rows.clone(), |row, gap| {
                    *walls.entry(rank.arguments_of(row).site).or_default() += (gap.end - gap.start).as_f64()
                });
            }
            let speedup = move |(site, (own, sampled)): (SiteId, (f64, f64))| {
                let share = own / walls.get(&site).map_or(sampled, |wall| wall.max(sampled));
                Self { site, rank: Some(number), remaining: 1.0 - share * (1.0 - 1.0 / factor) }
            };
            by_site.into_iter().filter(|(_, times)| times.0 > 0.0).map(speedup).collect::<Vec<_>>()
        };
        run.ranks.map(of_rank).concat()
    }
}

#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub network: Option<Network>,
    /// The computation before these is spread evenly over the ranks.
    pub balanced: Sites,
    pub speedups: Vec<Speedup>,
    /// These take no time of their own, but still wait.
    pub instant: Sites,
    /// These neither take time nor wait.
    pub removed: Sites,
    /// These never wait for a receiver.
    pub posted_early: Sites,
    /// The transfers that these complete go on during the computation around them.
    pub overlapped: Sites,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Prediction {
    pub measured_s: f64,
    pub predicted_s: f64,
    /// How far the replay is off when nothing is changed.
    pub replay_error_s: f64,
}

impl Prediction {
    pub fn gain_s(&self) -> f64 {
        self.measured_s - self.predicted_s
    }
}

pub struct Replayer<'a> {
    run: &'a Run,
    window: &'a Window,
    schedule: Schedule<'a, fn(&Dependency) -> bool>,
    /// By rank of this process's share, and row: a spin that counts as a part of the test that ends it.
    /// Empty for a rank without polls.
    absorbed: Vec<Vec<bool>>,
    error_s: OnceLock<f64>,
}

/// The new start of every call, by rank of this process's share.
pub struct Replay<'a> {
    run: &'a Run,
    walked: Walked,
    gaps: Option<Vec<Vec<Ns>>>,
}

impl<'a> Replayer<'a> {
    pub fn new(run: &'a Run, window: &'a Window) -> Self {
        let absorbed = |rank: &Rank, _| {
            let mut absorbed = vec![false; if rank.spins.is_empty() { 0 } else { rank.start.len() }];
            for dependencies in rank.dependencies.chunk_by(|a, b| a.row == b.row).filter(|_| !rank.spins.is_empty()) {
                rank.spin_rows(Rows::new(rank.waiting_from(dependencies[0].row).0, dependencies[0].row))
                    .for_each(|row| absorbed[row] = true);
            }
            absorbed
        };
        let schedule = Schedule::new(run, (|_| true) as fn(&Dependency) -> bool);
        Self { run, window, schedule, absorbed: run.ranks.map_own(absorbed), error_s: OnceLock::new() }
    }

    /// The changes apply inside the window.
    pub fn replay(&self, changes: &Changes) -> Replay<'a> {
        let gaps = work::changed_gaps(self.run, self.window, changes);
        let treatments =
            SiteId::up_to(self.run.sites.len()).map(|site| Treatment::of(self.run, changes, site)).collect();
        let mut timing =
            Replayed { run: self.run, window: self.window, changes, gaps, absorbed: &self.absorbed, treatments };
        Replay { run: self.run, walked: self.schedule.walk(&mut timing), gaps: timing.gaps }
    }

    pub fn predict(&self, changes: &Changes) -> Prediction {
        let (measured_s, replay) = (seconds(self.window.length()), self.replay(changes));
        let (predicted_s, had_cycles) = (seconds(replay.length_of(self.window)), replay.walked.had_cycles);
        drop(replay);
        Prediction { measured_s, predicted_s, replay_error_s: self.error_s(had_cycles) }
    }

    /// With nothing changed, a replay can differ only where dependencies contradict the times, or where it moves spins.
    fn error_s(&self, had_cycles: bool) -> f64 {
        if let Some(&error_s) = self.error_s.get() {
            return error_s;
        }
        let has_spins = self.run.ranks.map(|rank, _| !rank.spins.is_empty()).contains(&true);
        let may_differ = had_cycles || has_spins || self.run.clock.violations_after_repair > 0;
        let error =
            may_differ.then(|| self.replay(&Changes::default()).length_of(self.window).abs_diff(self.window.length()));
        *self.error_s.get_or_init(|| seconds(error.unwrap_or(Ns::ZERO)))
    }
}

impl Replay<'_> {
    /// How long the work of a window takes now.
    pub fn length_of(&self, window: &Window) -> Ns {
        let edges = || window.parts().iter().flat_map(|part| [part.start, part.end]);
        let own = edges().map(|time| self.when_all_reach(time)).collect();
        let reached = self.run.workers().merge_each(own, |last, other| *last = other.max(*last));
        let reached: Vec<Ns> =
            reached.into_iter().zip(edges()).map(|(new, measured)| new.unwrap_or(measured)).collect();
        reached.chunks(2).map(|part| part[1].saturating_sub(part[0])).fold(Ns::ZERO, Ns::saturating_add)
    }

    /// When every rank of this process has got as far as it was at the measured `time`.
    fn when_all_reach(&self, time: Ns) -> Option<Ns> {
        let reaches = |(local_index, rank): (usize, &Rank)| {
            (0..rank.threads.len())
                .filter_map(|thread| self.when_reached(local_index, thread, time.min(rank.active.end)))
                .max()
        };
        self.run.ranks.own().iter().enumerate().filter_map(reaches).max()
    }

    fn when_reached(&self, local_index: usize, thread: usize, time: Ns) -> Option<Ns> {
        let (rank, starts) = (&self.run.ranks.own()[local_index], &self.walked.starts[local_index]);
        let rows = rank.threads[thread].indices();
        let row = rows.start + rank.start[rows.clone()].partition_point(|&start| start <= time).checked_sub(1)?;
        if row + 1 == rows.end || time == rank.start[row] {
            // Another thread that has made its last call holds nothing up.
            return Some(starts[row].saturating_add(if thread == 0 { time - rank.start[row] } else { Ns::ZERO }));
        }
        let measured_gap = rank.start[row + 1] - rank.end[row];
        let gap = self.gaps.as_ref().map_or(measured_gap, |gaps| gaps[local_index][row + 1]);
        let end = starts[row + 1].saturating_sub(gap);
        let reached = match time.checked_sub(rank.end[row]) {
            Some(into_gap) => {
                end.saturating_add(Ns((u128::from(into_gap.0) * u128::from(gap.0) / u128::from(measured_gap.0)) as u64))
            }
            None => end.saturating_sub(rank.end[row] - time),
        };
        Some(reached.max(starts[row]))
    }
}
