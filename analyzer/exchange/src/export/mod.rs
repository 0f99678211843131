//! OTF2 out: a location for each thread, on the corrected clock, in nanoseconds.

mod definitions;
mod events;
mod operations;

use std::path::Path;

use rankscope_graph::Run;

use self::definitions::Definitions;
use crate::Error;
use crate::otf2::{self, Archive};

/// Makes `folder`, with the anchor file `traces.otf2`.
pub fn write_otf2(run: &Run, folder: &Path) -> Result<(), Error> {
    otf2::load()?;
    write(run, folder).map_err(Error::Unwritable)
}

fn write(run: &Run, folder: &Path) -> otf2::Result<()> {
    let archive = Archive::create(folder, run.ranks.count())?;
    let mut definitions = Definitions::new(run);
    let mut event_counts = Vec::new();
    for (rank, number) in run.ranks.numbered() {
        let ends = operations::ends(rank);
        // A rank without a trace still needs a location, since groups refer to it.
        for thread in 0..rank.threads.len().max(1) {
            let write =
                |location: &mut otf2::Location| events::thread(run, number, thread, &ends, &mut definitions, location);
            event_counts.push(archive.location(event_counts.len() as u64, write)?);
        }
    }
    archive.finish(&definitions.finish(&event_counts))
}
