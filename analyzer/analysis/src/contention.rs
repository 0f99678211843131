//! Finds the time in which a rank was ready to run and had no processor, so that no code is blamed for it.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_graph::Run;
use rankscope_model::{Anomalies, Anomaly, Detail, Ending, Ns, Rank, WorldRank, overlap};
use rayon::prelude::*;

use crate::sampled::in_window;
use crate::window::Window;

/// From this share of the window without a processor, a rank is disturbed.
const DISTURBED: f64 = 0.1;
const LEAST_STOLEN_NS: f64 = 20e6;
/// If lost time accounts for this share of the delay that a rank causes, the rest is taken for noise.
const EXPLAINS_ALL: f64 = 0.6;

/// Sharing a core and its caches makes the same work take somewhat more CPU time, but not this much.
const MORE_WORK: f64 = 1.3;

pub struct CpuContention {
    /// By rank: the share of the window in which its main thread queued for a processor.
    pub stolen: Vec<f64>,
    /// By rank: the share of the delay it causes that this explains.
    pub blame: Vec<f64>,
}

impl CpuContention {
    pub fn of(run: &Run, window: &Window) -> Self {
        let (stolen, stolen_from_work): (Vec<f64>, Vec<f64>) =
            run.ranks.map(|rank, _| stolen(rank, window)).into_iter().unzip();
        let is_stolen = stolen.iter().any(|&time| time >= LEAST_STOLEN_NS);
        let caused = if is_stolen { delay_caused(run, window) } else { vec![0.0; run.ranks.count()] };
        // No scheduler explains why one rank needs more CPU time than the others.
        let cpu_time = |rank: &Rank, _| {
            in_window(rank, window).filter(|sample| sample.thread == 0).map(|sample| f64::from(sample.weight_ns)).sum()
        };
        let cpu_times: Vec<f64> = run.ranks.map(cpu_time);
        let (all_cpu_time, others) = (cpu_times.iter().sum::<f64>(), (run.ranks.count() - 1).max(1) as f64);
        let blame = |rank: usize| {
            let share = match stolen_from_work[rank] / caused[rank] {
                _ if stolen_from_work[rank] < LEAST_STOLEN_NS => return 0.0,
                EXPLAINS_ALL.. => 1.0,
                share => share,
            };
            let usual = (all_cpu_time - cpu_times[rank]) / others;
            let is_overloaded = cpu_times[rank] > MORE_WORK * usual + LEAST_STOLEN_NS;
            if is_overloaded { share.min(1.0 - (cpu_times[rank] - usual) / caused[rank]).max(0.0) } else { share }
        };
        let share = |time: f64| if time < LEAST_STOLEN_NS { 0.0 } else { time / window.length().as_f64() };
        Self { blame: (0..run.ranks.count()).map(blame).collect(), stolen: stolen.into_iter().map(share).collect() }
    }

    pub fn is_disturbed(&self) -> bool {
        self.stolen.iter().any(|&share| share >= DISTURBED)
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
                        _ => (Anomaly::OutsideLoad, Detail::Share(self.stolen.iter().copied().fold(0.0, f64::max))),
                    };
                    anomalies.add(anomaly, rank, 1);
                    anomalies.explain(anomaly, detail);
                }
            }
        }
    }
}

/// By late rank. Where several ranks wait for the same call, only the longest wait counts.
fn delay_caused(run: &Run, window: &Window) -> Vec<f64> {
    let ranks = &run.ranks;
    let waits =
        ranks.own().iter().flat_map(|rank| &rank.waits).map(|wait| (wait.culprit, window.overlap(wait.times())));
    let mut delays = run.workers().shuffle(waits, |delay| ranks.owner(delay.0.rank));
    delays.par_sort_unstable();
    let mut caused = vec![0.0; ranks.own().len()];
    for same in delays.chunk_by(|a, b| a.0 == b.0) {
        caused[ranks.own_index(same[0].0.rank)] += same[same.len() - 1].1.as_f64();
    }
    run.workers().gather(caused)
}

/// The main thread's time in the scheduler's queue, and the part of it that fell outside its waits.
fn stolen(rank: &Rank, window: &Window) -> (f64, f64) {
    let mut waits = rank.threads.first().map_or(&[][..], |rows| rank.waits_of(rows.clone()));
    let (mut all, mut from_work) = (0.0, 0.0);
    for pair in rank.queued.windows(2).filter(|pair| pair[1].0 > pair[0].0) {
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
