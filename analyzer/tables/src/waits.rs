//! The table `waits`.

use rankscope_model::CallRef;

use crate::source::{Source, integer};
use crate::table::Cell::{Flag, Integer, Text};
use crate::table::{Definition, Rows};

pub struct Wait {
    call: CallRef,
    state: rankscope_model::Wait,
}

pub const TABLE: Definition<Wait> = Definition {
    name: "waits",
    about: "a stretch of a call spent waiting for another rank",
    rows,
    columns: &[
        ("rank", "the world rank that waited", Integer(|_, wait| integer(wait.call.rank.0))),
        ("call_id", "the call in which it waited", Integer(|_, wait| integer(wait.call.row.0))),
        ("thread", "0 is the one that started MPI", Integer(|source, wait| source.thread(wait.call))),
        ("pattern", "the wait state, such as late_sender", Text(|_, wait| Some(wait.state.pattern.name()))),
        ("wrong_order", "an earlier message lay ready meanwhile", Flag(|wait| wait.state.wrong_order)),
        ("start_ns", "when the wait began", Integer(|source, wait| source.time(wait.state.from))),
        ("duration_ns", "how long it lasted", Integer(|_, wait| integer(wait.state.length().0))),
        ("function", "the MPI function that waited", Text(|source, wait| source.function(wait.call))),
        ("caller", "the application's function that called it", Text(|source, wait| source.caller(wait.call))),
        ("file", "the caller's source file", Text(|source, wait| source.file(wait.call))),
        ("line", "the line in that file", Integer(|source, wait| source.line(wait.call))),
        ("late_rank", "the world rank that it waited for", Integer(|_, wait| integer(wait.state.culprit.rank.0))),
        (
            "late_call_id",
            "that rank's call whose start ended the wait",
            Integer(|_, wait| integer(wait.state.culprit.row.0)),
        ),
    ],
};

fn rows<'a>(source: &'a Source<'a>) -> Rows<'a, Wait> {
    let all = source.ranks().flat_map(|(rank, number)| {
        rank.waits.iter().map(move |&state| Wait { call: CallRef { rank: number, row: state.row }, state })
    });
    Box::new(all.filter(|wait| source.window.counts(wait.state.from)))
}
