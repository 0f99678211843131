//! The bottlenecks worth reporting, the greatest gain first.
//!
//! `delays` explains time lost waiting, `mpi_costs` time spent in MPI itself, `outside_mpi` time in which ranks neither
//! call MPI nor compute, and `threads` idle threads. `ranking` chooses among what they propose.

mod cause_group;
mod culprit;
mod delays;
mod evidence;
mod late_code;
mod machine_overlap;
mod mpi_costs;
mod outside_mpi;
mod queues;
mod ranking;
mod serial_section;
mod threads;

use rankscope_graph::Run;
use rankscope_model::{CallRef, Ns, SiteId, WorldRank};
use serde::Serialize;

pub use self::culprit::Culprit;
pub use self::evidence::{BoundThreads, CostlyCalls, Delay, Evidence, Felt, IdleThreads, LateCode, SerialSection};
pub(crate) use self::machine_overlap::machine_overlap;
use crate::causes::Causes;
use crate::contention::CpuContention;
use crate::location::Location;
use crate::machine_profile::Overlap;
use crate::profile::{Profile, Usage};
use crate::replay::{Prediction, Replayer};
use crate::roles::Roles;
use crate::sampled::{CodeKind, ThreadTeams};
use crate::window::Window;

/// Of all ranks' time.
const WORTH_REPORTING: f64 = 0.03;
/// Runs shorter than this are all start-up noise.
const LEAST_COST_S: f64 = 100e-6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    Imbalance,
    SerialSection,
    OverloadedRole,
    SerialChain,
    BusyMaster,
    NeedlessBarrier,
    LateReceives,
    NoProgress,
    NoOverlap,
    SlowCall,
    TinyMessages,
    Polling,
    HeavyTransfers,
    ScatteredData,
    LongQueues,
    Pickling,
    SlowIo,
    Sleeping,
    Locks,
    ChildProcesses,
    KernelTime,
    IdleThreads,
    BoundThreads,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: FindingKind,
    pub evidence: Evidence,
    /// Summed over ranks.
    pub cost_s: f64,
    /// Of all ranks' time.
    pub share: f64,
    /// Of this finding's own remedy.
    pub prediction: Prediction,
    pub waiting_at: Option<Location>,
    pub cause: Culprit,
    /// The call in which it was felt most.
    pub worst: Option<CallRef>,
    /// For a finding about overlap: what a measured machine does with transfers of that size.
    pub machine_overlap: Option<Overlap>,
}

impl Finding {
    fn new(
        facts: &Facts,
        kind: FindingKind,
        evidence: Evidence,
        cost_ns: f64,
        prediction: Prediction,
        cause: Culprit,
    ) -> Self {
        let (cost_s, share) = (cost_ns / 1e9, facts.share(cost_ns));
        Self { kind, evidence, cost_s, share, prediction, waiting_at: None, cause, worst: None, machine_overlap: None }
    }

    fn felt_at(self, run: &Run, site: SiteId, worst: Option<CallRef>) -> Self {
        Self { waiting_at: run.caller(site).map(Location::from), worst, ..self }
    }

    /// Whether the prediction leaves out what the remedy itself would cost.
    pub fn is_best_case(&self) -> bool {
        use FindingKind::*;
        !matches!(self.kind, Imbalance | SerialSection | NeedlessBarrier | LateReceives | BoundThreads)
    }
}

/// What findings are drawn from.
pub(crate) struct Facts<'a> {
    pub run: &'a Run,
    pub window: &'a Window,
    pub profile: &'a Profile,
    pub causes: &'a Causes,
    pub replayer: &'a Replayer<'a>,
    pub contention: &'a CpuContention,
    pub teams: Option<&'a ThreadTeams>,
    pub roles: &'a Roles,
    /// By code.
    pub kinds: &'a [CodeKind],
}

impl Facts<'_> {
    fn traced_ranks(&self) -> usize {
        self.run.ranks.traced().count().max(1)
    }

    /// Of all ranks' time.
    fn share(&self, cost_ns: f64) -> f64 {
        cost_ns / (self.window.length().max(Ns(1)).as_f64() * self.traced_ranks() as f64)
    }

    fn is_worth_reporting(&self, cost_ns: f64) -> bool {
        self.share(cost_ns) >= WORTH_REPORTING && cost_ns / 1e9 >= LEAST_COST_S
    }

    /// Whether so many ranks are late that chance may decide which.
    fn is_most_ranks(&self, late: &[WorldRank]) -> bool {
        late.len() > 1 && 2 * late.len() > self.traced_ranks()
    }

    /// The ranks that lose at a site at least a tenth of what the worst does.
    fn where_felt(&self, site: SiteId, lost: impl Fn(&Usage) -> Ns) -> Felt {
        let losses = || self.profile.ranks.iter().map(|rank| rank.by_site.get(&site).map(&lost));
        let most = losses().flatten().max().unwrap_or(Ns::ZERO);
        let losing = losses().zip(WorldRank::in_order()).filter(|(lost, _)| lost.is_some_and(|lost| lost >= most / 10));
        Felt { site, ranks: losing.map(|(_, rank)| rank).collect() }
    }
}

pub(crate) fn find(facts: &Facts) -> Vec<Finding> {
    let mpi_costs = mpi_costs::gather(facts);
    let groups = cause_group::gather(facts, |site| mpi_costs.iter().any(|mpi_cost| mpi_cost.sites.contains(&site)));
    let in_mpi =
        || mpi_costs.into_iter().filter_map(|mpi_cost| mpi_costs::candidate(facts, mpi_cost)).collect::<Vec<_>>();
    let (delays, mut candidates) = facts.run.workers().join(|| delays::diagnose(facts, groups), in_mpi);
    candidates.extend(delays.candidates);
    candidates.extend(outside_mpi::all(facts, &candidates, &delays.in_sections));
    candidates.extend(threads::bound_threads(facts).or_else(|| threads::idle_threads(facts)));
    ranking::rank(facts, candidates)
}
