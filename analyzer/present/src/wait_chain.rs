//! The steps of a chain of waits, as the report lists them.

use rankscope_analysis::status::JobState;
use rankscope_model::{Ns, SiteId, Trace, WorldRank, seconds};

use crate::{describe, units};

pub fn waited(
    trace: &Trace,
    waiter: WorldRank,
    length: Ns,
    site: SiteId,
    late: WorldRank,
    late_site: SiteId,
) -> String {
    let [within, awaited] = [site, late_site].map(|site| describe::site(trace, site));
    format!("Rank {waiter} waited {} in {within} for rank {late} to reach {awaited}", units::duration(seconds(length)))
}

pub fn still_waiting(trace: &Trace, waiter: WorldRank, site: SiteId, late: WorldRank, job: JobState) -> String {
    let verb = if job == JobState::Running { "is still" } else { "was left" };
    format!("Rank {waiter} {verb} waiting in {} for rank {late}", describe::site(trace, site))
}
