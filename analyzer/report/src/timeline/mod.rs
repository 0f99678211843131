//! The timeline's data, as numbered blocks that the viewer decodes when they come into view.
//!
//! Every lane has a `pyramid` of shares for zoomed-out views. The room that is left goes to `chunk`s of exact calls,
//! which `detail` chooses. `groups` sum ranks, and `tracks` of `spans` unfold them. Samples give the
//! `states` between calls.
//! The `manifest` says where everything is.

pub mod block;
mod chunk;
mod detail;
mod groups;
mod lane;
mod manifest;
mod on_demand;
mod pyramid;
mod sample_labels;
mod spans;
mod states;
#[cfg(test)]
mod tests;
mod tracks;
mod wait_chain;

use anyhow::Result;
use rankscope_analysis::Summary;
use rankscope_analysis::critical_path::{CriticalPath, Leg};
use rankscope_analysis::profile::unsampled_state;
use rankscope_graph::Run;
use rankscope_model::{CallRef, Ns};

use self::groups::Groups;
use self::lane::Lane;
use self::manifest::{ChunkEntry, LevelEntry, Manifest};
pub use self::on_demand::OnDemand;
use self::sample_labels::SampleLabels;
use self::spans::Packed;
pub use self::wait_chain::WaitChain;
use crate::activity::Activity;

/// With less room than this, a lane would show next to nothing.
const LEAST_BYTES_PER_LANE: usize = 1500;

#[derive(Default)]
pub struct Timeline {
    pub blocks: Vec<String>,
    /// Those that the run can show.
    pub activities: Vec<Activity>,
    pub lanes: Coverage,
    pub calls: Coverage,
    pub lacks_tracks: bool,
}

#[derive(Debug, Default, PartialEq)]
pub struct Coverage {
    pub kept: u64,
    pub all: u64,
}

impl Coverage {
    pub fn is_partial(&self) -> bool {
        self.kept < self.all
    }
}

impl Timeline {
    /// In at most `budget` bytes.
    pub fn of(run: &Run, summary: &Summary, path: &CriticalPath, budget: usize) -> Result<Self> {
        let start = summary.window.times.start;
        Self::with_chunks(run, summary, path, budget, |lanes, worst, room| detail::keep(run, lanes, worst, start, room))
    }

    /// `choose` is given the lanes, the findings' worst calls and the room that is left.
    fn with_chunks(
        run: &Run,
        summary: &Summary,
        path: &CriticalPath,
        budget: usize,
        choose: impl FnOnce(&[Lane], &[&WaitChain], usize) -> Vec<detail::Kept>,
    ) -> Result<Self> {
        let chains = WaitChain::all(run, summary);
        let worst: Vec<&WaitChain> = chains.iter().flatten().collect();
        let told: Vec<CallRef> = chains.iter().flatten().flat_map(WaitChain::calls).collect();
        let all_lanes = Lane::all(run);
        let lanes = thinned(&all_lanes, budget / LEAST_BYTES_PER_LANE, &told);
        let (site_activities, labels) = (Activity::of_sites(run), SampleLabels::of(run, budget / 64));
        let mut manifest = Manifest::new(run, summary, &lanes, &chains, &site_activities, &labels, budget / 8);

        let mut blocks = vec![String::new()];
        for (entry, levels) in
            manifest.lanes.iter_mut().zip(pyramid::build(run, &lanes, &site_activities, budget * 2 / 5))
        {
            entry.levels = LevelEntry::add(levels, &mut blocks);
        }
        let extent = manifest::extent(run, summary);
        [manifest.everyone, manifest.hosts, manifest.alike] =
            [Groups::everyone(run), Groups::by_host(run, summary), Groups::by_likeness(run, summary)]
                .map(|groups| groups.add(run, &site_activities, &extent, budget / 24, &mut blocks));

        let focus: Vec<Ns> = worst.iter().map(|chain| chain.times.end).collect();
        let lacks_tracks;
        (manifest.tracks, lacks_tracks) = tracks::add(run, &lanes, &labels, &focus, budget / 8, &mut blocks);
        let mut add_spans = |spans| Packed::new(spans, &focus, budget / 32).add_to(&mut blocks);
        let leg = |leg: &Leg| Some((leg.times.clone(), Lane::find(&lanes, leg.rank, leg.thread)? as u32));
        manifest.path = Some(add_spans(path.legs.iter().filter_map(leg).collect()));
        manifest.iterations = (summary.iterations.as_ref())
            .map(|loop_| add_spans(loop_.boundaries.windows(2).map(|ends| ends[0]..ends[1]).zip(1..).collect()));
        blocks[0] = manifest.pack()?;

        let room = budget.saturating_sub(block::size(&blocks));
        let mut calls = Coverage { kept: 0, all: all_lanes.iter().map(|lane| lane.rows.len() as u64).sum() };
        for chunk in choose(&lanes, &worst, room) {
            let times = chunk.times.into();
            manifest.lanes[chunk.lane].chunks.push(ChunkEntry { times, calls: chunk.rows.len(), block: blocks.len() });
            calls.kept += chunk.rows.len() as u64;
            blocks.push(chunk.block);
        }
        blocks[0] = manifest.pack()?;

        let unsampled = run.ranks.all_metadata().filter(|rank| !rank.threads.is_empty()).map(unsampled_state);
        let states = Vec::from_iter(run.codes.iter().map(|code| code.state).chain(unsampled).map(Activity::of_state));
        let occurs = |it: &Activity| match it {
            Activity::Waiting => true,
            Activity::Stuck => all_lanes.iter().any(|lane| lane.stuck.is_some()),
            _ => site_activities.contains(it) || states.contains(it),
        };
        let mut activities = Vec::from_iter(Activity::ALL.into_iter().filter(occurs));
        activities.dedup_by_key(|activity| activity.label());
        Ok(Self {
            blocks,
            activities,
            lanes: Coverage { kept: lanes.len() as u64, all: all_lanes.len() as u64 },
            calls,
            lacks_tracks,
        })
    }

    pub fn size(&self) -> usize {
        block::size(&self.blocks)
    }
}

/// At most `most` lanes, evenly spread, and those that hold the `worst` calls.
fn thinned(lanes: &[Lane], most: usize, worst: &[CallRef]) -> Vec<Lane> {
    let stride = lanes.len().div_ceil(most.max(1));
    let is_kept = |(index, lane): &(usize, &Lane)| index % stride == 0 || worst.iter().any(|&call| lane.holds(call));
    lanes.iter().enumerate().filter(is_kept).map(|(_, lane)| lane.clone()).collect()
}
