//! Copies a trace into one file, together with the names of all its code.

use std::io::Write;
use std::path::Path;

use rankscope_format::store::{PackWriter, StoreError};
use rankscope_format::{folder, read_rank};
use rankscope_model::Anomalies;
use rayon::prelude::*;

use crate::catalogue::Catalogue;
use crate::error::LoadError;
use crate::job_files::JobFiles;
use crate::options::LoadOptions;
use crate::rank_codes::RankCodes;
use crate::read::{self, RankPreamble};

#[derive(Debug, thiserror::Error)]
pub enum PackError {
    #[error(transparent)]
    Read(#[from] LoadError),
    #[error(transparent)]
    Write(#[from] std::io::Error),
}

pub struct Packed {
    /// How many the job had.
    pub ranks: usize,
    /// Ranks that are missing or unreadable, and damaged blocks.
    pub anomalies: Anomalies,
    /// The paths of the binaries that are gone or were rebuilt, and whose code therefore has no names in the pack.
    pub unnamed_binaries: Vec<String>,
}

/// Each rank is read once, and what is named is what was copied, so the job may still be running.
pub fn pack(trace: &Path, out: impl Write, options: &LoadOptions) -> Result<Packed, PackError> {
    let store = read::open(trace)?;
    let (listed, job_files) = (read::list(&store)?, JobFiles::read_all(&store)?);
    let unwritten = |error| match error {
        StoreError::Io(error) => PackError::Write(error),
        refusal => LoadError::of_store(trace, refusal).into(),
    };
    let (mut pack, mut catalogue, mut preambles) = (PackWriter::new(out), Catalogue::default(), Vec::new());
    // A few at a time, so that memory does not grow with the job.
    for ranks in listed.chunks(rayon::current_num_threads()) {
        // Unlike an analysis, this fails on a file that cannot be read: the user may delete the folder next.
        let read = |&rank: &u32| {
            let files = store.read_rank_files(rank).map_err(|error| read::unreadable_rank(&store, rank, error))?;
            let decoded = read_rank(&files).map_err(|error| read::undecodable_rank(&store, rank, &error));
            Ok((rank, files, decoded))
        };
        for (rank, files, mut decoded) in ranks.par_iter().map(read).collect::<Result<Vec<_>, LoadError>>()? {
            pack.add_rank(rank, &files).map_err(unwritten)?;
            if let Ok(decoded) = &mut decoded {
                let codes = RankCodes::extract(decoded);
                catalogue.add(decoded, &codes);
            }
            preambles.push(decoded.map(|decoded| RankPreamble::of(&decoded)));
        }
        (options.progress)("packing ranks", preambles.len(), listed.len());
    }
    let mut anomalies = Anomalies::default();
    let preambles = read::judge(&listed, preambles, &mut anomalies)?;

    (options.progress)("naming code", 0, 1);
    let resolved = catalogue.resolve_names(&job_files, options);
    let JobFiles { command, programs, .. } = job_files;
    let texts = [(folder::COMMAND, command.into_bytes()), (folder::PROGRAMS, programs.into_bytes())];
    for (name, bytes) in texts.into_iter().chain([(folder::NAMES, resolved.stored.to_json())]) {
        pack.add(name, &bytes).map_err(unwritten)?;
    }
    pack.finish()?.flush()?;
    Ok(Packed {
        ranks: preambles.len(),
        anomalies,
        unnamed_binaries: resolved.absent.into_iter().map(|(_, path)| path).collect(),
    })
}
