//! Finds the time in which a rank had no processor, or a slower one, so that no code is blamed for it.

mod blame;
mod speed;

use std::collections::{BTreeMap, BTreeSet};

use rankscope_graph::Run;
use rankscope_model::{Anomalies, Anomaly, Detail, Ending, Ns, Rank, WorldRank, overlap};

pub use self::blame::Blame;
pub use self::speed::{Speed, Speeds};
use crate::window::Window;

/// From this share of the window without a processor, a rank is disturbed.
const DISTURBED: f64 = 0.1;
/// If the machine accounts for this share of the delay that a rank causes, the rest is taken for noise.
const EXPLAINS_ALL: f64 = 0.6;
const LEAST_STOLEN_NS: f64 = 20e6;

pub struct CpuContention {
    /// By rank: the share of the window in which its main thread queued for a processor.
    pub stolen: Vec<f64>,
    pub blame: Blame,
    pub speeds: Speeds,
}

impl CpuContention {
    pub fn of(run: &Run, window: &Window) -> Self {
        let stolen: Vec<f64> = run.ranks.map(|rank, _| stolen(rank, window).0);
        let is_stolen = stolen.iter().any(|&time| time >= LEAST_STOLEN_NS);
        let share = |time: f64| if time < LEAST_STOLEN_NS { 0.0 } else { time / window.length().as_f64() };
        let blame = if is_stolen { Blame::of(run, window) } else { Blame::default() };
        Self { blame, speeds: Speeds::of(run), stolen: stolen.into_iter().map(share).collect() }
    }

    pub fn is_disturbed(&self) -> bool {
        self.most_stolen() >= DISTURBED
    }

    pub fn most_stolen(&self) -> f64 {
        self.stolen.iter().copied().fold(0.0, f64::max)
    }

    pub fn is_disturbed_on(&self, rank: WorldRank) -> bool {
        self.stolen[rank] >= DISTURBED
    }

    pub fn add_warnings(&self, run: &Run, anomalies: &mut Anomalies) {
        let mut by_host: BTreeMap<u32, BTreeMap<_, Vec<WorldRank>>> = BTreeMap::new();
        for (rank, number) in
            run.ranks.all_metadata().zip(WorldRank::in_order()).filter(|(rank, _)| rank.ending != Ending::Missing)
        {
            by_host.entry(rank.host).or_default().entry(&rank.header.cpus).or_default().push(number);
        }
        for (host, bindings) in by_host {
            let cpus: BTreeSet<i32> = bindings.keys().flat_map(|cpus| cpus.iter()).collect();
            let count: usize = bindings.values().map(Vec::len).sum();
            for (binding, ranks) in bindings {
                for &rank in &ranks {
                    let (stolen, threads) = (self.stolen[rank], run.ranks.metadata(rank).busy_threads as usize);
                    let share = |users, are_threads, cpus| Detail::Sharing { users, are_threads, cpus, host };
                    let (anomaly, detail) = match binding.len() {
                        0 if stolen < DISTURBED => continue,
                        own @ 1..
                            if ranks.len() > own
                                && ranks.len() == count
                                && count > run.ranks.metadata(rank).header.host_cpus as usize =>
                        {
                            (Anomaly::Oversubscribed, share(count, false, own))
                        }
                        own @ 1.. if ranks.len() > own => (Anomaly::SharedCores, share(ranks.len(), false, own)),
                        1.. if count > cpus.len() => (Anomaly::Oversubscribed, share(count, false, cpus.len())),
                        _ if stolen < DISTURBED => continue,
                        own @ 1.. if ranks.len() * threads > own => {
                            (Anomaly::Oversubscribed, share(ranks.len() * threads, true, own))
                        }
                        _ => (Anomaly::OutsideLoad, Detail::Share(self.most_stolen())),
                    };
                    anomalies.add(anomaly, rank, 1);
                    anomalies.explain(anomaly, detail);
                }
            }
        }
    }
}

/// The main thread's time in the scheduler's queue, and the part of it that fell outside its waits.
fn stolen(rank: &Rank, window: &Window) -> (f64, f64) {
    let mut waits = rank.threads.first().map_or(&[][..], |rows| rank.waits_of(rows.clone()));
    let (mut all, mut from_work) = (0.0, 0.0);
    let first = rank.queued.partition_point(|reading| reading.0 <= window.times.start).saturating_sub(1);
    let pairs = rank.queued[first..].windows(2).take_while(|pair| pair[0].0 < window.times.end);
    for pair in pairs.filter(|pair| pair[1].0 > pair[0].0) {
        let times = pair[0].0..pair[1].0;
        let length = (times.end - times.start).as_f64();
        waits = &waits[waits.partition_point(|wait| wait.until <= times.start)..];
        let waited: Ns =
            waits.iter().take_while(|wait| wait.from < times.end).map(|wait| overlap(&times, wait.times())).sum();
        let queued = pair[1].1.saturating_sub(pair[0].1).as_f64().min(length) * window.overlap(times).as_f64() / length;
        all += queued;
        from_work += queued * (1.0 - waited.as_f64() / length);
    }
    (all, from_work)
}
