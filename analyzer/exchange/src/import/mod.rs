//! OTF2 in: each rank's events become calls, and the calls a trace in our own format, in memory.

mod archive;
mod calls;
mod comms;
mod encode;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use rankscope_format::{Function, RankFiles};
use rankscope_graph::Run;
use rankscope_import::{LoadOptions, Source};
use rankscope_model::{Anomaly, Detail, WorldRank};
use rayon::prelude::*;

use self::archive::Archive;
use self::calls::Gathering;
use crate::Error;
use crate::otf2::{self, Reader};

pub fn is_otf2(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "otf2") && !path.is_dir()
}

/// `anchor` is the archive's `.otf2` file.
pub fn load_otf2(anchor: &Path, options: &LoadOptions) -> Result<Run, Error> {
    otf2::load()?;
    let ranks = read(anchor, options).map_err(|cause| Error::Unreadable { anchor: anchor.into(), cause })?;
    let (files, unexplained): (Vec<_>, Vec<_>) = ranks.into_iter().unzip();
    let source = Source::Memory(files);
    let import = || {
        let mut imported = rankscope_import::import(&source, options)?;
        let anomalies = &mut imported.trace.anomalies;
        for (calls, rank) in unexplained.iter().zip(WorldRank::in_order()).filter(|(calls, _)| !calls.is_empty()) {
            anomalies.add(Anomaly::IncompleteImport, rank, calls.len() as u64);
            anomalies.explain(Anomaly::IncompleteImport, Detail::Function(calls[0]));
        }
        Ok(imported)
    };
    Run::of(import, options)
}

/// A rank's files, and the calls that must have communicated although the trace does not say with whom.
type Imported = (RankFiles, Vec<Function>);

fn read(anchor: &Path, options: &LoadOptions) -> otf2::Result<Vec<Imported>> {
    let archive = Archive::of(Reader::open(anchor)?.definitions()?, anchor)?;
    let (progress, done) = (options.progress, AtomicUsize::new(0));
    let read = |rank| {
        progress("reading OTF2", done.fetch_add(1, Ordering::Relaxed), archive.ranks.len());
        read_rank(anchor, &archive, rank)
    };
    // All are kept, so that the error told is the first rank's and not the quickest thread's.
    let ranks: Vec<_> = (0..archive.ranks.len() as u32).into_par_iter().map(read).collect();
    let (ranks, are_mapped): (Vec<_>, Vec<_>) = ranks.into_iter().collect::<otf2::Result<_>>()?;
    // An archive may do without local definitions, but not for some locations only.
    let are_mapped = are_mapped.concat();
    if are_mapped.contains(&true) && are_mapped.contains(&false) {
        return Err("some locations' .def files are missing".into());
    }
    Ok(ranks)
}

/// Also tells whether each location has local definitions. A reader serves one thread, so each rank opens its own.
fn read_rank(anchor: &Path, archive: &Archive, rank: u32) -> otf2::Result<(Imported, Vec<bool>)> {
    let locations = &archive.ranks[rank as usize].locations;
    let mut reader = Reader::open(anchor)?;
    reader.select(locations.iter().map(|location| location.id))?;
    let (mut gathering, mut held, mut are_mapped) = (Gathering::new(archive, locations.len()), Vec::new(), Vec::new());
    for (thread, location) in locations.iter().enumerate() {
        // One thread may complete what another started, so the events of several are merged first.
        let mut take =
            |event| if locations.len() > 1 { held.push((thread, event)) } else { gathering.take(thread, &event) };
        let is_mapped = reader.events(location.id, location.events, &mut take);
        are_mapped.push(is_mapped.map_err(|cause| format!("{cause} (location {})", location.id))?);
    }
    held.sort_by_key(|(_, event)| event.time);
    held.into_iter().for_each(|(thread, event)| gathering.take(thread, &event));
    Ok((encode::rank(archive, rank, gathering.finish()), are_mapped))
}
