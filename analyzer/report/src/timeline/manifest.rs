//! Block 0, in JSON: the lanes, the names, and which block holds what. `viewer/manifest.js` has the same types.

use anyhow::Result;
use rankscope_analysis::Summary;
use rankscope_analysis::profile::unsampled_state;
use rankscope_graph::Run;
use rankscope_model::{CallRef, Ns, Pattern, WorldRank};
use rankscope_present::{describe, units};
use serde::Serialize;

use super::groups::GroupEntry;
use super::lane::Lane;
use super::sample_labels::SampleLabels;
use super::spans::SpansEntry;
use super::tracks::TrackEntry;
use super::wait_chain::{Step, WaitChain};
use super::{block, pyramid};
use crate::activity::{Activity, ActivityEntry};

/// A [`ChunkEntry`] with the longest numbers, even if it does not deflate.
pub const MOST_BYTES_PER_CHUNK: usize = 144;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    /// The time shown as 0.
    origin: Ns,
    extent: Span,
    window: Span,
    tile_bins: usize,
    activities: Vec<ActivityEntry>,
    waiting: usize,
    stuck: usize,
    /// The activities from this one on are outside MPI.
    first_outside: usize,
    patterns: Vec<&'static str>,
    sites: Vec<SiteEntry>,
    callers: Vec<String>,
    comms: Vec<String>,
    pub lanes: Vec<LaneEntry>,
    chains: Vec<Option<WaitChainEntry>>,
    pub everyone: Vec<GroupEntry>,
    pub hosts: Vec<GroupEntry>,
    pub alike: Vec<GroupEntry>,
    pub tracks: Vec<TrackEntry>,
    /// The sampled functions, then the regions.
    track_names: Vec<String>,
    /// For each of those functions: the activity and the file.
    track_states: Vec<(usize, String)>,
    /// Its numbers are lanes.
    pub path: Option<SpansEntry>,
    pub iterations: Option<SpansEntry>,
}

#[derive(Serialize)]
struct WaitChainEntry {
    call: CallEntry,
    chain: Vec<StepEntry>,
}

#[derive(Serialize)]
struct StepEntry {
    #[serde(flatten)]
    wait: CallEntry,
    late: usize,
}

#[derive(Serialize)]
pub struct Span {
    from: Ns,
    until: Ns,
}

impl From<std::ops::Range<Ns>> for Span {
    fn from(times: std::ops::Range<Ns>) -> Self {
        Self { from: times.start, until: times.end }
    }
}

/// The function, the activity, and an index into `callers`.
type SiteEntry = (&'static str, usize, Option<usize>);

#[derive(Serialize)]
pub struct LaneEntry {
    rank: WorldRank,
    thread: usize,
    #[serde(flatten)]
    times: Span,
    lost: Option<Span>,
    /// The call that never returned.
    stuck: Option<Span>,
    /// The activity between calls where no sample tells.
    unsampled: usize,
    pub levels: Vec<LevelEntry>,
    pub chunks: Vec<ChunkEntry>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct LevelEntry {
    pub bin_ns: Ns,
    pub first_block: usize,
}

impl LevelEntry {
    pub fn add(levels: Vec<pyramid::Level>, blocks: &mut Vec<String>) -> Vec<Self> {
        let entry = |level: pyramid::Level| {
            let first_block = blocks.len();
            blocks.extend(level.tiles);
            Self { bin_ns: level.bin_ns, first_block }
        };
        levels.into_iter().map(entry).collect()
    }
}

#[derive(Serialize)]
pub struct ChunkEntry {
    #[serde(flatten)]
    pub times: Span,
    pub calls: usize,
    pub block: usize,
}

#[derive(Serialize)]
struct CallEntry {
    lane: usize,
    #[serde(flatten)]
    times: Span,
}

impl Manifest {
    /// Without what lies in other blocks. Names past `names_budget` bytes are left out.
    pub fn new(
        run: &Run,
        summary: &Summary,
        lanes: &[Lane],
        chains: &[Option<WaitChain>],
        activities: &[Activity],
        labels: &SampleLabels,
        names_budget: usize,
    ) -> Self {
        let lane_of = |call: CallRef| Lane::find(lanes, call.rank, run.ranks.metadata(call.rank).thread_of(call.row));
        let step_entry = |step: &Step| {
            let wait = CallEntry { lane: lane_of(step.waiter)?, times: step.times.clone().into() };
            Some(StepEntry { wait, late: lane_of(step.late)? })
        };
        let chain_entry = |WaitChain { call, times, steps, .. }: &WaitChain| {
            let call = CallEntry { lane: lane_of(*call)?, times: times.clone().into() };
            Some(WaitChainEntry { call, chain: steps.iter().filter_map(step_entry).collect() })
        };
        let lane_entry = |lane: &Lane| LaneEntry {
            rank: lane.number,
            thread: lane.thread,
            times: lane.times.clone().into(),
            lost: run.ranks.metadata(lane.number).lost_calls.clone().map(Span::from),
            stuck: lane.stuck.clone().map(Span::from),
            unsampled: Activity::of_state(unsampled_state(run.ranks.metadata(lane.number))) as usize,
            levels: Vec::new(),
            chunks: Vec::new(),
        };
        let mut places: Vec<u32> = run.sites.iter().filter_map(|site| site.caller).collect();
        places.sort_unstable();
        places.dedup();
        let site_entry = |(site, &activity): (&rankscope_model::Site, &Activity)| {
            (site.function.name(), activity as usize, site.caller.and_then(|place| places.binary_search(&place).ok()))
        };
        let regions = names(run.regions.iter().map(|region| region.name.clone()), names_budget / 8);
        Self {
            origin: run.span.start,
            extent: extent(run, summary).into(),
            window: summary.window.times.clone().into(),
            tile_bins: pyramid::TILE_BINS,
            activities: Activity::entries(),
            waiting: Activity::Waiting as usize,
            first_outside: Activity::Io as usize,
            stuck: Activity::Stuck as usize,
            patterns: Pattern::ALL.iter().map(|pattern| pattern.label()).collect(),
            sites: run.sites.iter().zip(activities).map(site_entry).collect(),
            callers: names(
                places.iter().map(|&place| describe::location(&(&run.places[place as usize]).into())),
                names_budget / 2,
            ),
            comms: names((0..run.comms.len() as u32).map(|comm| describe::comm(run, comm)), names_budget / 4),
            lanes: lanes.iter().map(lane_entry).collect(),
            chains: chains.iter().map(|chain| chain.as_ref().and_then(chain_entry)).collect(),
            everyone: Vec::new(),
            hosts: Vec::new(),
            alike: Vec::new(),
            tracks: Vec::new(),
            track_names: [labels.functions.clone(), regions].concat(),
            track_states: labels.states.clone(),
            path: None,
            iterations: None,
        }
    }

    pub fn pack(&self) -> Result<String> {
        Ok(block::pack(&serde_json::to_vec(self)?))
    }
}

pub fn extent(run: &Run, summary: &Summary) -> std::ops::Range<Ns> {
    Ns::ZERO..run.last_event.max(summary.window.times.end).max(Ns(1))
}

fn names(all: impl Iterator<Item = String>, budget: usize) -> Vec<String> {
    let mut used = 0;
    let fits = |name: &String| {
        used += name.len() + 3;
        used <= budget
    };
    all.map(|name| units::shortened(&name)).take_while(fits).collect()
}
