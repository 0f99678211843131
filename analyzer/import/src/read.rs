//! Reads the files of this process's share of the ranks, and decides whether all ranks' make a trace.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use rankscope_format::record::{Anchor, Header, PingPong};
use rankscope_format::store::{Store, StoreError};
use rankscope_format::{RankFiles, RankTrace, ReadError, Ticks, folder, limits, read_rank};
use rankscope_model::{Anomalies, Anomaly, Detail, WorldRank};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::LoadError;
use crate::job_files::JobFiles;
use crate::options::{LoadOptions, Source};

/// What every process knows of every rank that was read.
#[derive(Serialize, Deserialize)]
pub struct RankPreamble {
    pub header: Header,
    pub anchors: Vec<Anchor>,
    pub first_tick: Option<Ticks>,
    pub ping_pongs: Vec<PingPong>,
    damaged_blocks: u32,
}

impl RankPreamble {
    pub fn of(trace: &RankTrace) -> Self {
        let counted_from = trace.totals.as_ref().and_then(|totals| totals.first_tick);
        Self {
            header: trace.header.clone(),
            anchors: trace.anchors.clone(),
            first_tick: trace.events.start.first().copied().into_iter().chain(counted_from).min(),
            ping_pongs: trace.ping_pongs.clone(),
            // Blocks that a rank had yet to write leave a gap too.
            damaged_blocks: trace.damaged_frames.max(if trace.is_behind { 0 } else { trace.gaps.len() as u32 }),
        }
    }
}

pub struct Share {
    /// Each process's first rank, and then the number of ranks.
    pub bounds: Vec<u32>,
    /// By rank of the job.
    pub preambles: Vec<Option<RankPreamble>>,
    /// By rank of this process's share.
    pub traces: Vec<Option<RankTrace>>,
    /// In the first process only.
    pub job_files: JobFiles,
}

/// A [`Source`] that has been opened.
enum Files<'a> {
    Stored(Store),
    Memory(&'a [RankFiles]),
}

impl Files<'_> {
    fn list(&self) -> Result<(Vec<u32>, JobFiles), LoadError> {
        match self {
            Self::Stored(store) => Ok((list(store)?, JobFiles::read(store)?)),
            Self::Memory(files) => Ok(((0..files.len() as u32).collect(), JobFiles::default())),
        }
    }

    /// The inner error costs only this rank. A damaged pack is refused whole, since a new copy mends it.
    fn read(&self, rank: u32) -> Result<Result<RankTrace, String>, LoadError> {
        match self {
            Self::Memory(files) => {
                Ok(read_rank(&files[rank as usize]).map_err(|error| format!("rank {rank}'s file {error}")))
            }
            Self::Stored(store) => match store.read_rank_files(rank).map_err(|it| unreadable_rank(store, rank, it)) {
                Ok(files) => Ok(read_rank(&files).map_err(|error| undecodable_rank(store, rank, &error))),
                Err(error) if store.folder().is_some() => Ok(Err(error.to_string())),
                Err(error) => Err(error),
            },
        }
    }
}

pub fn share(source: &Source, options: &LoadOptions, anomalies: &mut Anomalies) -> Result<Share, LoadError> {
    let workers = &options.workers;
    let files = match source {
        Source::Path(path) => Files::Stored(open(path)?),
        Source::Memory(files) => Files::Memory(files),
    };
    // One process looks, since a running job may be adding files.
    let (listed, job_files) = if workers.is_lead() { files.list()? } else { Default::default() };
    let listed = workers.gather(listed);
    let cut = |process: usize| process * listed.len() / workers.size;
    let (own, done) = (&listed[cut(workers.me)..cut(workers.me + 1)], AtomicUsize::new(0));
    let read = |&rank: &u32| {
        let trace = files.read(rank);
        (options.progress)("reading ranks", done.fetch_add(1, Ordering::Relaxed) + 1, own.len());
        trace
    };
    let readings: Vec<Result<RankTrace, String>> = own.par_iter().map(read).collect::<Result<_, _>>()?;
    let preambles = workers
        .gather(readings.iter().map(|trace| trace.as_ref().map(RankPreamble::of).map_err(String::clone)).collect());
    let preambles = judge(&listed, preambles, anomalies)?;

    let size = preambles.len() as u32;
    let first_of =
        |process| if process == 0 { 0 } else { listed.get(cut(process)).map_or(size, |&rank| rank.min(size)) };
    let bounds: Vec<u32> = (0..=workers.size).map(first_of).collect();
    let mut traces: Vec<Option<RankTrace>> = (bounds[workers.me]..bounds[workers.me + 1]).map(|_| None).collect();
    for (&rank, trace) in
        own.iter().zip(readings).filter(|&(&rank, _)| rank < size && preambles[rank as usize].is_some())
    {
        traces[(rank - bounds[workers.me]) as usize] = trace.ok();
    }
    Ok(Share { bounds, preambles, traces, job_files })
}

/// Gives one entry per rank of the job.
pub fn judge(
    listed: &[u32],
    readings: Vec<Result<RankPreamble, String>>,
    anomalies: &mut Anomalies,
) -> Result<Vec<Option<RankPreamble>>, LoadError> {
    let Some(first) = readings.iter().flatten().next().map(|preamble| preamble.header.clone()) else {
        let reason = readings.into_iter().find_map(Result::err);
        return Err(LoadError::NothingReadable(
            reason.unwrap_or("the trace has no ranks. Record the job again".into()),
        ));
    };
    let size = first.ranks as usize;
    if size.saturating_sub(listed.len()) > limits::MISSING_RANKS {
        return Err(LoadError::TooFewRanks(size - listed.len(), size));
    }
    let mut preambles: Vec<Option<RankPreamble>> = std::iter::repeat_with(|| None).take(size).collect();
    for (&rank, preamble) in listed.iter().zip(readings) {
        match preamble {
            Ok(preamble) if (&preamble.header.job, preamble.header.ranks) != (&first.job, first.ranks) => {
                return Err(LoadError::Mixed(first.rank, rank));
            }
            Ok(preamble) if preamble.header.rank == rank => {
                anomalies.add(Anomaly::DamagedBlocks, WorldRank(rank), preamble.damaged_blocks.into());
                preambles[rank as usize] = Some(preamble);
            }
            other => {
                anomalies.add(Anomaly::UnreadableRanks, WorldRank(rank), 1);
                let error = other.err().unwrap_or(format!("rank {rank}'s file was renamed from another rank's"));
                anomalies.explain(Anomaly::UnreadableRanks, Detail::ReadError(error));
            }
        }
    }
    let missing = (0..first.ranks).filter(|rank| listed.binary_search(rank).is_err());
    missing.for_each(|rank| anomalies.add(Anomaly::MissingRanks, WorldRank(rank), 1));
    Ok(preambles)
}

pub fn open(path: &Path) -> Result<Store, LoadError> {
    Store::open(path).map_err(|error| LoadError::of_store(path, error))
}

/// The ranks that have a file, in order.
pub fn list(store: &Store) -> Result<Vec<u32>, LoadError> {
    let path = store.path();
    let ranks = store.ranks().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => LoadError::NotFound(path.into()),
        _ => LoadError::Unreadable(path.into(), error),
    })?;
    if ranks.is_empty() { Err(LoadError::NoRanks(path.into())) } else { Ok(ranks) }
}

pub fn unreadable_rank(store: &Store, rank: u32, error: StoreError) -> LoadError {
    let file = store.folder().map_or_else(|| store.path().into(), |folder| folder::trace_file(folder, rank));
    LoadError::of_store(&file, error)
}

pub fn undecodable_rank(store: &Store, rank: u32, error: &ReadError) -> String {
    format!("{} {error}", folder::trace_file(store.path(), rank).display())
}
