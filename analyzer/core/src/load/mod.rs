//! From files to a [`Run`]: read → name → pair → match → clock → waits.

mod catalogue;
mod definitions;
mod notices;
mod read;
mod threads;
mod translate;

use std::path::PathBuf;

use rankscope_format::{Class, RankFiles, RankTrace, live};
use rayon::prelude::*;

use self::definitions::Definitions;
pub(crate) use self::read::Head;
pub use self::read::LoadError;
use crate::clock::{self, ClockReport};
use crate::gates::Gates;
use crate::job::Job;
use crate::quality::Quality;
use crate::rank::{Ending, Outline, Rank, Resumed};
use crate::ranks::Ranks;
use crate::run::Run;
use crate::team::Team;
use crate::{matching, needs, waits};

pub enum Source {
    Folder(PathBuf),
    /// Files that were never on disk, such as those made from another tool's trace.
    Memory(Vec<RankFiles>),
}

/// Told of each step, with how many of its items are done and how many there are.
pub type Progress<'a> = &'a (dyn Fn(&'static str, usize, usize) + Sync);

pub struct LoadOptions<'a> {
    /// Where to look for binaries and separate debug files, besides the usual places.
    pub debug_dirs: Vec<PathBuf>,
    /// Ignore the names stored with the trace wherever the binary is at hand.
    pub resolve_again: bool,
    /// However recent its last sign of life.
    pub job_has_ended: bool,
    pub progress: Progress<'a>,
    pub team: Team,
}

impl Default for LoadOptions<'_> {
    fn default() -> Self {
        Self {
            debug_dirs: Vec::new(),
            resolve_again: false,
            job_has_ended: false,
            progress: &|_, _, _| (),
            team: Team::ALONE,
        }
    }
}

impl Run {
    pub fn load(source: Source, options: &LoadOptions) -> Result<Self, LoadError> {
        let run = Self::load_assuming(Resumed::InStep, &source, options)?;
        if !run.resumed_out_of_step() {
            return Ok(run);
        }
        drop(run);
        Self::load_assuming(Resumed::OutOfStep, &source, options)
    }

    /// If calls are paired one step off, some return before their partners began, by more than the clocks explain.
    fn resumed_out_of_step(&self) -> bool {
        let was_assumed = self.ranks.outlines().any(|rank| rank.is_only_paused)
            && !self.ranks.outlines().all(Outline::has_recorded_its_end);
        was_assumed
            && self.clock.error_bound_s.is_some_and(|with_repair| 2.0 * self.clock.largest_repair_s > with_repair)
    }

    fn load_assuming(resumed: Resumed, source: &Source, options: &LoadOptions) -> Result<Self, LoadError> {
        const STEPS: usize = 4;
        let folder = if let Source::Folder(folder) = source { Some(folder.clone()) } else { None };
        let read_unix_ms = options.team.on(0, || if options.job_has_ended { u64::MAX } else { live::unix_ms_now() });
        let mut quality = Quality::default();
        let read::Share { bounds, heads, traces } = read::share(source, options, &mut quality)?;

        (options.progress)("naming code", 0, STEPS);
        let (definitions, numberings) = Definitions::merge(&traces, folder.as_deref(), options, &mut quality);
        let (job, hosts) = Job::describe(&heads, &definitions.originals, folder.as_deref(), &options.team);
        let clocks = clock::Local::of(&heads);

        (options.progress)("matching messages", 1, STEPS);
        let translate = |(place, (trace, numbering)): (usize, (Option<RankTrace>, _))| {
            let rank = bounds[options.team.me] as usize + place;
            trace.map_or_else(Rank::default, |trace| {
                translate::rank(trace, &numbering, &definitions.sites, hosts[rank], clocks.of_rank(rank))
            })
        };
        let own = traces.into_par_iter().zip(numberings).enumerate().map(translate).collect();
        let ranks = Ranks::new(options.team.clone(), bounds, own);
        let Definitions { sites, scopes, places, codes, regions, .. } = definitions;
        let (collectives, gates, clock) = (Vec::new(), Gates::default(), ClockReport::default());
        let mut run = Self {
            job,
            ranks,
            sites,
            scopes,
            places,
            codes,
            regions,
            collectives,
            gates,
            eager_bytes: 0,
            clock,
            quality,
            span: 0..0,
            last_event: 0,
            suspended: 0,
            read_unix_ms,
        };
        if resumed == Resumed::OutOfStep {
            run.ranks.change(|rank| rank.resumed = resumed);
        }
        matching::match_all(&mut run);

        (options.progress)("aligning clocks", 2, STEPS);
        clock::correct(&mut run, &clocks);
        run.find_span();

        (options.progress)("finding waits", 3, STEPS);
        needs::settle(&mut run);
        waits::find(&mut run);
        run.quality.absorb(notices::warnings(&run));
        Ok(run)
    }

    fn find_span(&mut self) {
        let sites = &self.sites;
        self.ranks.change(|rank| {
            let is = |site: u32, class| sites[site as usize].function.class() == class;
            let totals = |class| rank.totals.iter().filter(move |(site, _)| is(*site, class)).map(|(_, total)| total);
            let firsts = rank.threads.iter().map(|rows| rows.start);
            let init = firsts
                .clone()
                .filter(|&row| is(rank.signature_of(row).site, Class::Init))
                .map(|row| rank.times(row).end);
            let start = init.chain(totals(Class::Init).map(|total| total.first_end)).min();
            let start = start.max(rank.started).or(firsts.map(|row| rank.times(row).start).min()).unwrap_or(0);
            let lasts = rank
                .threads
                .iter()
                .filter_map(|rows| rows.clone().rfind(|&row| !is(rank.signature_of(row).site, Class::Tracer)));
            let ends = lasts.map(|row| {
                if is(rank.signature_of(row).site, Class::Finalize) {
                    rank.times(row).start
                } else {
                    rank.times(row).end
                }
            });
            let end =
                ends.chain(rank.totals.iter().filter(|(site, _)| *site != 0).map(|(_, total)| total.last_start)).max();
            let is_finalizing =
                rank.last_calls.iter().any(|last| is(rank.signature_of(last.row).site, Class::Finalize));
            let alive = rank.life.filter(|_| rank.ending == Ending::Open && !is_finalizing).map(|life| life.tick);
            rank.active = start..end.max(alive).unwrap_or(0).max(start);
        });
        let present = self.ranks.outlines().filter(|rank| rank.active.end > 0).map(|rank| rank.active.clone());
        self.span = present.reduce(|all, rank| all.start.min(rank.start)..all.end.max(rank.end)).unwrap_or(0..0);
        self.last_event = self.ranks.map(|rank, _| rank.last_event()).into_iter().max().unwrap_or(0);
    }
}
