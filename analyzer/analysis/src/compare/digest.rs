//! What a comparison needs of one run, so that only one run is in memory at a time.

use std::collections::BTreeMap;

use rankscope_graph::Run;
use rankscope_model::{Pattern, SiteId, seconds};
use serde::Serialize;

use crate::activity::{Activity, LocatedActivity};
use crate::efficiency::Efficiency;
use crate::location::Location;
use crate::sampled;
use crate::summary::Summary;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    /// The waiting that an activity causes.
    Cause,
    /// The time in a site's calls.
    Call,
    /// The computation before a site's calls.
    Computation,
    /// A sampled function's CPU time.
    Code,
    Wait,
}

/// What a time belongs to.
#[derive(Clone, Debug)]
pub enum Subject {
    Activity(LocatedActivity),
    Code(Location),
    Wait(Pattern),
    /// This and the other calls with the same callers, summed because their number differs between the runs.
    WithSimilar(Box<Subject>),
}

/// Identifies an item across runs by function names alone, which stay when lines move.
/// The flag is set for computation.
pub(super) type Key = (Aspect, bool, String);

#[derive(Clone)]
pub(super) struct Item {
    pub subject: Subject,
    /// The mean over ranks.
    pub time_s: f64,
}

pub struct Digest {
    pub ranks: usize,
    pub complete: bool,
    pub duration_s: f64,
    /// Summed over ranks.
    pub computing_s: f64,
    pub efficiency: Option<Efficiency>,
    /// The items of one key are in the order of their lines.
    pub(super) items: BTreeMap<Key, Vec<Item>>,
}

impl Digest {
    pub fn of(run: &Run, summary: &Summary) -> Self {
        let ranks = run.ranks.traced().count().max(1) as f64;
        let mut items: BTreeMap<Key, Vec<Item>> = BTreeMap::new();
        let mut add = |aspect, key: String, subject: Subject, time_s: f64| {
            let is_computation = matches!(&subject, Subject::Activity(activity) if activity.computation);
            items.entry((aspect, is_computation, key)).or_default().push(Item { subject, time_s: time_s / ranks })
        };
        let is_in_run = |site: SiteId| {
            !matches!(run.class(site), rankscope_format::Class::Init | rankscope_format::Class::Finalize)
        };
        let mut sites: Vec<SiteId> = SiteId::up_to(run.sites.len()).filter(|&site| site > SiteId::UNKNOWN).collect();
        sites.sort_by_cached_key(|&site| {
            let mut lines: Vec<u32> = run.call_path(site).map(|place| place.line).collect();
            lines.reverse();
            lines
        });
        for site in sites {
            // The name of stripped code is an address, which moves too.
            let functions = run
                .call_path(site)
                .map(|place| if place.function.contains("+0x") { &place.module } else { &place.function });
            let key = functions.fold(run.function(site).name().to_owned(), |key, function| key + "<" + function);
            for activity in [Activity::call(site), Activity::before(site)] {
                let (subject, index) = (Subject::Activity(LocatedActivity::new(run, activity)), site.index());
                let cost_s = summary.causes.by_activity.get(&activity).map_or(0.0, |cause| cause.cost.ns() / 1e9);
                add(Aspect::Cause, key.clone(), subject.clone(), cost_s);
                match activity.is_computation() {
                    true => add(Aspect::Computation, key.clone(), subject, seconds(summary.profile.before_site[index])),
                    false if is_in_run(site) => {
                        add(Aspect::Call, key.clone(), subject, seconds(summary.profile.by_site[index].time))
                    }
                    false => {}
                }
            }
        }
        for row in sampled::profile(run, |rank| sampled::in_window(&run.ranks[rank], &summary.window)) {
            add(Aspect::Code, row.at.function.clone().unwrap_or_default(), Subject::Code(row.at), row.time_s);
        }
        summary
            .waits
            .iter()
            .for_each(|wait| add(Aspect::Wait, wait.pattern.name().into(), Subject::Wait(wait.pattern), wait.time_s));
        let Summary { ranks, complete, duration_s, efficiency, .. } = *summary;
        Self { ranks, complete, duration_s, computing_s: summary.time.outside_mpi_s, efficiency, items }
    }
}

/// Each item with its subject in the last run that has it, and its time in every run.
///
/// Similar calls from one function are paired in the order of their lines. If their number has changed, they are summed.
pub(super) fn align(runs: &[&Digest]) -> Vec<(Aspect, Subject, Vec<f64>)> {
    let mut keys: Vec<&Key> = runs.iter().flat_map(|run| run.items.keys()).collect();
    keys.sort();
    keys.dedup();
    let mut aligned = Vec::new();
    for key in keys {
        let lists: Vec<&[Item]> = runs.iter().map(|run| run.items.get(key).map_or(&[][..], Vec::as_slice)).collect();
        let Some(last) = lists.iter().rfind(|list| !list.is_empty()) else { continue };
        if lists.iter().all(|list| list.is_empty() || list.len() == last.len()) {
            let times =
                |index: usize| lists.iter().map(|list| list.get(index).map_or(0.0, |item| item.time_s)).collect();
            aligned.extend(last.iter().enumerate().map(|(index, item)| (key.0, item.subject.clone(), times(index))));
        } else {
            let times = lists.iter().map(|list| list.iter().map(|item| item.time_s).sum()).collect();
            aligned.push((key.0, Subject::WithSimilar(last[0].subject.clone().into()), times));
        }
    }
    aligned
}
