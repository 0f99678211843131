//! Each rank's resident size over time, and each host's total against what it has.

use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, Resources, WorldRank, seconds};
use serde::Serialize;

use crate::window::Window;

const MOST_STEPS: usize = 50;
/// Over all ranks.
const MOST_VALUES: usize = 1 << 19;

#[derive(Clone, Debug, Serialize)]
pub struct Memory {
    /// The window is divided into steps of this length.
    pub step_s: f64,
    pub ranks: Vec<RankMemory>,
    pub hosts: Vec<HostMemory>,
}

#[derive(Clone, Debug, Serialize)]
pub struct RankMemory {
    pub rank: WorldRank,
    /// Since the process began, however briefly.
    pub peak_bytes: u64,
    /// The most that was seen in each step, and 0 once the rank has ended.
    pub resident_bytes: Vec<u64>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct HostMemory {
    pub host: String,
    /// The most that its ranks held in one step. Memory that they share counts for each.
    pub peak_bytes: u64,
    /// What the host has, or the smallest limit of a rank's control group.
    pub limit_bytes: u64,
    pub is_limited_by_cgroup: bool,
    pub resident_bytes: Vec<u64>,
}

/// The latest reading at or before a time.
fn reading_at(rank: &Rank, time: Ns) -> Option<&Resources> {
    rank.resources[..rank.resources.partition_point(|reading| reading.time <= time)].last()
}

/// The bytes read and written in a window, as near as the readings tell. `None` if there are none.
pub(crate) fn read_and_written(rank: &Rank, window: &Window) -> Option<[u64; 2]> {
    let later = rank.resources.iter().find(|reading| !window.is_whole && reading.time >= window.times.end);
    let last = later.or(rank.resources.last())?;
    let first = reading_at(rank, window.times.start).filter(|_| !window.is_whole).copied().unwrap_or_default();
    Some([last.read.saturating_sub(first.read), last.written.saturating_sub(first.written)])
}

fn most_resident(rank: &Rank, times: Range<Ns>) -> u64 {
    let from = &rank.resources[rank.resources.partition_point(|reading| reading.time <= times.start)..];
    let before = reading_at(rank, times.start).or(from.first()).filter(|_| times.start <= rank.active.end);
    let within = from.iter().take_while(|reading| reading.time <= times.end);
    within.chain(before).map(|reading| reading.resident).max().unwrap_or(0)
}

impl Memory {
    /// `None` if the trace has no readings.
    pub fn of(run: &Run, window: &Window) -> Option<Self> {
        let steps = (MOST_VALUES / run.ranks.count().max(1)).clamp(1, MOST_STEPS) as u64;
        let (start, step) = (window.times.start, window.times.end.saturating_sub(window.times.start) / steps);
        let of_rank = |rank: &Rank, number| {
            let last = *reading_at(rank, if window.is_whole { Ns::MAX } else { window.times.end })?;
            let resident =
                (0..steps).map(|index| most_resident(rank, start + step * index..start + step * (index + 1)));
            Some((number, last, resident.collect::<Vec<u64>>()))
        };
        let (mut ranks, mut hosts) = (Vec::new(), vec![HostMemory::default(); run.job.hosts.len()]);
        for (rank, last, resident_bytes) in run.ranks.map(of_rank).into_iter().flatten() {
            let number = run.ranks.metadata(rank).host as usize;
            let host = &mut hosts[number];
            if host.resident_bytes.is_empty() || last.memory_limit < host.limit_bytes {
                (host.limit_bytes, host.is_limited_by_cgroup) = (last.memory_limit, last.is_limited_by_cgroup);
                host.host.clone_from(&run.job.hosts[number]);
            }
            host.resident_bytes.resize(steps as usize, 0);
            host.resident_bytes.iter_mut().zip(&resident_bytes).for_each(|(sum, own)| *sum = sum.saturating_add(*own));
            host.peak_bytes =
                host.resident_bytes.iter().copied().fold(host.peak_bytes.max(last.peak_resident), u64::max);
            // The kernel's two counts differ a little.
            let peak_bytes = resident_bytes.iter().copied().fold(last.peak_resident, u64::max);
            ranks.push(RankMemory { rank, peak_bytes, resident_bytes });
        }
        hosts.retain(|host| !host.resident_bytes.is_empty());
        (!ranks.is_empty()).then_some(Self { step_s: seconds(step), ranks, hosts })
    }
}
