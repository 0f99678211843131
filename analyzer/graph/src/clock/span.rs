//! The time between the job's start-up and its shut-down.

use std::ops::Range;

use rankscope_format::Class;
use rankscope_model::{Ending, Ns, SiteId, Trace};

/// Also gives each rank its own active time.
pub fn find(trace: &mut Trace) -> Range<Ns> {
    let sites = &trace.sites;
    trace.ranks.change(|rank| {
        let is = |site: SiteId, class| sites[site].function.class() == class;
        let totals = |class| rank.totals.iter().filter(move |(site, _)| is(*site, class)).map(|(_, total)| total);
        let firsts = rank.threads.iter().map(|rows| rows.start);
        let init =
            firsts.clone().filter(|&row| is(rank.arguments_of(row).site, Class::Init)).map(|row| rank.times(row).end);
        let start = init.chain(totals(Class::Init).map(|total| total.first_end)).min();
        let start = start.max(rank.started).or(firsts.map(|row| rank.times(row).start).min()).unwrap_or(Ns::ZERO);
        let lasts = rank.threads.iter().filter_map(|rows| rows.clone().rfind(|&row| !rank.is_tracer_work(row)));
        let ends = lasts.map(|row| {
            if is(rank.arguments_of(row).site, Class::Finalize) { rank.times(row).start } else { rank.times(row).end }
        });
        let end = ends
            .chain(rank.totals.iter().filter(|(site, _)| *site != SiteId::TRACER).map(|(_, total)| total.last_start))
            .max();
        let is_finalizing = rank.last_calls.iter().any(|last| is(rank.arguments_of(last.row).site, Class::Finalize));
        let alive = rank.life.filter(|_| rank.ending == Ending::Open && !is_finalizing).map(|life| life.time);
        rank.active = start..end.max(alive).unwrap_or(Ns::ZERO).max(start);
    });
    let present = trace.ranks.all_metadata().filter(|rank| rank.active.end > Ns::ZERO).map(|rank| rank.active.clone());
    present.reduce(|all, rank| all.start.min(rank.start)..all.end.max(rank.end)).unwrap_or(Ns::ZERO..Ns::ZERO)
}
