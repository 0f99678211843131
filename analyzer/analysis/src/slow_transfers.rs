//! The messages that took far longer than a measured machine needs.

use std::collections::BTreeMap;

use rankscope_format::Function;
use rankscope_graph::Run;
use rankscope_model::{CallRef, Ns, SiteId, WorldRank, seconds};
use serde::{Deserialize, Serialize};

use crate::distributions::one_way_times;
use crate::location::Location;
use crate::machine_profile::MachineProfile;
use crate::window::Window;

/// A message is slow if it takes this many times what nine in ten took with the machine busy…
const MUCH_SLOWER: f64 = 3.0;
/// …and this much longer, which a cold cache does not explain.
const LEAST_EXCESS_S: f64 = 10e-6;

/// The slow messages of one send.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SlowTransfer {
    pub function: Function,
    #[serde(deserialize_with = "unnamed")]
    pub at: Option<Location>,
    pub messages: u64,
    pub bytes: u64,
    pub time_s: f64,
    /// What the machine usually needs for the same messages.
    pub machine_s: f64,
    /// The send that took longest.
    pub slowest: CallRef,
}

/// Rows are sent between processes before they get their location, so there is none to read.
fn unnamed<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Location>, D::Error> {
    Option::<()>::deserialize(from).map(|_| None)
}

type BySite = BTreeMap<SiteId, (SlowTransfer, Ns)>;

fn add(all: &mut BySite, site: SiteId, (more, longest): (SlowTransfer, Ns)) {
    let merge = |(sum, most): &mut (SlowTransfer, Ns)| {
        (sum.messages, sum.bytes) = (sum.messages + more.messages, sum.bytes.saturating_add(more.bytes));
        (sum.time_s, sum.machine_s) = (sum.time_s + more.time_s, sum.machine_s + more.machine_s);
        (*most, sum.slowest) = (*most, sum.slowest).max((longest, more.slowest));
    };
    all.entry(site).and_modify(merge).or_insert((more, longest));
}

/// Among the messages whose time of flight is known. The greatest loss first.
pub(crate) fn slow_transfers(run: &Run, window: &Window, machine: &MachineProfile) -> Vec<SlowTransfer> {
    let clock_error_s = run.clock.error_bound_s.unwrap_or(f64::INFINITY);
    let of_receiver = |_: &rankscope_model::Rank, receiver: WorldRank| {
        let mut by_site = BySite::new();
        for (message, time) in one_way_times(run, receiver, window) {
            let crosses_hosts = run.crosses_hosts(&message);
            let Some(link) = machine.link(crosses_hosts) else { continue };
            let (site, bytes, time_s) = (message.arguments.site, message.arguments.bytes, seconds(time));
            let busy_s = link.seconds(bytes, |size| size.one_way.p90_s.max(size.all_pairs.p90_s));
            if time_s > MUCH_SLOWER * busy_s + LEAST_EXCESS_S + if crosses_hosts { clock_error_s } else { 0.0 } {
                let (function, slowest) = (run.function(site), message.sent());
                let machine_s = link.seconds(bytes, |size| size.one_way.median_s);
                let slow = SlowTransfer { function, at: None, messages: 1, bytes, time_s, machine_s, slowest };
                add(&mut by_site, site, (slow, time));
            }
        }
        by_site
    };
    let ranks: Vec<BySite> = run.ranks.map(of_receiver);
    let mut all = BySite::new();
    ranks.into_iter().flatten().for_each(|(site, slow)| add(&mut all, site, slow));
    let named = |(site, (slow, _))| SlowTransfer { at: run.caller(site).map(Location::from), ..slow };
    let mut rows: Vec<SlowTransfer> = all.into_iter().map(named).collect();
    rows.sort_by(|a, b| (b.time_s - b.machine_s).total_cmp(&(a.time_s - a.machine_s)));
    rows
}
