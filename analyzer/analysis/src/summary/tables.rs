//! The profile in the units and names that users see.

use std::collections::BTreeMap;

use rankscope_format::{Class, Function};
use rankscope_graph::Run;
use rankscope_model::{Anomaly, Ending, Ns, Pattern, Rank, RankMetadata, ThreadState, seconds};
use serde::Serialize;

use crate::profile::{Profile, StateTimes, Usage};
use crate::window::Window;

/// All traced ranks' time in the window. All but the last two parts sum to it.
#[derive(Clone, Debug, Serialize)]
pub struct TimeSplit {
    /// These eight are the states of the ranks' main threads outside MPI; `io_s` includes MPI-IO.
    pub computing_s: f64,
    pub io_s: f64,
    pub sleep_s: f64,
    pub lock_s: f64,
    pub child_s: f64,
    pub kernel_s: f64,
    pub queued_s: f64,
    pub unknown_s: f64,
    pub waiting_s: f64,
    /// In MPI and not waiting; with start-up and shut-down, as far as they reach into the window.
    pub communicating_s: f64,
    /// In calls that never returned.
    pub stuck_s: f64,
    /// In the tracer's own pauses.
    pub tracer_s: f64,
    pub outside_mpi_s: f64,
    pub mpi_io_s: f64,
}

impl TimeSplit {
    pub(super) fn of(run: &Run, window: &Window, profile: &Profile) -> Self {
        use ThreadState::*;
        // A rank that died spends no more time.
        let lifetime = |rank: &RankMetadata| {
            window.overlap(
                Ns::ZERO
                    ..if rank.ending == Ending::Finalized || rank.life.is_some_and(|life| life.time >= window.times.end)
                    {
                        Ns::MAX
                    } else {
                        rank.active.end
                    },
            )
        };
        let outside_mpi_s: f64 = profile.ranks.iter().map(|rank| seconds(rank.useful)).sum();
        let in_mpi =
            (run.ranks.all_metadata().map(|rank| seconds(lifetime(rank))).sum::<f64>() - outside_mpi_s).max(0.0);
        // Threads that wait at once would count twice.
        let waiting_s: f64 = profile
            .ranks
            .iter()
            .map(|rank| seconds(rank.usage.wait.min(window.length().saturating_sub(rank.useful))))
            .sum();
        let stuck = |rank: &Rank, _| {
            rank.last_calls
                .iter()
                .filter(|last| last.in_progress)
                .map(|last| window.overlap(rank.times(last.row)))
                .max()
        };
        let stuck_s = seconds(run.ranks.map(stuck).into_iter().flatten().fold(Ns::ZERO, Ns::saturating_add));
        let rest_s = (in_mpi - waiting_s - stuck_s).max(0.0);
        let tracer_s = profile.ranks.iter().map(|rank| seconds(rank.tracer)).sum::<f64>().min(rest_s);
        let file_calls = run.sites.iter().zip(&profile.by_site).filter(|(site, _)| site.function.is_io());
        let in_file_calls_s =
            file_calls.fold(0.0, |sum, (_, usage)| sum + seconds(usage.time.saturating_sub(usage.wait)));
        let mpi_io_s = in_file_calls_s.min(rest_s - tracer_s);
        let mut states = StateTimes::default();
        profile.ranks.iter().for_each(|rank| states += rank.states);
        Self {
            computing_s: states[Computing],
            io_s: states[Io] + mpi_io_s,
            sleep_s: states[Sleep],
            lock_s: states[Lock],
            child_s: states[Child],
            kernel_s: states[Kernel],
            queued_s: states[Queued],
            unknown_s: states[Unknown],
            waiting_s,
            communicating_s: rest_s - tracer_s - mpi_io_s,
            stuck_s,
            tracer_s,
            outside_mpi_s,
            mpi_io_s,
        }
    }

    pub fn in_state_s(&self, state: ThreadState) -> f64 {
        let Self { computing_s, io_s, sleep_s, lock_s, child_s, kernel_s, queued_s, unknown_s, .. } = *self;
        [computing_s, io_s, sleep_s, lock_s, child_s, kernel_s, queued_s, unknown_s][state as usize]
    }

    pub fn total_s(&self) -> f64 {
        self.outside_mpi_s + self.mpi_io_s + self.waiting_s + self.communicating_s + self.stuck_s + self.tracer_s
    }
}

/// Point-to-point.
#[derive(Clone, Debug, Serialize)]
pub struct Messages {
    pub matched: u64,
    pub bytes: u64,
    pub unmatched_sends: u64,
    pub unmatched_receives: u64,
}

impl Messages {
    pub(super) fn of(run: &Run, profile: &Profile) -> Self {
        Self {
            matched: profile.traffic.iter().map(|pair| pair.messages).sum(),
            bytes: profile.traffic.iter().fold(0, |sum, pair| sum.saturating_add(pair.bytes)),
            unmatched_sends: run.anomalies.count(Anomaly::UnmatchedSends),
            unmatched_receives: run.anomalies.count(Anomaly::UnmatchedReceives),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct WaitRow {
    pub pattern: Pattern,
    pub time_s: f64,
    pub by_rank_s: Vec<f64>,
    /// A part of `late_sender`'s time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrong_order_s: Option<f64>,
}

impl WaitRow {
    pub(super) fn all(profile: &Profile) -> Vec<Self> {
        let row = |&pattern: &Pattern| {
            let by_rank = profile.ranks.iter().map(|rank| rank.by_pattern.get(&pattern).copied().unwrap_or(Ns::ZERO));
            let time = by_rank.clone().fold(Ns::ZERO, Ns::saturating_add);
            let wrong_order_s = (pattern == Pattern::LateSender)
                .then(|| profile.ranks.iter().map(|rank| seconds(rank.wrong_order)).sum());
            (time > Ns::ZERO).then(|| Self {
                pattern,
                time_s: seconds(time),
                by_rank_s: by_rank.map(seconds).collect(),
                wrong_order_s,
            })
        };
        let mut rows: Vec<Self> = Pattern::ALL.iter().filter_map(row).collect();
        rows.sort_by(|a, b| b.time_s.total_cmp(&a.time_s));
        rows
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct UsageColumns {
    pub calls: u64,
    pub time_s: f64,
    pub wait_s: f64,
    pub bytes: u64,
}

impl From<Usage> for UsageColumns {
    fn from(usage: Usage) -> Self {
        Self { calls: usage.calls, time_s: seconds(usage.time), wait_s: seconds(usage.wait), bytes: usage.bytes }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct FunctionRow {
    pub name: Function,
    #[serde(flatten)]
    pub usage: UsageColumns,
}

impl FunctionRow {
    pub(super) fn all(run: &Run, profile: &Profile) -> Vec<Self> {
        let mut by_function: BTreeMap<Function, Usage> = BTreeMap::new();
        for (site, &usage) in run.sites.iter().zip(&profile.by_site) {
            if usage != Usage::default() && site.function.class() != Class::Tracer {
                *by_function.entry(site.function).or_default() += usage;
            }
        }
        let mut rows: Vec<Self> =
            by_function.into_iter().map(|(name, usage)| Self { name, usage: usage.into() }).collect();
        rows.sort_by(|a, b| b.usage.time_s.total_cmp(&a.usage.time_s));
        rows
    }
}
