//! The table `stacks`.

use std::collections::BTreeMap;

use rankscope_model::Place;

use crate::source::{Source, integer, known};
use crate::table::Cell::{Flag, Integer, Text};
use crate::table::{Definition, Rows};

pub struct Frame {
    stack: u32,
    depth: usize,
    place: u32,
    is_own: bool,
    is_repeat: bool,
}

pub const TABLE: Definition<Frame> = Definition {
    name: "stacks",
    about: "one frame of a sampled stack",
    rows,
    columns: &[
        ("stack_id", "as in the table samples", Integer(|_, frame| integer(frame.stack))),
        ("depth", "0 is the innermost", Integer(|_, frame| integer(frame.depth))),
        ("function", "or a region, or (cut)", Text(|source, frame| known(&place(source, frame).function))),
        ("file", "its source file", Text(|source, frame| known(place(source, frame).file()))),
        ("line", "the line in that file", Integer(|source, it| integer(place(source, it).line).filter(|&it| it > 0))),
        ("module", "the executable or library", Text(|source, frame| known(&place(source, frame).module))),
        ("is_own", "it is the program's own code", Flag(|frame| frame.is_own)),
        ("is_repeat", "the same function is further in; leave these out of sums", Flag(|frame| frame.is_repeat)),
    ],
};

fn rows<'a>(source: &'a Source<'a>) -> Rows<'a, Frame> {
    let run = source.run;
    let stacks: BTreeMap<u32, _> = run.codes.iter().map(|code| (code.stack.number(), code.stack)).collect();
    Box::new(stacks.into_iter().flat_map(move |(number, stack)| {
        let (mut own, mut seen) = (run.own_places(stack).peekable(), rustc_hash::FxHashSet::default());
        run.stacks.places(stack).enumerate().map(move |(depth, place)| Frame {
            stack: number,
            depth,
            place,
            is_own: own.next_if_eq(&place).is_some(),
            is_repeat: !seen.insert(run.function_at(place)),
        })
    }))
}

fn place<'a>(source: &'a Source, frame: &Frame) -> &'a Place {
    &source.run.places[frame.place as usize]
}
