//! The rank whose end brought the job down.

use rankscope_format::Class;
use rankscope_format::record::check::Misuse;
use rankscope_graph::Run;
use rankscope_model::{Crash, Ns, SiteId, Stack, WorldRank};

use super::deadlock::BLOCKED_FOR_NS;
use super::position::Position;
use super::standing::State;
use super::{JobState, SILENCE_OF_THE_DEAD_MS, outside_mpi};
use crate::truncation::{self, Truncation};

/// Three of the tracer's signs of life.
const CLEARLY_EARLIER_NS: Ns = Ns(300_000_000);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FirstToStop {
    pub rank: WorldRank,
    pub how: Stop,
    /// Of its last call.
    pub site: SiteId,
    /// That call had not returned.
    pub is_in_call: bool,
    /// Where it was, if that is known.
    pub stack: Stack,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// It called `MPI_Abort`.
    Aborted,
    Crashed {
        signal: i32,
    },
    /// Its receive was too short, on which MPI ends the job.
    Truncated(Truncation),
    /// `--check` has seen MPI end the job on an error of this rank.
    FatalError,
    /// It exited from within a call, as MPI makes a rank do on an error.
    ExitedInCall,
    /// It was killed as its host or control group ran out. The sizes are in bytes.
    OutOfMemory {
        resident: u64,
        limit: u64,
        is_cgroup: bool,
    },
    /// It gives no sign of life while the others run.
    Silent,
    /// It called `exit` clearly before any other rank ended.
    ExitedFirst,
    /// It called `exit`, at about the time when the others ended.
    Exited,
    /// Its signs of life end clearly before the others'.
    Died,
    /// The same, but its last writes may be missing.
    DiedOrLostWrites,
    /// Others wait for it, and it waits for nobody.
    Awaited,
}

impl FirstToStop {
    /// False if the trace allows another explanation.
    pub fn is_certain(&self) -> bool {
        matches!(
            self.how,
            Stop::Aborted
                | Stop::Crashed { .. }
                | Stop::Truncated(_)
                | Stop::FatalError
                | Stop::ExitedFirst
                | Stop::Exited
                | Stop::Died
        )
    }
}

pub(super) fn find(run: &Run, state: JobState, positions: &[Position], is_deadlock: bool) -> Option<FirstToStop> {
    let known = || positions.iter().filter(|position| position.state != State::Unknown);
    let life = |position: &&Position| run.ranks.metadata(position.rank).life.map(|life| life.time);
    let has_exited = |position: &&Position| {
        position.state == State::InCall && run.ranks.metadata(position.rank).life.is_some_and(|life| life.is_exiting)
    };
    let stopped = |position: &Position, how| FirstToStop {
        rank: position.rank,
        how,
        site: position.site,
        is_in_call: position.state <= State::Polling,
        stack: position.stack(run),
    };
    // A crash comes first even where its handler has called `MPI_Abort`.
    let crashed = positions.iter().filter_map(|position| Some((position, position.crash?))).min_by_key(|it| it.1.time);
    let aborted =
        known().filter(|position| run.class(position.site) == Class::Abort).min_by_key(|position| position.times.start);
    let is_before_abort = |crash: Crash| aborted.is_none_or(|it| it.crash.is_some() || crash.time <= it.times.start);
    let truncations = if state == JobState::Ended && !is_deadlock {
        run.ranks.map(|_, rank| truncation::in_last_call(run, rank))
    } else {
        Vec::new()
    };
    let truncated =
        |position: &Position| Some(stopped(position, Stop::Truncated((*truncations.get(position.rank.index())?)?)));
    let failed = |position: &Position| {
        let mut misuses = run.ranks.metadata(position.rank).checked.as_ref()?.misuses.keys();
        let &(_, site, _) = misuses.find(|found| matches!(found.0, Misuse::FatalError(_)))?;
        let site = if position.state == State::InCall { position.site } else { site };
        Some(FirstToStop {
            site,
            is_in_call: true,
            stack: run.sites[site].stack,
            ..stopped(position, Stop::FatalError)
        })
    };
    // MPI may end the rank by `abort`, so these come before crashes.
    if let Some(first) = known().find_map(truncated).or_else(|| known().find_map(failed)) {
        return Some(first);
    }
    if let Some((position, crash)) = crashed.filter(|&(_, crash)| is_before_abort(crash)) {
        return Some(stopped(position, Stop::Crashed { signal: crash.signal }));
    }
    if let Some(position) = aborted {
        return Some(stopped(position, Stop::Aborted));
    }
    let earliest = known().filter(|position| life(position).is_some()).min_by_key(life)?;
    // In a running job, a late sign may only mean a busy host, or a file that was read before the others.
    if state == JobState::Running && earliest.state != State::Exited {
        let silence_ms = run.read_unix_ms.saturating_sub(run.ranks.metadata(earliest.rank).life?.unix_ms);
        return (silence_ms >= SILENCE_OF_THE_DEAD_MS).then(|| stopped(earliest, Stop::Silent));
    }
    // The kernel kills the largest process, and the launcher soon ends the others.
    let shortages = run.ranks.map(|rank, _| outside_mpi::shortage_of_memory(rank));
    let first_deaths = known().filter(|position| {
        let is_early =
            life(position).zip(life(&earliest)).is_some_and(|(own, first)| own <= first + CLEARLY_EARLIER_NS);
        is_early && !is_deadlock && ![position.state, earliest.state].contains(&State::Exited)
    });
    let starved = first_deaths.filter_map(|position| Some((position, shortages[position.rank]?)));
    if let Some((position, last)) = starved.max_by_key(|(position, last)| (last.resident, position.thread == 0)) {
        let (resident, limit, is_cgroup) = (last.resident, last.memory_limit, last.is_limited_by_cgroup);
        return Some(stopped(position, Stop::OutOfMemory { resident, limit, is_cgroup }));
    }
    let next = known().filter(|position| position.rank != earliest.rank).filter_map(|position| life(&position)).min();
    if life(&earliest).zip(next).is_some_and(|(last_sign, next)| last_sign + CLEARLY_EARLIER_NS < next) {
        return Some(match earliest.state {
            State::Exited => stopped(earliest, Stop::ExitedFirst),
            _ if has_exited(&earliest) => stopped(earliest, Stop::ExitedInCall),
            _ if run.ranks.metadata(earliest.rank).is_behind => stopped(earliest, Stop::DiedOrLostWrites),
            _ => stopped(earliest, Stop::Died),
        });
    }
    if let Some(position) = known().filter(|position| position.state == State::Exited).min_by_key(life) {
        return Some(stopped(position, Stop::Exited));
    }
    let mut is_awaited = vec![false; run.ranks.count()];
    positions
        .iter()
        .flat_map(|position| &position.waits_for)
        .for_each(|&rank| is_awaited.get_mut(rank.index()).into_iter().for_each(|is| *is = true));
    let candidates = || known().filter(|_| state == JobState::Ended && !is_deadlock);
    let roots = candidates().filter(|position| {
        let is_blocked = position.state == State::InCall && position.times.end - position.times.start >= BLOCKED_FOR_NS;
        is_awaited[position.rank] && position.blockers.is_empty() && !is_blocked
    });
    // MPI also ends the ranks that lose a partner, so one that others waited for comes first.
    let first = roots
        .min_by_key(|position| position.times.start)
        .or_else(|| candidates().filter(has_exited).min_by_key(life))?;
    Some(stopped(first, if has_exited(&first) { Stop::ExitedInCall } else { Stop::Awaited }))
}
