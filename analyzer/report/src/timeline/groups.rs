//! Rows that sum many ranks: all of them, those of a host, and those that spend about as long outside MPI.

use std::ops::Range;

use rankscope_analysis::Summary;
use rankscope_graph::Run;
use rankscope_model::{Ns, WorldRank};
use rankscope_present::units;
use serde::Serialize;

use super::manifest::{LevelEntry, Span};
use super::pyramid;
use crate::activity::Activity;

/// Ranks are alike if their time outside MPI differs by no more than this share of the run.
const ALIKE: f64 = 0.05;
/// With its coarser levels, in base64, if it does not deflate.
const BYTES_PER_BIN: usize = 25;
const BINS: Range<usize> = 32..1 << 14;

#[derive(Serialize)]
pub struct GroupEntry {
    label: String,
    ranks: Vec<WorldRank>,
    #[serde(flatten)]
    times: Span,
    levels: Vec<LevelEntry>,
}

pub struct Groups(Vec<(String, Vec<WorldRank>)>);

impl Groups {
    pub fn everyone(run: &Run) -> Self {
        Self(vec![("all ranks".into(), WorldRank::up_to(run.ranks.count()).collect())])
    }

    /// Empty where it would tell nothing, as is the next.
    pub fn by_host(run: &Run, summary: &Summary) -> Self {
        let mut hosts: Vec<_> = summary.job.hosts.iter().map(|name| (name.clone(), Vec::new())).collect();
        let untraced = hosts.len();
        hosts.push(("no trace".into(), Vec::new()));
        for (rank, number) in run.ranks.all_metadata().zip(WorldRank::in_order()) {
            hosts[if rank.threads.is_empty() { untraced } else { untraced.min(rank.host as usize) }].1.push(number);
        }
        hosts.retain(|(_, ranks)| !ranks.is_empty());
        Self::if_telling(hosts, run)
    }

    /// The busiest first.
    pub fn by_likeness(run: &Run, summary: &Summary) -> Self {
        let share = |rank: &WorldRank| {
            summary.profile.ranks[*rank].useful.as_f64() / summary.window.length().max(Ns(1)).as_f64()
        };
        let mut ranks: Vec<WorldRank> = WorldRank::up_to(run.ranks.count()).collect();
        ranks.sort_by(|one, other| share(other).total_cmp(&share(one)));
        let (mut groups, mut rest) = (Vec::new(), &ranks[..]);
        while let Some(first) = rest.first() {
            let (alike, others) = rest.split_at(rest.partition_point(|rank| share(first) - share(rank) <= ALIKE));
            let mean = alike.iter().map(share).sum::<f64>() / alike.len() as f64;
            let mut alike = alike.to_vec();
            alike.sort_unstable();
            groups.push((format!("{} outside MPI", units::percent(mean)), alike));
            rest = others;
        }
        Self::if_telling(groups, run)
    }

    fn if_telling(groups: Vec<(String, Vec<WorldRank>)>, run: &Run) -> Self {
        Self(if (2..run.ranks.count()).contains(&groups.len()) { groups } else { Vec::new() })
    }

    /// Sums the ranks' first threads, in at most `budget` bytes. Empty if that is too few.
    pub fn add(
        self,
        run: &Run,
        activities: &[Activity],
        extent: &Range<Ns>,
        budget: usize,
        blocks: &mut Vec<String>,
    ) -> Vec<GroupEntry> {
        let bins = (budget / BYTES_PER_BIN / self.0.len().max(1)).min(BINS.end);
        if bins < BINS.start || self.0.is_empty() {
            return Vec::new();
        }
        let groups: Vec<&[WorldRank]> = self.0.iter().map(|(_, ranks)| &ranks[..]).collect();
        let pyramids = pyramid::summed(run, &groups, activities, extent, bins);
        let entry = |((label, ranks), levels): ((String, _), _)| GroupEntry {
            label: units::shortened(&label),
            ranks,
            times: extent.clone().into(),
            levels: LevelEntry::add(levels, blocks),
        };
        self.0.into_iter().zip(pyramids).map(entry).collect()
    }
}
