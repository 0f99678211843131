//! Follows one rank's one-sided synchronisation, window by window.

use std::collections::BTreeMap;

use rankscope_format::Class;
use rankscope_graph::Run;
use rankscope_model::{Arguments, Peer, Rank, Row, SiteId, WorldRank};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Lock {
    pub site: SiteId,
    pub is_exclusive: bool,
}

/// An epoch that `MPI_Win_start` or `MPI_Win_post` has opened.
#[derive(Clone, Serialize, Deserialize)]
pub struct GroupEpoch {
    pub site: SiteId,
    pub ranks: Vec<WorldRank>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Epochs {
    /// By target; `None` for `MPI_Win_lock_all`.
    pub locks: BTreeMap<Option<WorldRank>, Lock>,
    pub access: Option<GroupEpoch>,
    pub exposure: Option<GroupEpoch>,
    pub fences: u32,
    /// The first access that only the next fence can complete.
    pub unfenced: Option<SiteId>,
    /// By origin: the numbers of the exposure epochs that had it.
    pub posts_for: BTreeMap<WorldRank, Vec<u32>>,
    pub posts: u32,
    /// By target: how many access epochs have ended.
    pub completions: BTreeMap<WorldRank, usize>,
}

impl Epochs {
    pub fn lock_on(&self, target: WorldRank) -> Option<Lock> {
        self.locks.get(&Some(target)).or(self.locks.get(&None)).copied()
    }

    pub fn has_started_on(&self, target: WorldRank) -> bool {
        self.access.as_ref().is_some_and(|epoch| epoch.ranks.binary_search(&target).is_ok())
    }

    pub fn completions_for(&self, target: WorldRank) -> usize {
        self.completions.get(&target).copied().unwrap_or(0)
    }

    fn apply(&mut self, rank: &Rank, row: Row, class: Class) {
        let &Arguments { site, peer, tag, .. } = rank.arguments_of(row);
        let group = || {
            let operands = rank.operands_of(row).iter();
            let mut ranks =
                Vec::from_iter(operands.filter_map(|it| rank.argument_sets[it.arguments as usize].peer.rank()));
            ranks.sort_unstable();
            GroupEpoch { site, ranks }
        };
        match class {
            Class::Lock => _ = self.locks.insert(peer.rank(), Lock { site, is_exclusive: tag == Arguments::EXCLUSIVE }),
            Class::Unlock => _ = self.locks.remove(&peer.rank()),
            Class::Fence => (self.fences, self.unfenced) = (self.fences + 1, None),
            Class::StartAccess => self.access = Some(group()),
            Class::CompleteAccess => {
                let targets = self.access.take().into_iter().flat_map(|epoch| epoch.ranks);
                targets.for_each(|target| *self.completions.entry(target).or_default() += 1);
            }
            Class::Post => {
                let origins = &self.exposure.insert(group()).ranks;
                origins.iter().for_each(|&origin| self.posts_for.entry(origin).or_default().push(self.posts));
                self.posts += 1;
            }
            Class::WaitExposure => self.exposure = None,
            Class::Access if self.fences > 0 && self.locks.is_empty() && self.access.is_none() => {
                self.unfenced.get_or_insert(site);
            }
            _ => {}
        }
    }
}

fn is_one_sided(class: Class) -> bool {
    use Class::*;
    matches!(class, Fence | Post | StartAccess | CompleteAccess | WaitExposure | Lock | Unlock | Flush | Access)
}

pub fn has_windows(run: &Run) -> bool {
    run.sites.iter().any(|site| is_one_sided(site.function.class()))
}

/// Shows `visit` each one-sided call and each freeing of a window, with the epochs before it. Returns those that are
/// open at the end, by window. A rank that has lost calls has none.
pub fn follow(run: &Run, rank: &Rank, mut visit: impl FnMut(Row, &Epochs)) -> BTreeMap<u32, Epochs> {
    let mut windows = BTreeMap::<u32, Epochs>::new();
    let matters = |&row: &Row| {
        let &Arguments { site, comm, peer, .. } = rank.arguments_of(row);
        (is_one_sided(run.class(site)) || run.class(site) == Class::Free)
            && comm != Arguments::NO_COMM
            && (peer.rank().is_some() || peer == Peer::NONE)
            && rank.polls_at(row).is_none()
    };
    let mut rows = Vec::from_iter(rank.rows().take_while(|_| rank.lost_calls.is_none()).filter(matters));
    rows.sort_by_key(|&row| rank.start[row]);
    for row in rows {
        let (window, class) = (rank.arguments_of(row).comm, run.class(rank.arguments_of(row).site));
        let epochs = windows.entry(window).or_default();
        visit(row, epochs);
        if class == Class::Free {
            // Its numbers of exposure epochs still count.
            *epochs = Epochs { posts_for: std::mem::take(&mut epochs.posts_for), ..Epochs::default() };
        } else if !rank.is_in_progress(row) {
            epochs.apply(rank, row, class);
        }
    }
    windows
}
