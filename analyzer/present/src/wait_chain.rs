//! The steps of a chain of waits, as the report lists them.

use rankscope_model::{Ns, Trace, seconds};

use crate::{describe, units};

pub fn waited(trace: &Trace, waiter: u32, length: Ns, site: u32, late: u32, late_site: u32) -> String {
    let [within, awaited] = [site, late_site].map(|site| describe::site(trace, site));
    format!("Rank {waiter} waited {} in {within} for rank {late} to reach {awaited}", units::duration(seconds(length)))
}

pub fn still_waiting(trace: &Trace, waiter: u32, site: u32, late: u32) -> String {
    format!("Rank {waiter} is still waiting in {} for rank {late}", describe::site(trace, site))
}
