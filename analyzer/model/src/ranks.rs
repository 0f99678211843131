//! A job's ranks, shared out among the [`Workers`].
//!
//! Each process has the columns of its own share, and the metadata of all. Indexing another's rank fetches a copy, which
//! is how a stage reads the partners of its messages. Passes over all ranks go through [`Ranks::map`] and the like, which
//! work where the rank is. Those, unlike indexing, must be called by every process.

use std::ops::{Index, Range};
use std::sync::{Arc, OnceLock};

use rankscope_exec::{Transferable, Workers};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::calls::Peer;
use crate::ids::{CallRef, Row, WorldRank};
use crate::rank::{Rank, RankMetadata};

pub struct Ranks {
    pub workers: Workers,
    /// Each process's first rank, and then the number of ranks.
    bounds: Vec<u32>,
    first: usize,
    own: Arc<[Rank]>,
    /// By rank, as is the next. Both are empty for a process that is alone.
    all_metadata: Vec<RankMetadata>,
    copies: Vec<OnceLock<Box<Rank>>>,
}

impl Index<WorldRank> for Ranks {
    type Output = Rank;

    #[inline]
    fn index(&self, number: WorldRank) -> &Rank {
        self.own.get(number.index().wrapping_sub(self.first)).unwrap_or_else(|| self.copy(number))
    }
}

impl Ranks {
    pub fn new(workers: Workers, bounds: Vec<u32>, own: Vec<Rank>) -> Self {
        let first = bounds[workers.me] as usize;
        let mut ranks = Self { workers, bounds, first, own: own.into(), all_metadata: Vec::new(), copies: Vec::new() };
        ranks.publish();
        ranks
    }

    fn publish(&mut self) {
        if !self.workers.is_alone() {
            self.workers.offer(Some(self.own.clone()));
            self.copies = std::iter::repeat_with(OnceLock::new).take(self.count()).collect();
            self.all_metadata = self.workers.gather(self.own.iter().map(|rank| rank.metadata.clone()).collect());
        }
    }

    #[cold]
    fn copy(&self, number: WorldRank) -> &Rank {
        let owner = self.owner(number);
        self.copies[number].get_or_init(|| self.workers.fetch(owner, number.index() - self.bounds[owner] as usize))
    }

    /// How many of the others' ranks this process holds.
    pub fn copied(&self) -> usize {
        self.copies.iter().filter_map(OnceLock::get).count()
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.bounds[self.workers.size] as usize
    }

    #[inline]
    pub fn share(&self) -> Range<WorldRank> {
        WorldRank(self.first as u32)..WorldRank((self.first + self.own.len()) as u32)
    }

    /// Where a rank lies in this process's share, if it does.
    #[inline]
    pub fn local_index(&self, number: WorldRank) -> Option<usize> {
        Some(number.index().wrapping_sub(self.first)).filter(|&local_index| local_index < self.own.len())
    }

    /// The same, for a rank that is known to be in it.
    #[inline]
    pub fn own_index(&self, number: WorldRank) -> usize {
        number.index() - self.first
    }

    pub fn owner(&self, number: WorldRank) -> usize {
        self.bounds.partition_point(|&first| first <= number.0) - 1
    }

    #[inline]
    pub fn metadata(&self, number: WorldRank) -> &RankMetadata {
        self.local_index(number)
            .map_or_else(|| &self.all_metadata[number], |local_index| &self.own[local_index].metadata)
    }

    /// `None` unless `peer` is one of the job's ranks.
    pub fn metadata_of_peer(&self, peer: Peer) -> Option<&RankMetadata> {
        peer.rank().filter(|rank| rank.index() < self.count()).map(|rank| self.metadata(rank))
    }

    pub fn all_metadata(&self) -> impl DoubleEndedIterator<Item = &RankMetadata> + Clone {
        WorldRank::up_to(self.count()).map(|number| self.metadata(number))
    }

    /// The ranks that have calls.
    pub fn traced(&self) -> impl Iterator<Item = WorldRank> {
        WorldRank::up_to(self.count()).filter(|&number| !self.metadata(number).threads.is_empty())
    }

    /// This process's share.
    pub fn own(&self) -> &[Rank] {
        &self.own
    }

    pub fn own_numbered(&self) -> impl Iterator<Item = (&Rank, WorldRank)> {
        self.own.iter().zip((self.first as u32..).map(WorldRank))
    }

    /// Every rank with its number, for work that one process does alone.
    pub fn numbered(&self) -> impl Iterator<Item = (&Rank, WorldRank)> + Clone {
        WorldRank::up_to(self.count()).map(|number| (&self[number], number))
    }

    /// A value for each rank of this process's share.
    pub fn map_own<T: Send>(&self, work: impl Fn(&Rank, WorldRank) -> T + Sync) -> Vec<T> {
        self.own
            .par_iter()
            .zip(self.first..self.count())
            .map(|(rank, number)| work(rank, WorldRank(number as u32)))
            .collect()
    }

    /// A value for each rank.
    pub fn map<T: Transferable>(&self, work: impl Fn(&Rank, WorldRank) -> T + Sync) -> Vec<T> {
        self.workers.gather(self.map_own(work))
    }

    /// All ranks summed up. `absorb` is given neighbours in order, and must not care how they are grouped.
    pub fn fold<T: Transferable>(
        &self,
        new: impl Fn() -> T + Sync,
        add: impl Fn(&mut T, &Rank, WorldRank) + Sync,
        absorb: impl Fn(&mut T, T) + Sync,
    ) -> T {
        // A sum may be large, so there is one for each thread and no more.
        let length = self.own.len().div_ceil(rayon::current_num_threads()).max(1);
        let sum = |(index, ranks): (usize, &[Rank])| {
            let mut sum = new();
            ranks
                .iter()
                .zip((self.first + index * length) as u32..)
                .for_each(|(rank, number)| add(&mut sum, rank, WorldRank(number)));
            sum
        };
        let merged = |mut all, more| {
            absorb(&mut all, more);
            all
        };
        let own = self.own.par_chunks(length).enumerate().map(sum).reduce_with(merged).unwrap_or_else(&new);
        self.workers.merge(own, absorb)
    }

    /// What is worked out from one rank.
    pub fn on<T: Transferable>(&self, number: WorldRank, work: impl FnOnce(&Rank) -> T) -> T {
        self.workers.broadcast(self.owner(number), || work(&self[number]))
    }

    /// Makes `answer` available for some calls without copying their ranks. Each process names its own calls.
    pub fn ask<T: Transferable + Copy + Sync>(
        &self,
        calls: impl Iterator<Item = CallRef>,
        answer: impl Fn(&Rank, Row) -> T + Sync,
    ) -> impl Fn(CallRef) -> T + Sync {
        let asked = self.by_owner(calls);
        let answers = |calls: Vec<CallRef>| calls.iter().map(|call| answer(&self[call.rank], call.row)).collect();
        let answered: Vec<Vec<T>> =
            self.workers.all_to_all(self.workers.all_to_all(asked.clone()).into_iter().map(answers).collect());
        let known: FxHashMap<CallRef, T> = asked.into_iter().flatten().zip(answered.into_iter().flatten()).collect();
        move |call| {
            self.local_index(call.rank)
                .map_or_else(|| known[&call], |local_index| answer(&self.own[local_index], call.row))
        }
    }

    /// Those of some calls that other processes hold, by process, in order and each once.
    pub fn by_owner(&self, calls: impl Iterator<Item = CallRef>) -> Vec<Vec<CallRef>> {
        let mut by_owner = vec![Vec::new(); self.workers.size];
        if !self.workers.is_alone() {
            calls
                .filter(|call| self.local_index(call.rank).is_none())
                .for_each(|call| by_owner[self.owner(call.rank)].push(call));
        }
        for calls in &mut by_owner {
            calls.sort_unstable();
            calls.dedup();
        }
        by_owner
    }

    /// Takes what each rank of the share has for other ranks, and gives what each is sent, in order of sender.
    /// Only pairs that have something to say cost anything.
    pub fn exchange<T: Transferable>(&self, sent: Vec<Vec<(WorldRank, T)>>) -> Vec<Vec<(WorldRank, T)>> {
        let addressed =
            |(items, from): (Vec<(WorldRank, T)>, WorldRank)| items.into_iter().map(move |(to, item)| (to, from, item));
        let all = sent.into_iter().zip((self.first as u32..).map(WorldRank)).flat_map(addressed);
        let mut received: Vec<Vec<(WorldRank, T)>> = self.own.iter().map(|_| Vec::new()).collect();
        for (to, from, item) in self.workers.shuffle(all, |item| self.owner(item.0)) {
            received[to.index() - self.first].push((from, item));
        }
        received
    }

    /// Changes each rank of the share with its own input. The copies are dropped.
    pub fn update<T: Send>(&mut self, inputs: Vec<T>, change: impl Fn(&mut Rank, T) + Sync) {
        self.workers.barrier();
        self.workers.offer::<Rank>(None);
        let own = Arc::get_mut(&mut self.own).expect("nothing else holds the ranks");
        own.par_iter_mut().zip(inputs).for_each(|(rank, input)| change(rank, input));
        self.publish();
    }

    pub fn change(&mut self, change: impl Fn(&mut Rank) + Sync) {
        self.update(vec![(); self.own.len()], |rank, ()| change(rank));
    }
}
