//! The table `collectives`.

use rankscope_model::{Arguments, CallRef, Operation};

use crate::source::{Source, integer};
use crate::table::Cell::{Integer, Text};
use crate::table::{Definition, Rows};

pub struct Share {
    started: CallRef,
    operation: Operation,
    arguments: Arguments,
}

pub const TABLE: Definition<Share> = Definition {
    name: "collectives",
    about: "one rank's share in a collective operation",
    rows,
    columns: &[
        ("rank", "the world rank", Integer(|_, share| integer(share.started.rank.0))),
        ("call_id", "the call that began it", Integer(|_, share| integer(share.started.row.0))),
        ("instance", "the same on all ranks that take part", Integer(|_, share| integer(share.operation.matched()?))),
        ("function", "the MPI function, by its C name", Text(function)),
        ("communicator", "or the window or file", Text(|source, share| source.comm(share.arguments.comm))),
        ("root", "a world rank, if there is a root", Integer(|_, share| integer(share.arguments.peer.rank()?.0))),
        ("bytes", "what this rank gives", Integer(|_, share| integer(share.arguments.bytes))),
        ("start_ns", "when this rank entered", Integer(|source, share| source.start(share.started))),
        ("end_ns", "when it was complete on this rank", Integer(end)),
        ("file", "the caller's source file", Text(|source, share| source.file(share.started))),
        ("line", "the line in that file", Integer(|source, share| source.line(share.started))),
    ],
};

fn rows<'a>(source: &'a Source<'a>) -> Rows<'a, Share> {
    let all = source.ranks().flat_map(|(rank, number)| {
        rank.operations.collectives.iter().map(move |operation| Share {
            started: CallRef { rank: number, row: operation.started },
            operation: *operation,
            arguments: *rank.arguments_for(operation),
        })
    });
    Box::new(all.filter(|share| !share.operation.is_void() && source.window.counts(source.run.start(share.started))))
}

/// For a persistent collective, not `MPI_Start` but the function that made its request.
fn function<'a>(source: &'a Source, share: &Share) -> Option<&'a str> {
    let row = source.rank(share.started).operations.defining_row(&share.operation);
    source.function(CallRef { row, ..share.started })
}

fn end(source: &Source, share: &Share) -> Option<i64> {
    source.end(CallRef { row: share.operation.completed()?, ..share.started })
}
