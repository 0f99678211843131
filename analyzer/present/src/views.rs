//! The binned profiles with their words, for the report's viewer to sum over a range of time.

use std::hash::Hash;

use rankscope_analysis::bins::{Bins, Cell, CommunicatorKey, Keys, PathKey, Sums, Table};
use rankscope_format::Function;
use rankscope_graph::Run;
use rankscope_model::Ns;
use serde::Serialize;

use crate::{describe, units};

/// The first three fields are those of [`Bins`].
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Views {
    pub origin: Ns,
    pub edges: Vec<Ns>,
    pub is_whole: bool,
    /// Those that have any rows.
    pub views: Vec<View>,
}

impl Views {
    pub fn of(run: &Run, Bins { origin, edges, is_whole, keys, sums }: Bins) -> Self {
        Self { origin, edges, is_whole, views: all(run, &keys, sums) }
    }
}

#[derive(Serialize)]
pub struct View {
    pub title: &'static str,
    pub note: &'static str,
    pub shape: Shape,
    /// Of the rows' labels.
    pub heads: &'static [&'static str],
    pub columns: Vec<(&'static str, Unit)>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Shape {
    /// The order of the rows means nothing.
    Profile,
    /// The rows are ranks, in order.
    Balance,
    /// A row's `at` is its sender and receiver.
    Matrix,
    /// The rows are classes, in order.
    Classes,
    /// Rows with equal labels are one histogram. A row counts the calls of 2^`at[0]` ns up to twice that.
    Histograms,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Unit {
    Count,
    Ns,
    Bytes,
}

#[derive(Serialize)]
pub struct Row {
    pub labels: Vec<String>,
    pub at: [u32; 2],
    /// For each bin that is not empty: its number, then a value for each column.
    pub cells: Vec<u64>,
}

/// A head, a unit, and the place in a [`Cell`].
type Column = (&'static str, Unit, usize);

const CALLS: Column = ("calls", Unit::Count, 0);
const MESSAGES: Column = ("messages", Unit::Count, 0);
const TIME: Column = ("time", Unit::Ns, 1);
const WAITING: Column = ("waiting", Unit::Ns, 2);
const BYTES: Column = ("bytes", Unit::Bytes, 3);
const USAGE: &[Column] = &[CALLS, TIME, WAITING, BYTES];
const OVERLAP: &[Column] = &[
    ("operations", Unit::Count, 0),
    ("hidden", Unit::Count, 1),
    ("computing", Unit::Ns, 2),
    ("waiting", Unit::Ns, 3),
    ("transfer", Unit::Ns, 4),
];
const CALLERS_SHOWN: usize = 5;

impl View {
    fn new(title: &'static str, shape: Shape, heads: &'static [&'static str], note: &'static str) -> Self {
        Self { title, note, shape, heads, columns: Vec::new(), rows: Vec::new() }
    }

    fn with<Key: Copy + Ord + Hash>(
        self,
        table: Table<Key>,
        columns: &[Column],
        label: impl Fn(Key) -> (Vec<String>, [u32; 2]),
    ) -> Self {
        let mut rows: Vec<(Key, Vec<Cell>)> = table.rows.into_iter().collect();
        rows.sort_unstable_by_key(|row| row.0);
        let row = |(key, bins): (Key, Vec<Cell>)| {
            let mut cells = Vec::new();
            for (cell, bin) in bins.iter().zip(0..).filter(|(cell, _)| **cell != Cell::default()) {
                cells.push(bin);
                cells.extend(columns.iter().map(|column| cell[column.2]));
            }
            let (labels, at) = label(key);
            (!cells.is_empty()).then_some(Row { labels, at, cells })
        };
        let rows = rows.into_iter().filter_map(row).collect();
        Self { columns: columns.iter().map(|&(head, unit, _)| (head, unit)).collect(), rows, ..self }
    }
}

fn all(run: &Run, keys: &Keys, sums: Sums) -> Vec<View> {
    let text = |label: String| (vec![label], [0; 2]);
    let comm =
        |key: CommunicatorKey| key.map_or("all others".into(), |comm| units::shortened(&describe::comm(run, comm)));
    let in_comm = |(key, function): (CommunicatorKey, Function)| (vec![comm(key), function.name().into()], [0; 2]);
    let ranks = |row: u32, per_row: u32| match (row * per_row, ((row + 1) * per_row).min(run.ranks.count() as u32) - 1)
    {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}–{last}"),
    };
    let side = |row| ranks(row, keys.ranks_per_matrix_row);
    let views = [
        View::new("Functions", Shape::Profile, &["function"], "Summed over ranks. Time includes waiting.").with(
            sums.paths.grouped(|(function, _)| function),
            USAGE,
            |function| text(function.name().into()),
        ),
        View::new("Call paths", Shape::Profile, &["path"], "Each MPI call with its callers, summed over ranks.").with(
            sums.paths,
            USAGE,
            |key| text(describe_path(run, key)),
        ),
        View::new(
            "Load balance",
            Shape::Balance,
            &["rank"],
            "A rank is outside MPI while none of its threads is inside.",
        )
        .with(
            sums.ranks,
            &[("outside MPI", Unit::Ns, 4), ("in MPI", Unit::Ns, 1), WAITING, CALLS, BYTES],
            |row| text(ranks(row, keys.ranks_per_row)),
        ),
        View::new(
            "Matrix",
            Shape::Matrix,
            &["sender", "receiver"],
            "Point-to-point messages, counted when sent. Time runs from the send to the receive’s end; \
             waiting is that of either side for the other.",
        )
        .with(sums.traffic, &[MESSAGES, BYTES, TIME, WAITING], |(from, to)| (vec![side(from), side(to)], [from, to])),
        View::new("Communicators", Shape::Profile, &["name"], "All calls, by communicator, window and file.").with(
            sums.comms,
            USAGE,
            |key| text(comm(key)),
        ),
        View::new(
            "Collectives",
            Shape::Profile,
            &["communicator", "function"],
            "Every member’s calls, and those that complete non-blocking collectives.",
        )
        .with(sums.collectives, USAGE, in_comm),
        View::new("Message sizes", Shape::Classes, &["size"], "Point-to-point messages, counted when sent.").with(
            sums.sizes,
            &[MESSAGES, BYTES, TIME],
            |most| text(describe_sizes(most)),
        ),
        View::new(
            "Call times",
            Shape::Histograms,
            &["path"],
            "The whole length of each call that starts in the range. Each bar spans twice the time of the one before.",
        )
        .with(sums.lengths, &[CALLS, TIME], |(key, power)| (vec![describe_path(run, key)], [power, 0])),
        View::new(
            "Overlap",
            Shape::Profile,
            &["started by"],
            "Non-blocking operations, counted when completed. Hidden ones were done by then. Computing lies between \
             start and completion; waiting and transfer are what the completing calls still took.",
        )
        .with(sums.overlap, OVERLAP, |key| text(describe_path(run, key))),
        View::new("I/O", Shape::Profile, &["file", "function"], "MPI-IO on open files, summed over ranks.")
            .with(sums.files, USAGE, in_comm),
    ];
    views.into_iter().filter(|view| !view.rows.is_empty()).collect()
}

fn describe_path(run: &Run, (function, site): PathKey) -> String {
    let Some(site) = site else { return format!("{} elsewhere", function.name()) };
    units::shortened(&crate::stacks::call_path(run, site, CALLERS_SHOWN))
}

fn describe_sizes(most: u64) -> String {
    match most {
        0..=2 => units::bytes(most),
        _ => format!("{} to {}", units::bytes(most / 2 + 1), units::bytes(most)),
    }
}
