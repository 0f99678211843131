//! The table `regions`.

use rankscope_model::{Slice, WorldRank};

use crate::source::{Source, integer};
use crate::table::Cell::{Flag, Integer, Text};
use crate::table::{Definition, Rows};

pub struct Visit {
    rank: WorldRank,
    thread: Option<usize>,
    slice: Slice,
}

pub const TABLE: Definition<Visit> = Definition {
    name: "regions",
    about: "one visit to a region",
    rows,
    columns: &[
        ("rank", "the world rank", Integer(|_, visit| integer(visit.rank.0))),
        ("thread", "0 is the one that started MPI", Integer(|_, visit| integer(visit.thread?))),
        ("name", "the region's", Text(|source, visit| Some(&source.run.regions[visit.slice.region as usize].name))),
        ("depth", "how many visits enclose it", Integer(|_, visit| integer(visit.slice.depth))),
        ("is_repeat", "it is inside a visit to the same region", Flag(|visit| visit.slice.is_recursive)),
        ("start_ns", "when it began", Integer(|source, visit| source.time(visit.slice.times.start))),
        ("duration_ns", "how long it lasted", Integer(|_, it| integer((it.slice.times.end - it.slice.times.start).0))),
    ],
};

fn rows<'a>(source: &'a Source<'a>) -> Rows<'a, Visit> {
    let tracks = source.ranks().flat_map(|(rank, number)| rank.tracks.iter().map(move |track| (number, track)));
    let all = tracks.flat_map(|(rank, track)| {
        track.slices.iter().map(move |slice| Visit { rank, thread: track.thread(), slice: slice.clone() })
    });
    Box::new(all.filter(|visit| source.window.counts(visit.slice.times.start)))
}
