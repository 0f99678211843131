//! Replays the run with something changed: each rank keeps its order and its matches, and every call ends anew.

mod balance;
mod latency;
mod measured;
mod network;
mod scenario;
mod speedup;
mod steps;
mod timing;
mod work;

use std::sync::OnceLock;

use rankscope_graph::Run;
use rankscope_graph::schedule::{Schedule, Walked};
use rankscope_model::{Dependency, Ns, Rank, Rows, SiteId, seconds};
use serde::Serialize;

pub use self::balance::Balance;
pub use self::latency::LatencyTolerance;
pub use self::network::Network;
pub use self::scenario::{Scenario, ScenarioError};
pub use self::speedup::Speedup;
use self::timing::{Replayed, Treatment};
use crate::sites::Sites;
use crate::window::Window;

#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub network: Option<Network>,
    /// Each message takes this much longer than it did.
    pub added_latency: Ns,
    pub balance: Option<Balance>,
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

impl Changes {
    /// Both at once. Of two networks or two ways to balance, the first holds.
    pub fn and(&self, other: &Self) -> Self {
        Self {
            network: self.network.as_ref().or(other.network.as_ref()).cloned(),
            added_latency: self.added_latency + other.added_latency,
            balance: self.balance.as_ref().or(other.balance.as_ref()).cloned(),
            speedups: [&self.speedups[..], &other.speedups].concat(),
            instant: self.instant.or(&other.instant),
            removed: self.removed.or(&other.removed),
            posted_early: self.posted_early.or(&other.posted_early),
            overlapped: self.overlapped.or(&other.overlapped),
        }
    }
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

    /// Of the measured time.
    pub fn gain(&self) -> f64 {
        self.gain_s() / self.measured_s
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
