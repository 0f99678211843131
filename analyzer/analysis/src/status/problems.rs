//! What has gone wrong in a job that did not finish.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_format::Class;
use rankscope_graph::Run;
use rankscope_model::{Arguments, CallRef, Kind, SiteId, WorldRank};
use serde::Serialize;

use super::deadlock::{BLOCKED_FOR_NS, Deadlock};
use super::first_to_stop::FirstToStop;
use super::one_sided::HeldLock;
use super::position::{Blocker, Entries, Position, Unmatched, differences};

const MOST_OF_EACH_KIND: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    Deadlock,
    FirstToStop,
    MismatchedCollective,
    IncompleteCollective,
    NearMiss,
    HeldLock,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Problem {
    /// In `cycle`, each rank waits at its site for the next, and the last for the first.
    Deadlock {
        ranks: Vec<WorldRank>,
        cycle: Vec<(WorldRank, SiteId)>,
    },
    /// A deadlock without a cycle. `site` is where the first of `ranks` waits.
    AwaitsFinishedRank {
        ranks: Vec<WorldRank>,
        site: SiteId,
    },
    FirstToStop(FirstToStop),
    /// Members entered different functions, or named different roots. The smallest party comes first.
    MismatchedCollective {
        comm: u32,
        parties: Vec<Party>,
    },
    IncompleteCollective {
        comm: u32,
        entered: Party,
        absent: Vec<WorldRank>,
    },
    /// A blocked receive, and a message for its rank that differs from it only in tag or only in communicator.
    NearMiss {
        receive: Endpoint,
        send: Endpoint,
    },
    HeldLock {
        waiter: WorldRank,
        lock: HeldLock,
    },
}

/// The members that entered the same function in a collective, with the same root.
#[derive(Clone, Debug, PartialEq)]
pub struct Party {
    /// Of the first of them.
    pub site: SiteId,
    pub root: Option<WorldRank>,
    pub ranks: Vec<WorldRank>,
}

/// A send or a receive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Endpoint {
    pub rank: WorldRank,
    pub site: SiteId,
    pub comm: u32,
    pub tag: i32,
}

impl Problem {
    pub fn kind(&self) -> ProblemKind {
        match self {
            Self::Deadlock { .. } | Self::AwaitsFinishedRank { .. } => ProblemKind::Deadlock,
            Self::FirstToStop(_) => ProblemKind::FirstToStop,
            Self::MismatchedCollective { .. } => ProblemKind::MismatchedCollective,
            Self::IncompleteCollective { .. } => ProblemKind::IncompleteCollective,
            Self::NearMiss { .. } => ProblemKind::NearMiss,
            Self::HeldLock { .. } => ProblemKind::HeldLock,
        }
    }

    /// Those to look at.
    pub fn ranks(&self) -> Vec<WorldRank> {
        match self {
            Self::Deadlock { ranks, .. } | Self::AwaitsFinishedRank { ranks, .. } => ranks.clone(),
            Self::FirstToStop(first) => vec![first.rank],
            Self::MismatchedCollective { parties, .. } => parties[0].ranks.clone(),
            Self::IncompleteCollective { absent, .. } => absent.clone(),
            Self::NearMiss { receive, send } => vec![receive.rank, send.rank],
            Self::HeldLock { waiter, lock } => vec![lock.holder, *waiter],
        }
    }
}

pub(super) fn all(
    run: &Run,
    positions: &[Position],
    unmatched: &Unmatched,
    entries: &Entries,
    deadlock: Option<&Deadlock>,
    first: Option<FirstToStop>,
) -> Vec<Problem> {
    let lasting = positions.iter().filter(|position| position.times.end - position.times.start >= BLOCKED_FOR_NS);
    let locks = lasting.clone().filter_map(|it| Some(Problem::HeldLock { waiter: it.rank, lock: it.lock? }));
    let blockers = lasting.flat_map(|position| position.blockers.iter().map(move |blocker| (position, blocker)));
    // Ranks that wait in `MPI_Finalize` for the rest are no news.
    let in_collectives = blockers.clone().filter(|(position, _)| run.class(position.site) != Class::Finalize);
    let instances: BTreeSet<u32> = in_collectives.filter_map(|(_, blocker)| blocker.instance).collect();
    let mut problems: Vec<Problem> = deadlock.map(|deadlock| of_deadlock(positions, deadlock)).into_iter().collect();
    problems.extend(first.map(Problem::FirstToStop));
    problems.extend(
        instances.into_iter().take(MOST_OF_EACH_KIND).map(|instance| of_collective(run, instance, &entries[&instance])),
    );
    problems.extend(
        blockers.filter_map(|(position, blocker)| near_miss(run, unmatched, position, blocker)).take(MOST_OF_EACH_KIND),
    );
    problems.extend(locks.take(MOST_OF_EACH_KIND));
    problems
}

fn of_deadlock(positions: &[Position], Deadlock { ranks, cycle, .. }: &Deadlock) -> Problem {
    // In reverse, so that a rank's first blocked thread stands for it.
    let blocked = positions.iter().rev().filter(|position| !position.blockers.is_empty());
    let sites: BTreeMap<WorldRank, SiteId> = blocked.map(|position| (position.rank, position.site)).collect();
    if cycle.is_empty() {
        return Problem::AwaitsFinishedRank { ranks: ranks.clone(), site: sites[&ranks[0]] };
    }
    Problem::Deadlock { ranks: ranks.clone(), cycle: cycle.iter().map(|rank| (*rank, sites[rank])).collect() }
}

fn of_collective(run: &Run, instance: u32, entries: &[(CallRef, Arguments)]) -> Problem {
    let comm = run.collectives[instance as usize].comm;
    let mut by_function = BTreeMap::new();
    let is_inter = !run.comms[comm as usize].remote.is_empty();
    for &(call, Arguments { site, peer, .. }) in entries {
        let root = peer.rank().filter(|_| !is_inter);
        let party = by_function.entry((run.function(site).collective_name(), root));
        party.or_insert(Party { site, root, ranks: Vec::new() }).ranks.push(call.rank);
    }
    let mut parties: Vec<Party> = by_function.into_values().collect();
    parties.iter_mut().for_each(|party| party.ranks.sort_unstable());
    parties.sort_by_key(|party| (party.ranks.len(), party.ranks[0]));
    if parties.len() > 1 {
        return Problem::MismatchedCollective { comm, parties };
    }
    let (entered, members) = (parties.swap_remove(0), run.comms[comm as usize].ranks_in_job(run.ranks.count()));
    let mut absent: Vec<WorldRank> = members.filter(|rank| entered.ranks.binary_search(rank).is_err()).collect();
    absent.sort_unstable();
    Problem::IncompleteCollective { comm, entered, absent }
}

fn near_miss(run: &Run, unmatched: &Unmatched, position: &Position, blocker: &Blocker) -> Option<Problem> {
    let receive = &blocker.arguments;
    let sends = unmatched.sends.get(&position.rank).filter(|_| blocker.kind == Kind::Receive)?;
    let (sent, send) = sends.iter().find(|(sent, send)| {
        matches!(differences(receive, sent.rank, send), [false, false, true] | [true, false, false])
    })?;
    let endpoint = |rank, site, &Arguments { comm, tag, .. }| Endpoint { rank, site, comm, tag };
    let sent_at = run.ranks.on(sent.rank, |rank| rank.arguments_of(sent.row).site);
    Some(Problem::NearMiss {
        receive: endpoint(position.rank, receive.site, receive),
        send: endpoint(sent.rank, sent_at, send),
    })
}
