//! The tables beyond the verdict. They take further passes over the run, so they are made on request.

use std::collections::BTreeMap;

use rankscope_format::Function;
use rankscope_graph::Run;
use rankscope_model::{Ns, SiteId, ThreadState, WorldRank, seconds};
use serde::Serialize;

use super::{CommunicatorRow, Summary, UsageColumns};
use crate::activity::{Activity, LocatedActivity};
use crate::causes::{ExcessFunction, costs_by_rank, late_ranks};
use crate::critical_path::{CriticalPath, Leg};
use crate::distributions::Distributions;
use crate::location::Location;
use crate::memory::{self, Memory};
use crate::overlap::{OverlapRow, overlap};
use crate::profile::{Traffic, Usage};
use crate::sampled::{self, CallTrees, FunctionTime};

/// Longer lists of activities are cut here.
const LISTED: usize = 50;

pub struct Details {
    pub causes: CauseTable,
    pub critical_path: PathTable,
    /// The application's own functions, from samples.
    pub code: Vec<FunctionTime>,
    pub call_trees: CallTrees,
    pub memory: Option<Memory>,
    pub call_paths: Vec<CallPathRow>,
    pub comms: Vec<CommunicatorRow>,
    pub by_rank: Vec<RankRow>,
    /// Point-to-point, for the pairs that exchanged any.
    pub rank_matrix: Vec<TrafficRow>,
    /// Hosts are numbered as in `job.hosts`.
    pub host_matrix: Vec<TrafficRow<u32>>,
    pub overlap: Vec<OverlapRow>,
    pub distributions: Distributions,
    pub path: CriticalPath,
}

#[derive(Clone, Debug)]
pub struct CauseTable {
    /// The waiting that each rank causes. With the next two it sums to all waiting.
    pub by_rank_s: Vec<f64>,
    pub unexplained_s: f64,
    /// Caused by ranks that were waiting for a processor.
    pub machine_s: f64,
    pub slower_processors_s: f64,
    pub activities: Vec<CauseRow>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CauseRow {
    #[serde(flatten)]
    pub what: LocatedActivity,
    pub cost_s: f64,
    /// The part not passed down a chain of waits.
    pub direct_s: f64,
    pub ranks: Vec<WorldRank>,
    /// The function with the greatest excess, where samples tell.
    pub code: Option<Location>,
}

#[derive(Clone, Debug)]
pub struct PathTable {
    pub length_s: f64,
    pub by_rank_s: Vec<f64>,
    pub activities: Vec<PathRow>,
    /// The application's functions on the path, from samples.
    pub code: Vec<FunctionTime>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PathRow {
    #[serde(flatten)]
    pub what: LocatedActivity,
    pub time_s: f64,
    /// Its time on the path less its mean over the ranks.
    pub imbalance_s: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct CallPathRow {
    #[serde(skip)]
    pub site: SiteId,
    pub function: Function,
    /// The caller first.
    pub path: Vec<Location>,
    #[serde(flatten)]
    pub usage: UsageColumns,
    pub computing_before_s: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct RankRow {
    pub rank: WorldRank,
    pub host: String,
    /// All its time outside MPI.
    pub computing_s: f64,
    /// The parts of that.
    pub states_s: BTreeMap<ThreadState, f64>,
    /// Through system calls, on any descriptor. `None` where unknown.
    pub read_bytes: Option<u64>,
    pub written_bytes: Option<u64>,
    #[serde(flatten)]
    pub usage: UsageColumns,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct TrafficRow<End = WorldRank> {
    pub sender: End,
    pub receiver: End,
    pub messages: u64,
    pub bytes: u64,
    pub time_s: f64,
    pub wait_s: f64,
}

impl<End: Copy> From<&Traffic<End>> for TrafficRow<End> {
    fn from(&Traffic { sender, receiver, messages, bytes, time, wait }: &Traffic<End>) -> Self {
        Self { sender, receiver, messages, bytes, time_s: seconds(time), wait_s: seconds(wait) }
    }
}

impl Details {
    pub fn of(run: &Run, summary: &Summary) -> Self {
        let Summary { window, profile, .. } = summary;
        let ((distributions, comms), (overlap, path)) = run.workers().join(
            || (Distributions::of(run, window, profile), CommunicatorRow::all(run, window)),
            || (overlap(run, window), CriticalPath::of(run, window)),
        );
        let transferred = run.ranks.map(|rank, _| memory::read_and_written(rank, window));
        let rank_row =
            |((rank, own), number): ((&rankscope_model::RankMetadata, &crate::profile::RankProfile), WorldRank)| {
                RankRow {
                    rank: number,
                    host: rank.header.host.clone(),
                    computing_s: seconds(own.useful),
                    states_s: ThreadState::ALL.into_iter().map(|state| (state, own.states[state])).collect(),
                    read_bytes: transferred[number].map(|[read, _]| read),
                    written_bytes: transferred[number].map(|[_, written]| written),
                    usage: own.usage.into(),
                }
            };
        Self {
            causes: cause_table(run, summary),
            critical_path: path_table(run, summary, &path),
            code: listed(sampled::profile(run, |rank| sampled::in_window(&run.ranks[rank], window))),
            call_trees: CallTrees::of(run, window, profile),
            memory: Memory::of(run, window),
            call_paths: call_paths(run, summary),
            comms,
            by_rank: run.ranks.all_metadata().zip(&profile.ranks).zip(WorldRank::in_order()).map(rank_row).collect(),
            rank_matrix: profile.traffic.iter().map(TrafficRow::from).collect(),
            host_matrix: profile.host_traffic(run).iter().map(TrafficRow::from).collect(),
            overlap,
            distributions,
            path,
        }
    }
}

fn listed<T>(mut rows: Vec<T>) -> Vec<T> {
    rows.truncate(LISTED);
    rows
}

fn cause_table(run: &Run, summary: &Summary) -> CauseTable {
    let mut by_rank_s = vec![0.0; run.ranks.count()];
    let mut causes: Vec<_> = summary.causes.by_activity.iter().collect();
    causes.iter().flat_map(|(_, cause)| &cause.by_rank).for_each(|(&rank, cost)| by_rank_s[rank] += cost.ns() / 1e9);
    causes.sort_by_key(|(_, cause)| std::cmp::Reverse(cause.cost));
    let row = |(&activity, cause): (&Activity, &crate::causes::Cause)| CauseRow {
        what: LocatedActivity::new(run, activity),
        code: ExcessFunction::of(run, &[(activity, cause)])
            .map(|excess| Location::from(&run.places[excess.spot.place as usize])),
        cost_s: cause.cost.ns() / 1e9,
        direct_s: cause.direct.ns() / 1e9,
        ranks: late_ranks(&costs_by_rank([&cause.by_rank])),
    };
    CauseTable {
        by_rank_s,
        unexplained_s: summary.causes.unexplained.ns() / 1e9,
        machine_s: summary.causes.machine.ns() / 1e9,
        slower_processors_s: summary.causes.slower_processors.ns() / 1e9,
        activities: causes.into_iter().take(LISTED).map(row).collect(),
    }
}

fn path_table(run: &Run, summary: &Summary, path: &CriticalPath) -> PathTable {
    let profile = &summary.profile;
    let traced = run.ranks.traced().count() as f64;
    let mut activities: Vec<_> = path.by_activity.iter().collect();
    activities.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
    let row = |(&activity, &time): (&Activity, &Ns)| {
        let (site, usage) = (activity.site().index(), profile.by_site[activity.site()]);
        let everywhere =
            if activity.is_computation() { profile.before_site[site] } else { usage.time.saturating_sub(usage.wait) };
        PathRow {
            what: LocatedActivity::new(run, activity),
            time_s: seconds(time),
            imbalance_s: (seconds(time) - seconds(everywhere) / traced).max(0.0),
        }
    };
    let mut legs = vec![Vec::new(); run.ranks.count()];
    path.legs.iter().for_each(|leg| legs[leg.rank].push(leg));
    let on_path = |rank: WorldRank| {
        let samples = move |leg: &&Leg| {
            let thread = leg.thread as u32;
            run.ranks[rank].samples_in(&leg.times).iter().filter(move |sample| sample.thread == thread)
        };
        legs[rank].iter().flat_map(samples)
    };
    PathTable {
        code: listed(sampled::profile(run, on_path)),
        length_s: seconds(path.by_rank.iter().copied().sum()),
        by_rank_s: path.by_rank.iter().map(|&time| seconds(time)).collect(),
        activities: activities.into_iter().take(LISTED).map(row).collect(),
    }
}

fn call_paths(run: &Run, summary: &Summary) -> Vec<CallPathRow> {
    let (by_site, before_site) = (&summary.profile.by_site, &summary.profile.before_site);
    let row = |site: SiteId| CallPathRow {
        site,
        function: run.function(site),
        path: run.call_path(site).map(Location::from).collect(),
        usage: by_site[site].into(),
        computing_before_s: seconds(before_site[site]),
    };
    let used = SiteId::up_to(run.sites.len()).skip(1).filter(|&site| by_site[site] != Usage::default());
    let mut rows: Vec<CallPathRow> = used.map(row).collect();
    rows.sort_by(|a, b| b.usage.time_s.total_cmp(&a.usage.time_s));
    rows
}
