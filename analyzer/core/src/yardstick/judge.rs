//! A trace beside what its machine can do.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Overlap, Yardstick};
use crate::distributions::one_way_times;
use crate::findings::{Finding, FindingKind, Location};
use crate::format::{Class, Collective, Function};
use crate::matching::Kind;
use crate::rank::of_rows;
use crate::run::{CallRef, Ns, Run};
use crate::units::seconds;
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

/// A row travels between processes before it is named.
fn unnamed<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Option<Location>, D::Error> {
    Option::<()>::deserialize(from).map(|_| None)
}

type BySite = BTreeMap<u32, (SlowTransfer, Ns)>;

fn add(all: &mut BySite, site: u32, (more, longest): (SlowTransfer, Ns)) {
    let merge = |(sum, most): &mut (SlowTransfer, Ns)| {
        (sum.messages, sum.bytes) = (sum.messages + more.messages, sum.bytes.saturating_add(more.bytes));
        (sum.time_s, sum.machine_s) = (sum.time_s + more.time_s, sum.machine_s + more.machine_s);
        (*most, sum.slowest) = (*most, sum.slowest).max((longest, more.slowest));
    };
    all.entry(site).and_modify(merge).or_insert((more, longest));
}

/// Among the messages whose time of flight is known. The greatest loss first.
pub(crate) fn slow_transfers(run: &Run, window: &Window, yardstick: &Yardstick) -> Vec<SlowTransfer> {
    let clock_error_s = run.clock.error_bound_s.unwrap_or(f64::INFINITY);
    let of_receiver = |_: &crate::Rank, receiver: u32| {
        let mut by_site = BySite::new();
        for (message, time) in one_way_times(run, receiver, window) {
            let crosses_hosts = run.crosses_hosts(&message);
            let Some(link) = yardstick.link(crosses_hosts) else { continue };
            let (site, bytes, time_s) = (message.signature.site, message.signature.bytes, seconds(time));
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

/// Adds to a finding about overlap what the machine does with transfers of that size.
pub(crate) fn fit_advice(run: &Run, yardstick: &Yardstick, finding: &mut Finding) -> Option<()> {
    let call = finding.worst.filter(|_| matches!(finding.kind, FindingKind::NoProgress | FindingKind::NoOverlap))?;
    let rank = &run.ranks[call.rank as usize];
    let needs = of_rows(&rank.needs, call.row..call.row + 1, |need| need.row);
    let messages = needs.iter().filter_map(|need| {
        run.message(
            call.rank,
            need.pattern.kind().filter(|kind| matches!(kind, Kind::Send | Kind::Receive))?,
            need.operation,
        )
    });
    let own = rank.signature_of(call.row);
    let bytes = messages.map(|message| message.signature.bytes).fold(own.bytes, u64::max);
    let measured = match run.class(own.site) {
        Class::Collective(Collective::Alltoall) => &yardstick.ialltoall_overlap,
        Class::Collective(_) => &yardstick.iallreduce_overlap,
        _ => &yardstick.link(run.job.hosts.len() > 1)?.overlap,
    };
    finding.advice += &format!(". On this machine, {}", Overlap::nearest(measured, bytes)?.advice());
    Some(())
}
