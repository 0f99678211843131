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

use crate::ids::CallRef;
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

impl Index<usize> for Ranks {
    type Output = Rank;

    #[inline]
    fn index(&self, number: usize) -> &Rank {
        self.own.get(number.wrapping_sub(self.first)).unwrap_or_else(|| self.copy(number))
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
    fn copy(&self, number: usize) -> &Rank {
        let owner = self.owner(number as u32);
        self.copies[number].get_or_init(|| self.workers.fetch(owner, number - self.bounds[owner] as usize))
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
    pub fn share(&self) -> Range<u32> {
        self.first as u32..(self.first + self.own.len()) as u32
    }

    /// Where a rank lies in this process's share, if it does.
    #[inline]
    pub fn local_index(&self, number: u32) -> Option<usize> {
        Some((number as usize).wrapping_sub(self.first)).filter(|&local_index| local_index < self.own.len())
    }

    /// The same, for a rank that is known to be in it.
    #[inline]
    pub fn own_index(&self, number: u32) -> usize {
        number as usize - self.first
    }

    pub fn owner(&self, number: u32) -> usize {
        self.bounds.partition_point(|&first| first <= number) - 1
    }

    #[inline]
    pub fn metadata(&self, number: u32) -> &RankMetadata {
        self.local_index(number)
            .map_or_else(|| &self.all_metadata[number as usize], |local_index| &self.own[local_index].metadata)
    }

    /// `None` unless `peer` is one of the job's ranks.
    pub fn metadata_of_peer(&self, peer: i32) -> Option<&RankMetadata> {
        ((peer as usize) < self.count()).then(|| self.metadata(peer as u32))
    }

    pub fn all_metadata(&self) -> impl DoubleEndedIterator<Item = &RankMetadata> + Clone {
        (0..self.count() as u32).map(|number| self.metadata(number))
    }

    /// The ranks that have calls.
    pub fn traced(&self) -> impl Iterator<Item = u32> {
        (0..self.count() as u32).filter(|&number| !self.metadata(number).threads.is_empty())
    }

    /// This process's share.
    pub fn own(&self) -> &[Rank] {
        &self.own
    }

    pub fn own_numbered(&self) -> impl IndexedParallelIterator<Item = (&Rank, u32)> {
        self.own.par_iter().zip(self.share())
    }

    /// Every rank with its number, for work that one process does alone.
    pub fn numbered(&self) -> impl Iterator<Item = (&Rank, u32)> + Clone {
        (0..self.count() as u32).map(|number| (&self[number as usize], number))
    }

    /// A value for each rank of this process's share.
    pub fn map_own<T: Send>(&self, work: impl Fn(&Rank, u32) -> T + Sync) -> Vec<T> {
        self.own_numbered().map(|(rank, number)| work(rank, number)).collect()
    }

    /// A value for each rank.
    pub fn map<T: Transferable>(&self, work: impl Fn(&Rank, u32) -> T + Sync) -> Vec<T> {
        self.workers.gather(self.map_own(work))
    }

    /// All ranks summed up. `absorb` is given neighbours in order, and must not care how they are grouped.
    pub fn fold<T: Transferable>(
        &self,
        new: impl Fn() -> T + Sync,
        add: impl Fn(&mut T, &Rank, u32) + Sync,
        absorb: impl Fn(&mut T, T) + Sync,
    ) -> T {
        // A sum may be large, so there is one for each thread and no more.
        let length = self.own.len().div_ceil(rayon::current_num_threads()).max(1);
        let sum = |(index, ranks): (usize, &[Rank])| {
            let mut sum = new();
            ranks
                .iter()
                .zip((self.first + index * length) as u32..)
                .for_each(|(rank, number)| add(&mut sum, rank, number));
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
    pub fn on<T: Transferable>(&self, number: u32, work: impl FnOnce(&Rank) -> T) -> T {
        self.workers.broadcast(self.owner(number), || work(&self[number as usize]))
    }

    /// Makes `answer` available for some calls without copying their ranks. Each process names its own calls.
    pub fn ask<T: Transferable + Copy + Sync>(
        &self,
        calls: impl Iterator<Item = CallRef>,
        answer: impl Fn(&Rank, u32) -> T + Sync,
    ) -> impl Fn(CallRef) -> T + Sync {
        let asked = self.by_owner(calls);
        let answers =
            |calls: Vec<CallRef>| calls.iter().map(|call| answer(&self[call.rank as usize], call.row)).collect();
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
    pub fn exchange<T: Transferable>(&self, sent: Vec<Vec<(u32, T)>>) -> Vec<Vec<(u32, T)>> {
        let addressed = |(items, from): (Vec<(u32, T)>, u32)| items.into_iter().map(move |(to, item)| (to, from, item));
        let all = sent.into_iter().zip(self.share()).flat_map(addressed);
        let mut received: Vec<Vec<(u32, T)>> = self.own.iter().map(|_| Vec::new()).collect();
        for (to, from, item) in self.workers.shuffle(all, |item| self.owner(item.0)) {
            received[to as usize - self.first].push((from, item));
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
