//! Traces waiting back to what caused it, with the delay costs of Böhme, Geimer, Wolf and Arnold,
//! "Identifying the root causes of wait states in large-scale parallel applications" (ICPP 2010).
//!
//! Waits are taken latest first. Each is shared, with the cost that later waits have passed to it, between the
//! late rank's excess time per activity since the two last synchronised, and the late rank's own waits.

mod excess;
mod order;
mod tally;
mod tracing;

use std::collections::BTreeMap;
use std::ops::AddAssign;

use rankscope_graph::Run;
use rankscope_model::{CallRef, Pattern, SiteId, WorldRank};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use self::excess::{Comparison, ExcessFunction};
pub(crate) use self::order::WaitOrder;
pub(crate) use self::tally::Tally;
use crate::activity::Activity;
use crate::contention::CpuContention;
use crate::roles::Roles;
use crate::window::Window;

/// A sum of fractions of nanoseconds. It is kept in fixed point, so that the order of the terms does not matter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cost(u128);

impl Cost {
    const STEPS_IN_NS: f64 = 1024.0;

    #[inline]
    pub(crate) fn of(ns: f64) -> Self {
        let steps = ns * Self::STEPS_IN_NS + 0.5;
        // The narrow conversion is far quicker.
        Self(if steps < i64::MAX as f64 { (steps as i64).max(0) as u128 } else { (steps as u128).min(1 << 96) })
    }

    pub fn ns(self) -> f64 {
        self.0 as f64 / Self::STEPS_IN_NS
    }
}

impl AddAssign for Cost {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

/// The waiting that one activity causes, summed over the waiting ranks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cause {
    pub cost: Cost,
    /// The part felt by ranks that waited for the late one itself, not down a chain.
    pub direct: Cost,
    /// By late rank.
    pub by_rank: FxHashMap<WorldRank, Cost>,
    /// The part of that in which transfers stood still.
    pub stalls_by_rank: FxHashMap<WorldRank, Cost>,
    /// By the site and pattern of the waits that it causes directly.
    pub felt: FxHashMap<(SiteId, Pattern), Cost>,
    /// The activity's time on the late ranks and on their waiters, over the compared intervals.
    pub late_time: u128,
    pub waiter_time: u128,
    /// The largest share of one wait, and that wait: of equal ones, the first.
    worst: Option<(Cost, std::cmp::Reverse<(rankscope_model::Ns, CallRef)>)>,
    /// The samples of the intervals in which it was the largest part of the late rank's extra work.
    pub sampled: Comparison,
}

impl Cause {
    pub fn worst(&self) -> Option<CallRef> {
        self.worst.map(|(_, wait)| wait.0.1)
    }

    fn absorb(&mut self, other: Self) {
        self.cost += other.cost;
        self.direct += other.direct;
        other.by_rank.into_iter().for_each(|(rank, cost)| *self.by_rank.entry(rank).or_default() += cost);
        other.stalls_by_rank.into_iter().for_each(|(rank, cost)| *self.stalls_by_rank.entry(rank).or_default() += cost);
        other.felt.into_iter().for_each(|(wait, cost)| *self.felt.entry(wait).or_default() += cost);
        self.late_time += other.late_time;
        self.waiter_time += other.waiter_time;
        self.worst = self.worst.max(other.worst);
        self.sampled.absorb(&other.sampled);
    }
}

pub fn costs_by_rank<'a>(parts: impl IntoIterator<Item = &'a FxHashMap<WorldRank, Cost>>) -> BTreeMap<WorldRank, f64> {
    let mut costs = BTreeMap::new();
    for (&rank, cost) in parts.into_iter().flatten() {
        *costs.entry(rank).or_default() += cost.ns();
    }
    costs
}

/// The ranks that cause at least a quarter of the waiting that the worst one does.
pub fn late_ranks(costs: &BTreeMap<WorldRank, f64>) -> Vec<WorldRank> {
    const NAMED: f64 = 0.25;
    let most = costs.values().copied().fold(0.0, f64::max);
    costs.iter().filter(|(_, cost)| **cost >= NAMED * most).map(|(&rank, _)| rank).collect()
}

/// The peers that are not among the late ranks, which are in order.
pub fn on_time(late: &[WorldRank], peers: &[WorldRank]) -> Vec<WorldRank> {
    peers.iter().copied().filter(|rank| late.binary_search(rank).is_err()).collect()
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Causes {
    pub by_activity: BTreeMap<Activity, Cause>,
    /// With all costs and `machine`, this sums to the waiting in the window.
    pub unexplained: Cost,
    /// What late ranks lost by waiting for a processor, or on a slower one.
    pub machine: Cost,
    /// The second part of that.
    pub slower_processors: Cost,
}

impl Causes {
    pub(crate) fn of(run: &Run, window: &Window, order: WaitOrder, contention: &CpuContention, roles: &Roles) -> Self {
        run.workers().merge(tracing::own_causes(run, window, order, contention, roles.idle_master), |all, more| {
            more.by_activity
                .into_iter()
                .for_each(|(activity, cause)| all.by_activity.entry(activity).or_default().absorb(cause));
            all.unexplained += more.unexplained;
            all.machine += more.machine;
            all.slower_processors += more.slower_processors;
        })
    }
}
