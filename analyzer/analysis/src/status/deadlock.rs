//! Finds the ranks that can never go on.
//!
//! It errs towards no deadlock: a rank that computes, polls, has another thread that might call MPI, or
//! whose calls are not all known, is taken to do whatever the others wait for.

use rankscope_graph::Run;
use rankscope_model::{Ending, Ns, WorldRank};
use serde::Serialize;

use super::position::{Condition, Position};
use super::standing::State;

/// Ranks count as deadlocked only if all were blocked together for this long: a small send returns without
/// its receiver, and the ranks' files are not read at one instant.
pub const BLOCKED_FOR_NS: Ns = Ns(500_000_000);

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Deadlock {
    /// Those that wait for each other, or for a rank that has finished.
    pub ranks: Vec<WorldRank>,
    /// Each waits for the next, and the last for the first. Empty if they wait for a rank that has finished.
    pub cycle: Vec<WorldRank>,
    /// The others that are stuck behind them.
    pub also_blocked: Vec<WorldRank>,
}

pub(super) fn find(run: &Run, positions: &[Position], conditions: &[Condition]) -> Option<Deadlock> {
    let size = run.ranks.count();
    let is_blocked = |position: &&Position| {
        position.state == State::InCall
            && !position.blockers.is_empty()
            && position.times.end - position.times.start >= BLOCKED_FOR_NS
    };
    let blocked: Vec<&Position> = positions.iter().filter(is_blocked).collect();
    let mut blocked_threads = vec![0; size];
    blocked.iter().for_each(|position| blocked_threads[position.rank] += 1);
    let is_free = |rank: usize| {
        let callers = run.ranks.metadata(WorldRank(rank as u32)).life.map_or(1, |life| life.callers.max(1));
        run.ranks.metadata(WorldRank(rank as u32)).ending != Ending::Finalized && blocked_threads[rank] < callers
    };
    let is_stuck: Vec<bool> = release(size, &blocked, conditions, (0..size).filter(|&rank| is_free(rank)).collect());
    let stuck: Vec<&Position> = blocked.into_iter().filter(|position| is_stuck[position.rank]).collect();

    let stuck_ranks = |condition: usize| {
        conditions[condition].ranks.iter().copied().filter(|&rank| is_stuck.get(rank.index()) == Some(&true))
    };
    let mut next = vec![None; size];
    for position in &stuck {
        let awaited = || position.blockers.iter().flat_map(|blocker| stuck_ranks(blocker.condition));
        next[position.rank] = awaited().find(|&rank| rank != position.rank).or(awaited().next());
    }
    let (ranks, cycle) = chain_ends(&next, stuck.iter().map(|position| position.rank));
    let together = stuck
        .iter()
        .filter(|position| ranks.binary_search(&position.rank).is_ok())
        .map(|position| position.times.clone());
    let together = together.reduce(|all, one| all.start.max(one.start)..all.end.min(one.end))?;
    let mut also_blocked: Vec<WorldRank> =
        stuck.iter().map(|position| position.rank).filter(|rank| ranks.binary_search(rank).is_err()).collect();
    also_blocked.dedup();
    (together.end.saturating_sub(together.start) >= BLOCKED_FOR_NS).then_some(Deadlock { ranks, cycle, also_blocked })
}

/// Lets the free ranks release those that wait for them, and so on. Returns which ranks remain.
fn release(size: usize, blocked: &[&Position], conditions: &[Condition], mut free: Vec<usize>) -> Vec<bool> {
    let mut is_stuck = vec![true; size];
    let mut conditions_on = vec![Vec::new(); size];
    let mut threads_on = vec![Vec::new(); conditions.len()];
    let mut acts_needed: Vec<usize> = Vec::new();
    let mut met = Vec::new();
    for (index, condition) in conditions.iter().enumerate() {
        let in_job = condition.ranks.iter().filter(|&&rank| rank.index() < size);
        in_job.clone().for_each(|&rank| conditions_on[rank].push(index));
        // A process of another job may act at any time.
        let needed = if condition.needs_only_one {
            usize::from(in_job.count() == condition.ranks.len())
        } else {
            in_job.count()
        };
        acts_needed.push(needed);
        met.extend((needed == 0).then_some(index));
    }
    let mut releases_needed = Vec::new();
    for (thread, position) in blocked.iter().enumerate() {
        position.blockers.iter().for_each(|blocker| threads_on[blocker.condition].push(thread));
        releases_needed.push(if position.needs_only_one { 1 } else { position.blockers.len() });
    }
    let reaches_zero = |count: &mut usize| std::mem::replace(count, count.saturating_sub(1)) == 1;
    while !free.is_empty() || !met.is_empty() {
        for rank in free.drain(..).filter(|&rank| std::mem::replace(&mut is_stuck[rank], false)) {
            met.extend(conditions_on[rank].iter().filter(|&&condition| reaches_zero(&mut acts_needed[condition])));
        }
        for &thread in met.drain(..).flat_map(|condition: usize| &threads_on[condition]) {
            free.extend(reaches_zero(&mut releases_needed[thread]).then_some(blocked[thread].rank.index()));
        }
    }
    is_stuck
}

/// Follows each stuck rank to where its chain ends. Returns the ranks there, in order, and the first cycle.
fn chain_ends(next: &[Option<WorldRank>], stuck: impl Iterator<Item = WorldRank>) -> (Vec<WorldRank>, Vec<WorldRank>) {
    let (mut ranks, mut first_cycle) = (Vec::new(), Vec::new());
    let mut is_seen = vec![false; next.len()];
    for start in stuck {
        let (mut chain, mut rank) = (Vec::new(), start);
        while let Some(following) = next[rank].filter(|_| !is_seen[rank]) {
            is_seen[rank] = true;
            chain.push(std::mem::replace(&mut rank, following));
        }
        match chain.iter().position(|&earlier| earlier == rank) {
            Some(at) if first_cycle.is_empty() => first_cycle = chain.split_off(at),
            Some(at) => ranks.extend(&chain[at..]),
            None if next[rank].is_none() => ranks.extend(chain.last()),
            None => {}
        }
    }
    ranks.extend(&first_cycle);
    ranks.sort_unstable();
    (ranks, first_cycle)
}
