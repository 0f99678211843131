//! What has gone wrong, in words.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_format::Class;
use serde::Serialize;

use super::deadlock::{BLOCKED_FOR_NS, Deadlock};
use super::position::{Blocker, Entries, Position, Unmatched, differences};
use super::standing::State;
use super::{JobState, SILENCE_OF_THE_DEAD_MS};
use crate::describe::Describe;
use crate::matching::Kind;
use crate::run::{CallRef, Ns, Run};
use crate::units;

/// Three of the tracer's signs of life.
const CLEARLY_EARLIER_NS: Ns = 300_000_000;
const STEPS_TOLD: usize = 6;
const TOLD_OF_EACH_KIND: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    Deadlock,
    FirstToStop,
    MismatchedCollective,
    IncompleteCollective,
    NearMiss,
}

#[derive(Clone, Debug, Serialize)]
pub struct Problem {
    pub kind: ProblemKind,
    /// Those to look at.
    pub ranks: Vec<u32>,
    pub message: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct FirstToStop {
    pub rank: u32,
    /// False if it is only inferred from the others' waiting for it.
    pub certain: bool,
    pub message: String,
}

pub(super) fn first_to_stop(
    run: &Run,
    state: JobState,
    positions: &[Position],
    is_deadlock: bool,
) -> Option<FirstToStop> {
    let known = || positions.iter().filter(|position| position.state != State::Unknown);
    let life = |position: &&Position| run.ranks.outline(position.rank).life.map(|life| life.tick);
    let tell = |position: &Position, certain, what: &str| {
        let place = format!(
            "{} {}",
            if position.state <= State::Polling { "in" } else { "after" },
            run.describe_site(position.site)
        );
        FirstToStop { rank: position.rank, certain, message: format!("Rank {} {what} {place}.", position.rank) }
    };
    let aborted =
        known().filter(|position| run.class(position.site) == Class::Abort).min_by_key(|position| position.times.start);
    if let Some(position) = aborted {
        return Some(tell(position, true, "ended the job"));
    }
    let earliest = known().filter(|position| life(position).is_some()).min_by_key(life)?;
    // In a running job, a late sign may only mean a busy host, or a file that was read before the others.
    if state == JobState::Running && earliest.state != State::Exited {
        let silence_ms = run.read_unix_ms.saturating_sub(run.ranks.outline(earliest.rank).life?.unix_ms);
        let what = "has died, is suspended, or its host's writes have not arrived: it was last seen";
        return (silence_ms >= SILENCE_OF_THE_DEAD_MS).then(|| tell(earliest, false, what));
    }
    let next = known().filter(|position| position.rank != earliest.rank).filter_map(|position| life(&position)).min();
    if life(&earliest).zip(next).is_some_and(|(last_sign, next)| last_sign + CLEARLY_EARLIER_NS < next) {
        return Some(match earliest.state {
            State::Exited => tell(earliest, true, "exited first, without MPI_Finalize,"),
            _ if run.ranks.outline(earliest.rank).is_behind => {
                tell(earliest, false, "died first, or its last writes were lost: it was last seen")
            }
            _ => tell(earliest, true, "died first,"),
        });
    }
    if let Some(position) = known().filter(|position| position.state == State::Exited).min_by_key(life) {
        return Some(tell(position, true, "exited without MPI_Finalize,"));
    }
    let mut is_awaited = vec![false; run.ranks.count()];
    positions
        .iter()
        .flat_map(|position| &position.waits_for)
        .for_each(|&rank| is_awaited.get_mut(rank as usize).into_iter().for_each(|is| *is = true));
    let roots = known().filter(|position| {
        state == JobState::Ended && !is_deadlock && is_awaited[position.rank as usize] && position.blockers.is_empty()
    });
    roots.min_by_key(|position| position.times.start).map(|root| {
        tell(
            root,
            false,
            "died first, or was still at work when the job was killed: others wait for it, and it was last seen",
        )
    })
}

pub(super) fn all(
    run: &Run,
    positions: &[Position],
    unmatched: &Unmatched,
    entries: &Entries,
    deadlock: Option<&Deadlock>,
    first: Option<&FirstToStop>,
) -> Vec<Problem> {
    let lasting = positions.iter().filter(|position| position.times.end - position.times.start >= BLOCKED_FOR_NS);
    let blockers = lasting.flat_map(|position| position.blockers.iter().map(move |blocker| (position, blocker)));
    // Ranks that wait in `MPI_Finalize` for the rest are no news.
    let in_collectives = blockers.clone().filter(|(position, _)| run.class(position.site) != Class::Finalize);
    let instances: BTreeSet<u32> = in_collectives.filter_map(|(_, blocker)| blocker.instance).collect();
    let mut problems: Vec<Problem> =
        deadlock.map(|deadlock| tell_deadlock(run, positions, deadlock)).into_iter().collect();
    problems.extend(first.map(|first| Problem {
        kind: ProblemKind::FirstToStop,
        ranks: vec![first.rank],
        message: first.message.clone(),
    }));
    problems.extend(
        instances
            .into_iter()
            .take(TOLD_OF_EACH_KIND)
            .map(|instance| tell_collective(run, instance, &entries[&instance])),
    );
    problems.extend(
        blockers.filter_map(|(position, blocker)| near_miss(run, unmatched, position, blocker)).take(TOLD_OF_EACH_KIND),
    );
    problems
}

fn tell_deadlock(run: &Run, positions: &[Position], deadlock: &Deadlock) -> Problem {
    let place = |rank: u32| {
        let position = positions.iter().find(|position| position.rank == rank && !position.blockers.is_empty());
        position.map_or(String::new(), |position| run.describe_site(position.site))
    };
    let Deadlock { ranks, cycle, .. } = deadlock;
    let steps = cycle.iter().zip(cycle.iter().cycle().skip(1)).take(STEPS_TOLD);
    let tell_step = |(index, (&rank, next)): (usize, (&u32, &u32))| {
        let is_as_before = index > 0 && place(cycle[index - 1]) == place(rank);
        let place = if is_as_before { "there".into() } else { format!("in {}", place(rank)) };
        format!("rank {rank} waits {place} for rank {next}")
    };
    let steps: Vec<String> = steps.enumerate().map(tell_step).collect();
    let message = match cycle.len() {
        0 => format!("Deadlock: rank {} waits in {} for a rank that has finished.", ranks[0], place(ranks[0])),
        1..=STEPS_TOLD => format!("Deadlock: {}.", steps.join("; ")),
        length => format!("Deadlock: {}; and so on round a cycle of {length} ranks.", steps.join("; ")),
    };
    Problem { kind: ProblemKind::Deadlock, ranks: ranks.clone(), message }
}

fn tell_collective(run: &Run, instance: u32, entries: &[(CallRef, u32)]) -> Problem {
    let instance = &run.collectives[instance as usize];
    let mut by_function: BTreeMap<_, (u32, Vec<u32>)> = BTreeMap::new();
    for &(call, site) in entries {
        by_function.entry(run.function(site)).or_insert((site, Vec::new())).1.push(call.rank);
    }
    let mut parties: Vec<(u32, Vec<u32>)> = by_function.into_values().collect();
    parties.iter_mut().for_each(|(_, ranks)| ranks.sort_unstable());
    parties.sort_by_key(|(_, ranks)| ranks.len());
    let told: Vec<String> = parties
        .iter()
        .map(|(site, ranks)| format!("{} entered {}", units::ranks(ranks), run.describe_site(*site)))
        .collect();
    let name = run.describe_scope(instance.scope);
    if parties.len() > 1 {
        let message = format!("Mismatched collective on {name}: {}.", told.join(", but "));
        return Problem { kind: ProblemKind::MismatchedCollective, ranks: parties.swap_remove(0).1, message };
    }
    let scope = &run.scopes[instance.scope as usize];
    let members = scope.members.iter().chain(scope.remote.iter()).filter_map(|rank| u32::try_from(rank).ok());
    let mut absent: Vec<u32> = members.filter(|rank| parties[0].1.binary_search(rank).is_err()).collect();
    absent.sort_unstable();
    let message = format!("Incomplete collective on {name}: {}, but not {}.", told[0], units::ranks(&absent));
    Problem { kind: ProblemKind::IncompleteCollective, ranks: absent, message }
}

/// A message that has come for a blocked receive's rank, and differs from it in one respect only.
fn near_miss(run: &Run, unmatched: &Unmatched, position: &Position, blocker: &Blocker) -> Option<Problem> {
    let receive = &blocker.signature;
    let tell = |&(sent, ref send): &(CallRef, rankscope_format::Signature)| {
        let (wanted, got) = match differences(receive, sent.rank, send) {
            [false, false, true] => (format!("tag {}", receive.tag), format!("tag {}", send.tag)),
            [true, false, false] => (
                format!("a message on {}", run.describe_scope(receive.scope)),
                format!("it on {}", run.describe_scope(send.scope)),
            ),
            _ => return None,
        };
        let (receiving, sending) = (
            run.describe_site(receive.site),
            run.describe_site(run.ranks.on(sent.rank, |rank| rank.signature_of(sent.row).site)),
        );
        let message = format!(
            "Near miss: rank {} expects {wanted} at {receiving}, but rank {} sent {got} at {sending}.",
            position.rank, sent.rank
        );
        Some(Problem { kind: ProblemKind::NearMiss, ranks: vec![position.rank, sent.rank], message })
    };
    unmatched.sends.get(&position.rank).filter(|_| blocker.kind == Kind::Receive)?.iter().find_map(tell)
}
