//! Reads the files of this process's share of the ranks, and decides whether all ranks' make a trace.

use std::io;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use rankscope_format::record::{Anchor, Header, PingPong};
use rankscope_format::{RankTrace, folder, limits, read_rank};
use rankscope_model::{Anomaly, Detail, Quality};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::options::{LoadOptions, Source};

#[derive(Debug, thiserror::Error)]
pub enum LoadError {
    #[error(
        "{0} does not exist. Give the folder that `trace-analyze run` wrote, or record one: trace-analyze run -- mpirun -np 4 ./app"
    )]
    NotFound(PathBuf),
    #[error("{0} is a file, not a trace folder. Give the folder that holds the rank-N.trace files")]
    NotAFolder(PathBuf),
    #[error("cannot read {0}: {1}. Check its permissions")]
    Unreadable(PathBuf, io::Error),
    #[error(
        "{0} is not a trace: it holds no rank-N.trace files. Give the folder that `trace-analyze run` wrote. \
         If this is that folder, the job never called MPI_Init, or is linked statically to MPI"
    )]
    NoRanks(PathBuf),
    #[error("{0}")]
    NothingReadable(String),
    #[error("the files of rank {0} and rank {1} are from different jobs. Keep each job's files in a folder of its own")]
    Mixed(u32, u32),
    #[error(
        "the files of {0} of the job's {1} ranks are missing, and the limit is {max}. Copy all hosts' files into the folder",
        max = limits::MISSING_RANKS
    )]
    TooFewRanks(usize, usize),
}

/// What every process knows of every rank that was read.
#[derive(Serialize, Deserialize)]
pub struct Head {
    pub header: Header,
    pub anchors: Vec<Anchor>,
    pub first_tick: Option<u64>,
    pub ping_pongs: Vec<PingPong>,
    damaged_blocks: u32,
}

impl Head {
    fn of(trace: &RankTrace) -> Self {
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
    pub heads: Vec<Option<Head>>,
    /// By rank of this process's share.
    pub traces: Vec<Option<RankTrace>>,
}

pub fn share(source: &Source, options: &LoadOptions, quality: &mut Quality) -> Result<Share, LoadError> {
    let team = &options.team;
    // One process looks, since a running job may be adding files.
    let listed = team.gather(if team.is_lead() { list(source)? } else { Vec::new() });
    let cut = |process: usize| process * listed.len() / team.size;
    let (own, done) = (&listed[cut(team.me)..cut(team.me + 1)], AtomicUsize::new(0));
    let read = |&rank: &u32| {
        let trace = read(source, rank);
        (options.progress)("reading ranks", done.fetch_add(1, Ordering::Relaxed) + 1, own.len());
        trace
    };
    let readings: Vec<Result<RankTrace, String>> = own.par_iter().map(read).collect();
    let heads = team.gather(readings.iter().map(|trace| trace.as_ref().map(Head::of).map_err(String::clone)).collect());
    let heads = judge(&listed, heads, quality)?;

    let size = heads.len() as u32;
    let first_of =
        |process| if process == 0 { 0 } else { listed.get(cut(process)).map_or(size, |&rank| rank.min(size)) };
    let bounds: Vec<u32> = (0..=team.size).map(first_of).collect();
    let mut traces: Vec<Option<RankTrace>> = (bounds[team.me]..bounds[team.me + 1]).map(|_| None).collect();
    for (&rank, trace) in own.iter().zip(readings).filter(|&(&rank, _)| rank < size && heads[rank as usize].is_some()) {
        traces[(rank - bounds[team.me]) as usize] = trace.ok();
    }
    Ok(Share { bounds, heads, traces })
}

/// Gives one entry per rank of the job.
fn judge(
    listed: &[u32],
    readings: Vec<Result<Head, String>>,
    quality: &mut Quality,
) -> Result<Vec<Option<Head>>, LoadError> {
    let Some(first) = readings.iter().flatten().next().map(|head| head.header.clone()) else {
        let reason = readings.into_iter().find_map(Result::err);
        return Err(LoadError::NothingReadable(
            reason.unwrap_or("the trace has no ranks. Record the job again".into()),
        ));
    };
    let size = first.ranks as usize;
    if size.saturating_sub(listed.len()) > limits::MISSING_RANKS {
        return Err(LoadError::TooFewRanks(size - listed.len(), size));
    }
    let mut heads: Vec<Option<Head>> = std::iter::repeat_with(|| None).take(size).collect();
    for (&rank, head) in listed.iter().zip(readings) {
        match head {
            Ok(head) if (&head.header.job, head.header.ranks) != (&first.job, first.ranks) => {
                return Err(LoadError::Mixed(first.rank, rank));
            }
            Ok(head) if head.header.rank == rank => {
                quality.add(Anomaly::DamagedBlocks, rank, head.damaged_blocks.into());
                heads[rank as usize] = Some(head);
            }
            other => {
                quality.add(Anomaly::UnreadableRanks, rank, 1);
                let error = other.err().unwrap_or(format!("rank {rank}'s file was renamed from another rank's"));
                quality.explain(Anomaly::UnreadableRanks, Detail::ReadError(error));
            }
        }
    }
    let missing = (0..first.ranks).filter(|rank| listed.binary_search(rank).is_err());
    missing.for_each(|rank| quality.add(Anomaly::MissingRanks, rank, 1));
    Ok(heads)
}

/// The ranks that have a file, in order.
fn list(source: &Source) -> Result<Vec<u32>, LoadError> {
    let path = match source {
        Source::Folder(path) => path,
        Source::Memory(files) => return Ok((0..files.len() as u32).collect()),
    };
    let ranks = folder::ranks_in(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => LoadError::NotFound(path.into()),
        io::ErrorKind::NotADirectory => LoadError::NotAFolder(path.into()),
        _ => LoadError::Unreadable(path.into(), error),
    })?;
    if ranks.is_empty() { Err(LoadError::NoRanks(path.into())) } else { Ok(ranks) }
}

fn read(source: &Source, rank: u32) -> Result<RankTrace, String> {
    match source {
        Source::Memory(files) => {
            read_rank(&files[rank as usize]).map_err(|error| format!("rank {rank}'s file {error}"))
        }
        Source::Folder(path) => {
            let file = folder::trace_file(path, rank);
            let files = folder::read_files(path, rank)
                .map_err(|error| LoadError::Unreadable(file.clone(), error).to_string())?;
            read_rank(&files).map_err(|error| format!("{} {error}", file.display()))
        }
    }
}
