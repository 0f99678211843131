//! The table `calls`.

use rankscope_format::Class;
use rankscope_model::{CallRef, Kind, Ns, Rank};

use crate::source::{Source, integer, known};
use crate::table::Cell::{Integer, Text};
use crate::table::{Definition, Rows};

pub struct Call {
    at: CallRef,
    bytes: u64,
    wait: Ns,
}

pub const TABLE: Definition<Call> = Definition {
    name: "calls",
    about: "an MPI call, or a run of failed polls",
    rows,
    columns: &[
        ("rank", "the world rank", Integer(|_, call| integer(call.at.rank.0))),
        ("call_id", "with the rank, identifies the call", Integer(|_, call| integer(call.at.row.0))),
        ("thread", "0 is the one that started MPI", Integer(|source, call| source.thread(call.at))),
        ("host", "the rank's host", Text(host)),
        ("function", "the MPI function, by its C name", Text(|source, call| source.function(call.at))),
        ("repeats", "the calls that the row stands for: 1, or the failed polls", Integer(repeats)),
        ("start_ns", "when it began", Integer(|source, call| source.start(call.at))),
        ("duration_ns", "the time inside it, waiting included", Integer(duration)),
        ("wait_ns", "the part of that spent waiting for another rank", Integer(|_, call| integer(call.wait.0))),
        ("bytes", "what the operations that it starts send, read or write", Integer(|_, call| integer(call.bytes))),
        ("communicator", "or the window or file", Text(comm)),
        ("caller", "the application's function that made it", Text(|source, call| source.caller(call.at))),
        ("file", "the caller's source file", Text(|source, call| source.file(call.at))),
        ("line", "the line in that file", Integer(|source, call| source.line(call.at))),
    ],
};

fn rows<'a>(source: &'a Source<'a>) -> Rows<'a, Call> {
    let all = source.ranks().flat_map(|(rank, number)| {
        let mut waits = rank.waits.iter().peekable();
        rank.rows().zip(bytes_by_row(rank)).map(move |(row, bytes)| {
            let wait = std::iter::from_fn(|| waits.next_if(|wait| wait.row == row)).map(|wait| wait.length()).sum();
            Call { at: CallRef { rank: number, row }, bytes, wait }
        })
    });
    let run = source.run;
    Box::new(all.filter(move |call| {
        run.class(run.site_of(call.at)) != Class::Tracer && source.window.counts(run.start(call.at))
    }))
}

fn bytes_by_row(rank: &Rank) -> Vec<u64> {
    let mut bytes = vec![0_u64; rank.start.len()];
    let operations =
        [Kind::Send, Kind::Collective, Kind::Transfer].into_iter().flat_map(|kind| rank.operations.of(kind));
    for operation in operations.filter(|operation| !operation.is_void()) {
        let sum = &mut bytes[operation.started];
        *sum = sum.saturating_add(rank.arguments_for(operation).bytes);
    }
    bytes
}

fn host<'a>(source: &'a Source, call: &Call) -> Option<&'a str> {
    known(source.run.job.hosts.get(source.rank(call.at).host as usize)?)
}

fn repeats(source: &Source, call: &Call) -> Option<i64> {
    integer(source.rank(call.at).polls_at(call.at.row).map_or(1, |polls| polls.count))
}

fn duration(source: &Source, call: &Call) -> Option<i64> {
    source.end(call.at)?.checked_sub(source.start(call.at)?)
}

fn comm<'a>(source: &'a Source, call: &Call) -> Option<&'a str> {
    source.comm(source.rank(call.at).arguments_of(call.at.row).comm)
}
