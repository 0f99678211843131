//! How busy the threads of hybrid ranks were.

use std::collections::BTreeMap;

use rankscope_graph::Run;
use rankscope_model::WorldRank;
use serde::{Deserialize, Serialize};

use super::{Hot, Spot, in_window};
use crate::profile::Profile;
use crate::window::Window;

/// A thread with less of the window in CPU time is housekeeping, and no member of the team.
const MEMBER_SHARE: f64 = 0.01;

/// The threads of one rank, over the time that it spent outside MPI. The three shares sum to 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ThreadTeam {
    pub rank: WorldRank,
    pub threads: u32,
    pub busy: f64,
    /// In the OpenMP runtime.
    pub spinning: f64,
    /// Blocked, or waiting for a processor.
    pub idle: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct ThreadTeams {
    /// The busy share of all their threads' time outside MPI. Multiply the parallel efficiency by it.
    pub efficiency: f64,
    pub ranks: Vec<ThreadTeam>,
}

impl ThreadTeams {
    /// `None` unless some rank computes on several threads.
    pub fn of(run: &Run, window: &Window, profile: &Profile) -> Option<Self> {
        let team = |rank: &rankscope_model::Rank, number: WorldRank| {
            let mut by_thread: BTreeMap<u32, [f64; 2]> = BTreeMap::new();
            for sample in in_window(rank, window).filter(|it| run.codes[it.code as usize].state.uses_processor()) {
                let is_spinning = run.codes[sample.code as usize].is_spinning;
                // The team also spins while the main thread is in MPI, which the MPI figures already count.
                if !is_spinning
                    || rank.threads.is_empty()
                    || rank.rows_touching(0, &(sample.time..sample.time)).is_empty()
                {
                    by_thread.entry(sample.thread).or_default()[usize::from(is_spinning)] +=
                        f64::from(sample.weight_ns);
                }
            }
            by_thread
                .retain(|&thread, times| thread == 0 || times[0] + times[1] >= MEMBER_SHARE * window.length().as_f64());
            let available = by_thread.len() as f64 * profile.ranks[number].useful.as_f64();
            (by_thread.len() > 1 && available > 0.0).then(|| {
                let [busy, spinning] =
                    [0, 1].map(|state| by_thread.values().map(|times| times[state]).sum::<f64>() / available);
                let (busy, spinning) = (busy.min(1.0), spinning.min(1.0 - busy.min(1.0)));
                (
                    ThreadTeam {
                        rank: number,
                        threads: by_thread.len() as u32,
                        busy,
                        spinning,
                        idle: 1.0 - busy - spinning,
                    },
                    available,
                )
            })
        };
        let (ranks, available): (Vec<ThreadTeam>, Vec<f64>) = run.ranks.map(team).into_iter().flatten().unzip();
        let busy: f64 = ranks.iter().zip(&available).map(|(team, available)| team.busy * available).sum();
        (!ranks.is_empty()).then(|| Self { efficiency: busy / available.iter().sum::<f64>(), ranks })
    }

    /// The function that the main threads run most beyond their teams' mean, with that time summed over ranks.
    pub fn least_shared(&self, run: &Run, window: &Window) -> Option<Spot> {
        let of_rank = |rank: &rankscope_model::Rank, number: WorldRank| {
            let mut alone = Hot::default();
            if let Ok(index) = self.ranks.binary_search_by_key(&number, |team| team.rank) {
                alone.add(run, in_window(rank, window).filter(|sample| sample.thread == 0), 1.0);
                alone.add(run, in_window(rank, window), -1.0 / f64::from(self.ranks[index].threads));
            }
            alone
        };
        let mut alone = Hot::default();
        run.ranks.map(of_rank).iter().for_each(|hot| alone.absorb(hot));
        Spot::innermost(run, &alone.0)
    }
}
