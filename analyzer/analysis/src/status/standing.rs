//! Where a thread stands, as far as its own rank's calls tell.

use std::collections::BTreeSet;
use std::ops::Range;

use rankscope_format::{Class, Function};
use rankscope_graph::{Run, is_buffered};
use rankscope_model::{Arguments, Ending, Kind, Ns, Rank, Row, Rows};
use serde::{Deserialize, Serialize};

/// A thread whose last failed poll is older than this has gone back to work.
const STILL_POLLING_NS: Ns = Ns(200_000_000);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    InCall,
    Polling,
    /// In the application's own code, after the call named.
    Computing,
    /// The process called `exit` without `MPI_Finalize`, after the call named.
    Exited,
    /// The trace does not say.
    Unknown,
}

#[derive(Serialize, Deserialize)]
pub struct Standing {
    pub state: State,
    pub row: Row,
    pub arguments: Arguments,
    /// Until the rank's last sign of life.
    pub times: Range<Ns>,
    /// What a thread in a call has open, each with its match if it has one.
    pub open: Vec<(Kind, Arguments, Option<u32>)>,
    pub open_is_whole: bool,
}

/// By rank and thread; empty for a rank that finished.
pub type Standings = Vec<Vec<Option<Standing>>>;

pub fn all(run: &Run) -> Standings {
    run.ranks.map(|rank, _| {
        let threads = if rank.ending == Ending::Finalized { 0 } else { rank.threads.len().max(1) };
        (0..threads).map(|thread| of_thread(run, rank, thread)).collect()
    })
}

/// By rank: the first of its calls that has not returned.
pub fn calls_in_progress(standings: &Standings) -> Vec<Option<Arguments>> {
    let first = |threads: &Vec<Option<Standing>>| {
        Some(threads.iter().flatten().find(|it| it.state == State::InCall)?.arguments)
    };
    standings.iter().map(first).collect()
}

/// The collectives that some thread is in and some member has not entered.
pub fn unfinished_collectives(run: &Run, standings: &Standings) -> BTreeSet<u32> {
    let open = standings.iter().flatten().flatten().flat_map(|standing| &standing.open);
    let instances = open.filter(|open| open.0 == Kind::Collective).filter_map(|open| open.2);
    instances.filter(|&instance| !run.collectives[instance as usize].is_whole).collect()
}

fn of_thread(run: &Run, rank: &Rank, thread: usize) -> Option<Standing> {
    let rows = rank.threads.get(thread).filter(|_| rank.ending == Ending::Open)?;
    let row = rows.clone().rfind(|&row| !rank.is_tracer_work(row))?;
    let last = rank.last_calls.iter().find(|last| last.row == row);
    let (now, times) = (rank.active.end.max(rank.life.map_or(Ns::ZERO, |life| life.time)), rank.times(row));
    let (state, since) = match last {
        Some(last) if last.in_progress && !run.function(rank.arguments_of(row).site).is_poll() => {
            (State::InCall, times.start)
        }
        Some(_) if now <= times.end + STILL_POLLING_NS => (State::Polling, polling_since(rank, row)),
        _ if !rank.totals.is_empty() => return None,
        _ if rank.life.is_some_and(|life| life.is_exiting) => (State::Exited, times.end),
        _ => (State::Computing, times.end),
    };
    let own = *last.map_or(rank.arguments_of(row), |last| &rank.argument_sets[last.arguments as usize]);
    let mut open = Vec::new();
    if state <= State::Polling {
        for &(_, kind, index) in rank.operations.awaited.iter().filter(|awaited| awaited.0 == row) {
            let operation = &rank.operations.of(kind)[index as usize];
            open.push((kind, *rank.arguments_for(operation), operation.matched()));
        }
        if waits_for_buffered_sends(run.function(own.site)) {
            let sends = rank.operations.sends.iter().filter(|send| send.matched().is_none() && !send.is_void());
            let buffered = sends.map(|send| *rank.arguments_for(send)).filter(|it| is_buffered(run.function(it.site)));
            open.extend(
                buffered
                    .filter(|it| [Arguments::NO_COMM, it.comm].contains(&own.comm))
                    .map(|it| (Kind::Send, it, None)),
            );
        }
        open.extend((run.class(own.site) == Class::Probe).then_some((Kind::Receive, own, None)));
    }
    let open_is_whole = last.is_some_and(|last| last.awaited_is_whole);
    Some(Standing { state, row, arguments: own, times: since..now.max(since), open, open_is_whole })
}

fn waits_for_buffered_sends(function: Function) -> bool {
    use Function::*;
    matches!(
        function,
        Buffer_detach
            | Buffer_detach_c
            | Buffer_flush
            | Comm_detach_buffer
            | Comm_detach_buffer_c
            | Comm_flush_buffer
            | Session_detach_buffer
            | Session_detach_buffer_c
            | Session_flush_buffer
    )
}

fn polling_since(rank: &Rank, row: Row) -> Ns {
    let first = rank.threads[rank.thread_of(row)].start;
    let earlier =
        Rows::new(first, row).rev().take_while(|&row| rank.polls_at(row).is_some() || rank.is_tracer_work(row));
    let row = earlier.last().unwrap_or(row);
    rank.polls_at(row).map_or(rank.times(row).start, |polls| polls.from)
}
