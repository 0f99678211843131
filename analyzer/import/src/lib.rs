//! From a job's files to a [`Trace`]: every rank in nanoseconds, with sites and scopes numbered alike and named.

#![deny(unsafe_code)]

mod anonymise;
mod catalogue;
mod definitions;
mod error;
mod job;
mod job_files;
mod names;
mod notices;
mod options;
mod pack;
pub mod programs;
mod read;
mod threads;
mod ticks;
mod translate;

use rankscope_format::{RankTrace, live};
use rankscope_model::{Imported, Quality, Ranks, Trace};
use rayon::prelude::*;

use self::definitions::Definitions;
pub use self::error::LoadError;
pub use self::options::{LoadOptions, Progress, Source};
pub use self::pack::{PackError, Packed, pack};
pub use self::ticks::LATEST_NS;
use self::ticks::TickScales;

pub fn import(source: &Source, options: &LoadOptions) -> Result<Imported, LoadError> {
    let read_unix_ms = options.team.on(0, || if options.job_has_ended { u64::MAX } else { live::unix_ms_now() });
    let mut quality = Quality::default();
    let read::Share { bounds, heads, traces, job_files } = read::share(source, options, &mut quality)?;

    options.begin_step(0, "naming code");
    let (definitions, numberings) = Definitions::merge(&traces, &job_files, options, &mut quality);
    let (job, hosts) = job::describe(&heads, &definitions.originals, &job_files, &options.team);
    let scales = TickScales::of(&heads);
    let translate = |(place, (trace, numbering)): (usize, (Option<RankTrace>, _))| {
        let rank = bounds[options.team.me] as usize + place;
        trace.map_or_else(Default::default, |trace| {
            translate::rank(trace, &numbering, &definitions.sites, hosts[rank], scales.of_rank(rank))
        })
    };
    let (own, handles) = traces.into_par_iter().zip(numberings).enumerate().map(translate).unzip();
    let (ranks, clocks) = (Ranks::new(options.team.clone(), bounds, own), scales.clocks());
    quality.absorb(notices::anomalies(&ranks, clocks.count));
    let Definitions { sites, scopes, places, codes, regions, .. } = definitions;
    let mut trace = Trace { job, ranks, sites, scopes, places, codes, regions, clocks, quality, read_unix_ms };
    if options.anonymise {
        anonymise::anonymise(&mut trace);
    }
    Ok(Imported { trace, handles })
}
