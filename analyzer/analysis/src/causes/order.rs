//! The order in which waits are traced, and how far back each looks.

use rankscope_graph::Run;
use rankscope_model::{Arguments, CallRef, Cursor, Ns, WorldRank};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::window::Window;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct OrderedWait {
    /// When the late rank came.
    pub ended: Ns,
    pub waiter: WorldRank,
    /// Indexes the waiter's waits.
    pub index: u32,
    pub late: WorldRank,
    /// When one of the two last waited for the other.
    pub met: Ns,
}

pub struct WaitOrder {
    /// Those in which this process has the waiter or the late rank, in an order that all processes agree on.
    pub(super) waits: Vec<OrderedWait>,
    pub(super) synchronisations: Synchronisations,
}

impl WaitOrder {
    pub fn of(run: &Run, window: &Window) -> Self {
        Self { waits: ordered_waits(run, window), synchronisations: Synchronisations::of(run) }
    }
}

/// The calls that this process's ranks waited for.
pub fn culprits(run: &Run) -> impl Iterator<Item = CallRef> {
    run.ranks.own().iter().flat_map(|rank| &rank.waits).map(|wait| wait.culprit)
}

fn ordered_waits(run: &Run, window: &Window) -> Vec<OrderedWait> {
    let ranks = &run.ranks;
    let start = ranks.ask(culprits(run), |rank, row| rank.times(row).start);
    let mut ordered = Vec::with_capacity(ranks.own().iter().map(|rank| rank.waits.len()).sum());
    for (rank, waiter) in ranks.own_numbered() {
        for (wait, index) in rank.waits.iter().zip(0..).filter(|(wait, _)| wait.from < window.times.end) {
            ordered.push(OrderedWait {
                ended: start(wait.culprit),
                waiter,
                index,
                late: wait.culprit.rank,
                met: Ns::ZERO,
            });
        }
    }
    if !run.workers().is_alone() {
        let blamed_elsewhere = ordered.iter().copied().filter(|wait| ranks.local_index(wait.late).is_none());
        ordered.extend(run.workers().shuffle(blamed_elsewhere, |wait| ranks.owner(wait.late)));
    }
    ordered.par_sort_unstable_by_key(|wait| (wait.ended, wait.waiter, wait.index));

    // For each pair: when its latest wait ended, and the one before, since one entry into a call can end several waits.
    let mut pairs: FxHashMap<(WorldRank, WorldRank), (Ns, Ns)> = FxHashMap::default();
    for wait in &mut ordered {
        let pair = pairs.entry((wait.waiter.min(wait.late), wait.waiter.max(wait.late))).or_default();
        if pair.0 < wait.ended {
            *pair = (wait.ended, pair.0);
        }
        wait.met = pair.1;
    }
    ordered
}

/// Stands for every communicator that spans the job.
const WHOLE_JOB: u32 = Arguments::WORLD;

/// By communicator, when its members synchronised, in order.
pub struct Synchronisations(FxHashMap<u32, (Vec<Ns>, Cursor)>);

impl Synchronisations {
    fn of(run: &Run) -> Self {
        let mut synchronisations: FxHashMap<u32, (Vec<Ns>, Cursor)> = FxHashMap::default();
        for &(comm, time) in &run.synchronisations {
            synchronisations.entry(if run.spans_job(comm) { WHOLE_JOB } else { comm }).or_default().0.push(time);
        }
        synchronisations.values_mut().for_each(|(times, _)| times.sort());
        Self(synchronisations)
    }

    /// The last synchronisation of a communicator, or of the whole job.
    pub fn last(&mut self, comm: u32, before: Ns) -> Ns {
        let mut last = |comm: u32| {
            let (times, cursor) = self.0.get_mut(&comm)?;
            times[..cursor.seek(times, |&time| time <= before)].last().copied()
        };
        last(WHOLE_JOB).max(if comm > Arguments::WORLD { last(comm) } else { None }).unwrap_or(Ns::ZERO)
    }
}
