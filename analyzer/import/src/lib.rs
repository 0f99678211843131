//! From a job's files to a [`Trace`]: every rank in nanoseconds, with sites and communicators numbered alike and named.

#![deny(unsafe_code)]

mod anonymise;
mod catalogue;
mod checks;
mod definitions;
mod error;
mod job;
mod job_files;
mod names;
mod notices;
mod options;
mod owners;
mod pack;
pub mod programs;
mod rank_codes;
mod read;
mod sample_weights;
mod sampled_stacks;
mod slices;
mod threads;
mod ticks;
mod translate;

use rankscope_format::{RankTrace, live};
use rankscope_model::{Anomalies, Imported, Ranks, Trace};
use rayon::prelude::*;

use self::definitions::Definitions;
pub use self::error::LoadError;
pub use self::options::{LoadOptions, Progress, Source};
pub use self::pack::{PackError, Packed, pack};
pub use self::slices::{Mark, nest};
pub use self::ticks::LATEST_NS;
use self::ticks::TickScales;

pub fn import(source: &Source, options: &LoadOptions) -> Result<Imported, LoadError> {
    let read_unix_ms =
        options.workers.broadcast(0, || if options.job_has_ended { u64::MAX } else { live::unix_ms_now() });
    let mut anomalies = Anomalies::default();
    let read::Share { bounds, preambles, mut traces, job_files } = read::share(source, options, &mut anomalies)?;

    options.begin_step(0, "naming code");
    let (definitions, numberings) = Definitions::merge(&mut traces, &job_files, options, &mut anomalies);
    let (job, hosts) = job::describe(&preambles, &definitions.originals, &job_files, &options.workers);
    let scales = TickScales::of(&preambles);
    let translate = |(local_index, (trace, numbering)): (usize, (Option<RankTrace>, _))| {
        let rank = bounds[options.workers.me] as usize + local_index;
        trace.map_or_else(Default::default, |trace| {
            translate::rank(trace, &numbering, &definitions, hosts[rank], scales.of_rank(rank))
        })
    };
    let (own, handles) = traces.into_par_iter().zip(numberings).enumerate().map(translate).unzip();
    let (ranks, clocks) = (Ranks::new(options.workers.clone(), bounds, own), scales.clocks());
    let last_sign = ranks.all_metadata().filter_map(|rank| Some(rank.life?.unix_ms)).max();
    let has_ended =
        options.workers.broadcast(0, || job_files.ended_unix_ms).is_some_and(|ended| Some(ended) >= last_sign);
    let read_unix_ms = if has_ended { u64::MAX } else { read_unix_ms };
    anomalies.absorb(notices::anomalies(&ranks, clocks.count));
    let Definitions { sites, comms, places, roles, stacks, codes, files, regions, .. } = definitions;
    let mut trace = Trace {
        job,
        ranks,
        sites,
        comms,
        places,
        roles,
        stacks,
        codes,
        files,
        regions,
        clocks,
        anomalies,
        read_unix_ms,
    };
    if options.anonymise {
        anonymise::anonymise(&mut trace);
    }
    Ok(Imported { trace, handles })
}
