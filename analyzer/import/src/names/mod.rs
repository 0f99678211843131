//! From addresses to functions, files and lines.

mod binary;
mod demangle;
mod fortran;
mod module;
mod search;
mod stored;
mod unwind_table;

use std::collections::BTreeMap;
use std::path::PathBuf;

use rankscope_format::record::{Frame, ModuleFile};
use rankscope_model::{Anomaly, Numbered, Place, file_name};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use self::module::Modules;
use self::module::{Identity, Module};
use self::search::{Absence, Search};
use self::stored::Stored;
use crate::job_files::JobFiles;
use crate::options::LoadOptions;

#[derive(Serialize, Deserialize)]
pub(crate) struct Names {
    /// The places of each frame: several where code was inlined, the innermost first.
    pub places: Vec<Vec<Place>>,
    /// For each path of a copy that a launcher made, that of the original.
    pub originals: BTreeMap<String, String>,
}

pub(crate) struct Resolved {
    pub names: Names,
    /// Those that the trace had, and the new ones.
    pub stored: Stored,
    /// The path of each binary that was needed and is missing or changed.
    pub absent: Vec<(Anomaly, String)>,
}

/// `commands` are the ranks' command lines.
pub(crate) fn resolve(
    modules: &[Module],
    frames: &Numbered<Frame>,
    commands: &[Vec<String>],
    job_files: &JobFiles,
    options: &LoadOptions,
) -> Resolved {
    let mut addresses = vec![Vec::new(); modules.len()];
    for frame in frames {
        if let Frame::Code { module, svma } = *frame {
            addresses[module as usize].push(svma);
        }
    }
    let mut stored = Stored::from_json(&job_files.names);
    let afresh = options.resolve_again || !options.debug_dirs.is_empty();
    let search = Search::new(job_files, commands, &options.debug_dirs);
    let as_known = |module: &Module| {
        let own = module.file();
        let path = stored.path_of(&own).or_else(|| search.original(module));
        ModuleFile { path: path.unwrap_or(own.path), ..own }
    };
    let files: Vec<ModuleFile> = modules.iter().map(as_known).collect();
    let look_up = |((module, file), mut addresses): ((&Module, &ModuleFile), Vec<u64>)| {
        let all_stored = addresses.iter().all(|&svma| stored.get(file, svma).is_some());
        addresses.retain(|&svma| afresh || stored.get(file, svma).is_none());
        if addresses.is_empty() || !file.path.contains('/') {
            return Ok(Vec::new());
        }
        let name = |path: PathBuf| binary::name_addresses(file, &path, &addresses, &options.debug_dirs);
        let places = search.file(module, file).and_then(|path| name(path).ok_or(Absence::Missing));
        let named = places.map(|places| addresses.into_iter().zip(places).collect());
        named.or_else(|absence| if all_stored { Ok(Vec::new()) } else { Err(absence) })
    };
    let found: Vec<Result<Vec<_>, Absence>> = modules.par_iter().zip(&files).zip(addresses).map(look_up).collect();
    let (mut is_new, mut absent) = (false, Vec::new());
    for (file, found) in files.iter().zip(found) {
        match found {
            Ok(named) => is_new |= stored.add(file, named),
            Err(Absence::Missing) => absent.push((Anomaly::MissingBinaries, file.path.clone())),
            Err(Absence::Changed) => absent.push((Anomaly::ChangedBinaries, file.path.clone())),
        }
    }
    if let Some(folder) = job_files.folder.as_ref().filter(|_| is_new) {
        stored.write(folder);
    }
    let places = |frame: &Frame| match frame {
        &Frame::Code { module, svma } => {
            let file = &files[module as usize];
            stored.get(file, svma).cloned().unwrap_or_else(|| vec![unnamed(file, svma)])
        }
        Frame::Named { function, file, line } => {
            vec![Place { function: function.clone(), path: file.clone(), line: *line, module: String::new() }]
        }
        // The catalogue has named every interpreted frame.
        Frame::Cut | Frame::Interpreted { .. } => vec![Place::cut()],
    };
    let copied = modules.iter().zip(&files).filter(|(module, file)| !module.paths.contains(&file.path));
    let originals = copied.flat_map(|(module, file)| module.paths.iter().map(|copy| (copy.clone(), file.path.clone())));
    let names = Names { places: frames.iter().map(places).collect(), originals: originals.collect() };
    Resolved { names, stored, absent }
}

fn unnamed(module: &ModuleFile, svma: u64) -> Place {
    let (has_file, module) = (module.path.contains('/'), file_name(&module.path).to_owned());
    let function = if has_file || module.is_empty() { format!("{module}+{svma:#x}") } else { module.clone() };
    Place { function, module, ..Place::default() }
}

/// Drops the language bindings between the application and MPI, Rust's standard library, and the C library's frames around `main`.
pub(crate) fn tidy_path<'a>(places: impl Iterator<Item = &'a Place>) -> Vec<&'a Place> {
    let is_wrapper = |place: &&Place| {
        let name = place.function.strip_prefix('P').unwrap_or(&place.function);
        let is_fortran_stub =
            || name.trim_start_matches('p').starts_with("mpi_") && place.line == 0 && name.ends_with('_');
        rankscope_format::Function::named(name).is_some()
            || name.starts_with("MPI::")
            || name.starts_with("mpi::")
            || name.starts_with("<mpi::")
            || is_fortran_stub()
            || (place.module.starts_with("MPI.") && place.module.ends_with(".so"))
    };
    let mut path: Vec<&Place> = places.filter(|place| !is_in_rust_library(place)).skip_while(is_wrapper).collect();
    path.truncate(count_inside_start_up(&path));
    path
}

/// Its inlined helpers would outnumber the program's frames.
pub(crate) fn is_in_rust_library(place: &Place) -> bool {
    place.path.starts_with("/rustc/")
}

/// An instrumented function's address is its own, whatever is inlined there.
pub(crate) fn region_name(inlined: &[Place]) -> String {
    inlined.last().map(|place| place.function.clone()).unwrap_or_default()
}

pub(crate) fn is_c_library(place: &Place) -> bool {
    ["libc.so", "libc-", "libpthread"].iter().any(|start| place.module.starts_with(start))
}

/// How many of a stack's places lie inside the C library's frames around `main` or a thread's first function.
pub(crate) fn count_inside_start_up(stack: &[&Place]) -> usize {
    let is_native = stack.last().is_some_and(|outermost| !outermost.module.is_empty());
    match stack.iter().rposition(|place| is_c_library(place)) {
        Some(last) if is_native && last + 2 >= stack.len() => {
            stack[..last].iter().rposition(|place| !is_c_library(place)).map_or(0, |own| own + 1)
        }
        _ => stack.len(),
    }
}
