//! The table `samples`.

use rankscope_model::{Code, Place, WorldRank};

use crate::source::{Source, integer, known};
use crate::table::Cell::{Integer, Text};
use crate::table::{Definition, Rows};

pub struct Sample {
    rank: WorldRank,
    taken: rankscope_model::Sample,
}

pub const TABLE: Definition<Sample> = Definition {
    name: "samples",
    about: "what a thread was doing at one moment outside MPI",
    rows,
    columns: &[
        ("rank", "the world rank", Integer(|_, sample| integer(sample.rank.0))),
        ("thread", "0 is the one that started MPI", Integer(|_, sample| integer(sample.taken.thread))),
        ("time_ns", "when it was taken", Integer(|source, sample| source.time(sample.taken.time))),
        ("duration_ns", "the time that it stands for", Integer(|_, sample| integer(sample.taken.weight_ns))),
        ("state", "such as computing or io", Text(|source, sample| Some(code(source, sample).state.name()))),
        ("io_path", "the file that it waited for", Text(|source, sample| source.run.file_of(code(source, sample)))),
        ("stack_id", "its stack in the table stacks", Integer(|source, it| integer(code(source, it).stack.number()))),
        ("leaf", "the running function", Text(leaf)),
        ("function", "the innermost of the program's own", Text(|source, it| known(&own(source, it)?.function))),
        ("file", "that function's source file", Text(|source, sample| known(own(source, sample)?.file()))),
        ("line", "the line in that file", Integer(|source, it| integer(own(source, it)?.line).filter(|&it| it > 0))),
    ],
};

fn rows<'a>(source: &'a Source<'a>) -> Rows<'a, Sample> {
    let all =
        source.ranks().flat_map(|(rank, number)| rank.samples.iter().map(move |&taken| Sample { rank: number, taken }));
    Box::new(all.filter(|sample| source.window.counts(sample.taken.time)))
}

fn code<'a>(source: &'a Source, sample: &Sample) -> &'a Code {
    &source.run.codes[sample.taken.code as usize]
}

fn leaf<'a>(source: &'a Source, sample: &Sample) -> Option<&'a str> {
    Some(source.run.sampled_place(code(source, sample))).filter(|place| !place.is_cut()).map(|place| &*place.function)
}

fn own<'a>(source: &'a Source, sample: &Sample) -> Option<&'a Place> {
    source.run.own_places(code(source, sample).stack).next().map(|place| &source.run.places[place as usize])
}
