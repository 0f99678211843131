//! Whom a one-sided call that has not returned waits for.

use std::collections::BTreeMap;

use rankscope_format::Class;
use rankscope_graph::Run;
use rankscope_model::{Arguments, SiteId, WorldRank};

use crate::epochs::{self, Epochs, Lock};

/// A lock that stands in another rank's way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HeldLock {
    pub holder: WorldRank,
    /// Where it was taken.
    pub site: SiteId,
    pub target: WorldRank,
}

#[derive(Default)]
pub(super) struct Awaited {
    /// The call needs one rank out of each of these lists.
    pub alternatives: Vec<Vec<WorldRank>>,
    pub lock: Option<HeldLock>,
}

pub(super) struct Windows<'a> {
    run: &'a Run,
    /// By rank, and window.
    epochs: Vec<BTreeMap<u32, Epochs>>,
    /// By window: every lock that has been taken and not released.
    locks: BTreeMap<u32, Vec<(WorldRank, Option<WorldRank>, Lock)>>,
    /// By rank: the call that it is in.
    calls: &'a [Option<Arguments>],
}

impl<'a> Windows<'a> {
    pub fn of(run: &'a Run, calls: &'a [Option<Arguments>]) -> Self {
        let is_needed = !run.is_complete() && epochs::has_windows(run);
        let epochs = if is_needed { run.ranks.map(|rank, _| epochs::follow(run, rank, |_, _| ())) } else { Vec::new() };
        let mut locks = BTreeMap::<u32, Vec<_>>::new();
        for (windows, rank) in epochs.iter().zip(WorldRank::in_order()) {
            for (&window, epochs) in windows {
                locks
                    .entry(window)
                    .or_default()
                    .extend(epochs.locks.iter().map(|(&target, &lock)| (rank, target, lock)));
            }
        }
        Self { run, epochs, locks, calls }
    }

    pub fn awaited_by(&self, rank: WorldRank, call: &Arguments) -> Awaited {
        let (window, class, target) = (call.comm, self.run.class(call.site), call.peer.rank());
        let epochs_of = |rank: WorldRank| self.epochs.get(rank.index())?.get(&window);
        let Some(own) = epochs_of(rank) else { return Awaited::default() };
        let posts =
            |target: WorldRank, origin| epochs_of(target).and_then(|it| it.posts_for.get(&origin)).map_or(0, Vec::len);
        let completions = |origin: WorldRank, target| epochs_of(origin).map_or(0, |it| it.completions_for(target));
        let each = |ranks: Vec<WorldRank>| Awaited {
            alternatives: ranks.into_iter().map(|it| vec![it]).collect(),
            lock: None,
        };
        let has_not_posted = |&target: &WorldRank| posts(target, rank) <= own.completions_for(target);
        match (class, &own.access, &own.exposure) {
            (Class::WaitExposure, _, Some(epoch)) => each(
                epoch.ranks.iter().copied().filter(|&origin| completions(origin, rank) < posts(rank, origin)).collect(),
            ),
            (Class::CompleteAccess, Some(epoch), _) => {
                each(epoch.ranks.iter().copied().filter(has_not_posted).collect())
            }
            (Class::Access, Some(_), _) => each(target.into_iter().filter(has_not_posted).collect()),
            // Its group is recorded only once it returns.
            (Class::StartAccess, ..) => {
                let members = self.run.comms[window as usize].ranks().filter(|&member| member != rank);
                let possible = Vec::from_iter(members.filter(has_not_posted));
                Awaited { alternatives: Vec::from_iter((!possible.is_empty()).then_some(possible)), lock: None }
            }
            (Class::Lock, ..) => self.for_lock(rank, window, target, call.tag == Arguments::EXCLUSIVE),
            (class, ..) if class.needs_passive_target() && !own.locks.is_empty() => {
                let is_exclusive = target.and_then(|it| own.lock_on(it)).is_some_and(|lock| lock.is_exclusive);
                self.for_lock(rank, window, target, is_exclusive)
            }
            _ => Awaited::default(),
        }
    }

    /// An MPI may take a lock only when it needs it. So any one holder may be the one that has it, and a target that is
    /// outside MPI may be the whole reason.
    fn for_lock(&self, rank: WorldRank, window: u32, target: Option<WorldRank>, is_exclusive: bool) -> Awaited {
        let in_the_way = self.locks[&window].iter().filter_map(|&(holder, held, lock)| {
            let is_same_target = held.is_none() || target.is_none() || held == target;
            let is_conflict = holder != rank && is_same_target && (is_exclusive || lock.is_exclusive);
            is_conflict.then_some(HeldLock { holder, site: lock.site, target: held.or(target)? })
        });
        let locks = Vec::from_iter(in_the_way);
        // Such a holder may have the lock, and be moving its data.
        let is_using = |lock: &HeldLock| {
            self.calls[lock.holder].is_some_and(|call| {
                let is_transfer = matches!(self.run.class(call.site), Class::Access | Class::Flush | Class::Unlock);
                is_transfer && call.comm == window && call.peer.rank().is_none_or(|target| target == lock.target)
            })
        };
        if locks.iter().any(is_using) {
            return Awaited::default();
        }
        let targets = locks.iter().map(|lock| lock.target).chain(target);
        let absent = targets.filter(|&target| self.calls.get(target.index()) == Some(&None));
        let mut ranks = Vec::from_iter(locks.iter().map(|lock| lock.holder).chain(absent));
        ranks.sort_unstable();
        ranks.dedup();
        Awaited { alternatives: Vec::from_iter((!ranks.is_empty()).then_some(ranks)), lock: locks.first().copied() }
    }
}
