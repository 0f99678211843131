//! Contention for the locks of windows.
//!
//! No call says who got a lock first, so this runs once the clocks agree: a call that may take a lock waited for
//! the last conflicting holder that let go while the call lasted.

use std::ops::Range;

use rankscope_format::Class;
use rankscope_model::{Arguments, CallRef, Certainty, Dependency, Ns, Pattern, Peer, Rank, Row, Trace, WorldRank};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::order;

/// The target of `MPI_Win_lock_all`, which names none.
const ALL: Peer = Peer::NONE;

/// A row, and its times.
type Call = (Row, Range<Ns>);

#[derive(Serialize, Deserialize)]
struct Epoch {
    window: u32,
    rank: WorldRank,
    target: Peer,
    is_exclusive: bool,
    lock: Call,
    /// An MPI may put off taking the lock until the first call that needs it.
    first_access: Option<Call>,
    first_flush: Option<Call>,
    unlock: Call,
}

/// By rank of this process's share. One process looks at all the epochs of a window.
pub fn lock_dependencies(run: &Trace) -> Vec<Vec<Dependency>> {
    let mut dependencies = vec![Vec::new(); run.ranks.own().len()];
    if run.sites.iter().any(|site| site.function.class() == Class::Lock) {
        let (ranks, workers) = (&run.ranks, run.workers());
        let own = ranks.map_own(|rank, number| find_epochs(run, rank, number)).into_iter().flatten();
        let mut epochs = workers.shuffle(own, |epoch| epoch.window as usize % workers.size);
        epochs.par_sort_by_key(|epoch| (epoch.window, epoch.unlock.1.start));
        let found: Vec<_> = epochs.par_chunk_by(|a, b| a.window == b.window).flat_map_iter(contention).collect();
        for (rank, dependency) in workers.shuffle(found.into_iter(), |found| ranks.owner(found.0)) {
            dependencies[ranks.own_index(rank)].push(dependency);
        }
    }
    dependencies
}

fn find_epochs(run: &Trace, rank: &Rank, number: WorldRank) -> Vec<Epoch> {
    let mut closed = Vec::new();
    let mut open: FxHashMap<(u32, Peer), Epoch> = FxHashMap::default();
    for row in order::sound_rows_by_time(rank) {
        let &Arguments { site, comm, peer: target, tag, .. } = rank.arguments_of(row);
        let call = (row, rank.times(row));
        match run.class(site) {
            _ if comm == Arguments::NO_COMM || (target.rank().is_none() && target != ALL) => {}
            Class::Lock => {
                let is_exclusive = tag == Arguments::EXCLUSIVE;
                let (first_access, first_flush, lock, unlock) = (None, None, call.clone(), call);
                let epoch =
                    Epoch { window: comm, rank: number, target, is_exclusive, lock, first_access, first_flush, unlock };
                open.insert((comm, target), epoch);
            }
            class @ (Class::Access | Class::Flush) => {
                let key = if open.contains_key(&(comm, target)) { (comm, target) } else { (comm, ALL) };
                if let Some(epoch) = open.get_mut(&key) {
                    if class == Class::Access { &mut epoch.first_access } else { &mut epoch.first_flush }
                        .get_or_insert(call);
                }
            }
            Class::Unlock => {
                if let Some(epoch) = open.remove(&(comm, target)) {
                    closed.push(Epoch { unlock: call, ..epoch });
                }
            }
            _ => {}
        }
    }
    closed
}

/// `epochs` are those of one window, in the order released.
fn contention(epochs: &[Epoch]) -> Vec<(WorldRank, Dependency)> {
    let released = |epoch: &Epoch| epoch.unlock.1.start;
    // By target and exclusiveness. An exclusive holder is also listed under `ALL`, which it holds up.
    let mut holders: FxHashMap<(Peer, bool), Vec<&Epoch>> = FxHashMap::default();
    for epoch in epochs {
        for target in std::iter::once(epoch.target).chain(epoch.is_exclusive.then_some(ALL)) {
            holders.entry((target, epoch.is_exclusive)).or_default().push(epoch);
        }
    }
    let mut dependencies = Vec::new();
    for epoch in epochs {
        let conflicts = [(epoch.target, true), (epoch.target, false), (ALL, false)];
        let conflicts = &conflicts[..if epoch.is_exclusive { 3 } else { 1 }];
        let (first_access, first_flush) = (epoch.first_access.as_ref(), epoch.first_flush.as_ref());
        for &(row, ref call) in
            [Some(&epoch.lock), first_access, first_flush, Some(&epoch.unlock)].into_iter().flatten()
        {
            // Whoever locked only after a later call of the epoch had begun was next in line, not ahead.
            let was_ahead = |holder: &Epoch| row == epoch.lock.0 || holder.lock.1.end <= call.start;
            let last = conflicts.iter().filter_map(|key| holders.get(key)).filter_map(|list| {
                let ended = list[..list.partition_point(|holder| released(holder) <= call.end)].iter().rev();
                ended
                    .take_while(|holder| released(holder) > call.start)
                    .find(|holder| holder.rank != epoch.rank && was_ahead(holder))
            });
            dependencies.extend(last.max_by_key(|holder| released(holder)).map(|holder| {
                let (prerequisite, pattern) =
                    (CallRef { rank: holder.rank, row: holder.unlock.0 }.into(), Pattern::LockContention);
                (epoch.rank, Dependency { row, prerequisite, pattern, certainty: Certainty::Possible, operation: 0 })
            }));
        }
    }
    dependencies
}
