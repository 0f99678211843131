//! From the frames that a sample found to the places that a user sees.

use rankscope_format::record::samples::ThreadState;
use rankscope_model::{Number, Numbered, Place};

use crate::catalogue::{Catalogue, CatalogueCode};
use crate::names;
use crate::owners::is_in_unnamed_library;

/// Parts of the names of the C library's functions whose first argument is a descriptor.
const FILE_CALLS: &[&str] = &["read", "write", "sync", "send", "recv", "fallocate", "ftruncate", "lseek"];

pub struct SampledStack {
    /// Never empty. The innermost first.
    pub places: Vec<u32>,
    pub leaf: u32,
    pub state: ThreadState,
    pub file: String,
}

pub struct StackBuilder<'a> {
    catalogue: &'a Catalogue,
    places: &'a Numbered<Place>,
    /// By frame: its places, and the one that stands for it as a leaf.
    frames: Vec<(Vec<u32>, u32)>,
    /// By region of the catalogue: its place, and the functions that lead to its beginning, the outermost first.
    regions: Vec<(u32, Vec<&'a str>)>,
    cut: u32,
}

impl<'a> StackBuilder<'a> {
    /// `named` has the places of each frame.
    pub fn new(catalogue: &'a Catalogue, named: &'a [Vec<Place>], places: &'a mut Numbered<Place>) -> Self {
        let mut number = |place: &Place| match is_in_unnamed_library(place) {
            true => places.number(&Place { function: place.module.clone(), ..place.clone() }),
            false => places.number(place),
        };
        let mut is_sampled = vec![false; named.len()];
        catalogue.nodes.iter().for_each(|&(_, frame)| is_sampled[frame as usize] = true);
        let frame = |(inlined, is_sampled): (&Vec<Place>, bool)| {
            let inlined = if is_sampled { &inlined[..] } else { &[] };
            let shown = inlined.iter().filter(|place| !names::is_in_rust_library(place));
            let leaf = inlined.iter().find(|place| !is_in_header(place)).or(inlined.last());
            (shown.map(&mut number).collect(), leaf.map_or(0, &mut number))
        };
        let frames = named.iter().zip(is_sampled).map(frame).collect();
        let region = |(&frame, begun_at): (&u32, &Vec<u32>)| {
            let path = names::tidy_path(begun_at.iter().flat_map(|&frame| &named[frame as usize]));
            let function = names::region_name(&named[frame as usize]);
            let place = Place { function, module: Place::REGION.into(), ..Place::default() };
            (places.number(&place), path.into_iter().rev().map(|place| place.function.as_str()).collect())
        };
        let regions = catalogue.regions.iter().zip(&catalogue.begun_at).map(region).collect();
        Self { catalogue, cut: places.number(&Place::cut()), places, frames, regions }
    }

    pub fn build(&self, code: &CatalogueCode) -> SampledStack {
        let node = |number: u32| self.catalogue.nodes.get_index(number.checked_sub(1)? as usize);
        let frames = std::iter::successors(node(code.stack), |&&(caller, _)| node(caller));
        let frames = frames.map(|&(_, frame)| &self.frames[frame as usize]);
        let leaf = frames.clone().next().map_or(self.cut, |frame| frame.1);
        let mut places: Vec<u32> = frames.flat_map(|frame| &frame.0).copied().collect();
        let place = |number: &u32| &self.places[*number as usize];
        places.dedup_by(|outer, inner| outer == inner && (*inner == self.cut || is_in_unnamed_library(place(inner))));
        match names::count_inside_start_up(&Vec::from_iter(places.iter().map(place))) {
            0 => places.extend(places.is_empty().then_some(leaf)),
            count => places.truncate(count),
        }
        let names_file = |number| {
            names::is_c_library(place(number))
                && FILE_CALLS.iter().any(|call| place(number).function.replace("thread", "").contains(call))
        };
        let is_certain = !matches!(code.state, ThreadState::Kernel | ThreadState::Unknown);
        let has_file = !code.file.is_empty() && (is_certain || places.iter().take(2).any(names_file));
        SampledStack {
            places: self.with_regions(places, &code.regions),
            leaf,
            // Off the processor, in a call on a file.
            state: if code.state == ThreadState::Unknown && has_file { ThreadState::Io } else { code.state },
            file: if has_file { code.file.clone() } else { String::new() },
        }
    }

    /// A region lies inside the last function that its beginning has in common with the stack.
    fn with_regions(&self, mut places: Vec<u32>, regions: &[u32]) -> Vec<u32> {
        let function = |place: &u32| self.places[*place as usize].function.as_str();
        let (mut depth, mut inserted) = (usize::from(places.last() == Some(&self.cut)), Vec::new());
        for (place, begun_at) in regions.iter().map(|&region| &self.regions[region as usize]) {
            let common = places.iter().rev().map(function).zip(begun_at).take_while(|(own, other)| own == *other);
            depth = depth.max(common.count());
            inserted.push((places.len() - depth, *place));
        }
        inserted.into_iter().for_each(|(index, place)| places.insert(index, place));
        places
    }
}

pub fn is_in_header(place: &Place) -> bool {
    [".h", ".hh", ".hpp", ".hxx", ".tcc"].iter().any(|ending| place.path.ends_with(ending))
        || place.path.starts_with("/usr/include/")
        || names::is_in_rust_library(place)
}
