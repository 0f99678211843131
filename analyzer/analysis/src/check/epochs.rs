//! One-sided calls held against their epochs.

use rankscope_format::{Class, Function};
use rankscope_graph::Run;
use rankscope_model::{Arguments, Rank, SiteId};

use super::problem::{Call, Kind, Problem, Problems};
use crate::epochs::{self, Epochs};

pub fn find(run: &Run) -> Problems {
    Problems::of_ranks(run, |rank, number, found| {
        // With threads, the order in which calls began need not be that in which they took effect.
        let mut report = |kind, sites: &[SiteId]| {
            found(Problem::new(
                kind,
                rank.threads.len() == 1,
                Vec::from_iter(sites.iter().map(|&site| Call::at(number, site))),
            ))
        };
        let open = epochs::follow(run, rank, |row, epochs| {
            let arguments = rank.arguments_of(row);
            if run.class(arguments.site) == Class::Free {
                unclosed(epochs).for_each(|opened| report(Kind::UnclosedEpoch, &[opened, arguments.site]));
            } else if let Some((kind, other)) = violation(run, arguments, epochs) {
                report(kind, &Vec::from_iter([arguments.site].into_iter().chain(other)));
            }
        });
        if let Some(end) = finalize(run, rank) {
            open.values().flat_map(unclosed).for_each(|opened| report(Kind::UnclosedEpoch, &[opened, end]));
        }
    })
}

fn finalize(run: &Run, rank: &Rank) -> Option<SiteId> {
    rank.argument_sets.iter().map(|arguments| arguments.site).find(|&site| run.function(site) == Function::Finalize)
}

/// The calls that have opened an access epoch.
fn open_for_access(epochs: &Epochs) -> impl Iterator<Item = SiteId> {
    let locks = epochs.locks.values().map(|lock| lock.site);
    locks.chain(epochs.access.as_ref().map(|epoch| epoch.site)).chain(epochs.unfenced)
}

fn unclosed(epochs: &Epochs) -> impl Iterator<Item = SiteId> {
    open_for_access(epochs).chain(epochs.exposure.as_ref().map(|epoch| epoch.site))
}

/// With the earlier call that stands in the way, if there is one.
fn violation(run: &Run, call: &Arguments, epochs: &Epochs) -> Option<(Kind, Option<SiteId>)> {
    let target = call.peer.rank();
    let needs = |is_there: bool, kind| (!is_there).then_some((kind, None));
    let excludes = |earlier: Option<SiteId>| Some((Kind::EpochMismatch, Some(earlier?)));
    let is_locked = target.map_or(!epochs.locks.is_empty(), |target| epochs.lock_on(target).is_some());
    match run.class(call.site) {
        Class::Access => {
            let is_fenced = epochs.fences > 0 && epochs.locks.is_empty() && epochs.access.is_none();
            needs(is_locked || is_fenced || epochs.has_started_on(target?), Kind::AccessOutsideEpoch)
        }
        Class::Flush => needs(is_locked || run.function(call.site) == Function::Win_sync, Kind::AccessOutsideEpoch),
        Class::Unlock => needs(epochs.locks.contains_key(&target), Kind::EpochMismatch),
        Class::CompleteAccess => needs(epochs.access.is_some(), Kind::EpochMismatch),
        Class::WaitExposure => needs(epochs.exposure.is_some(), Kind::EpochMismatch),
        // Locks on different targets may be held at once.
        Class::Lock if let Some(target) = target => {
            let started = epochs.access.as_ref().map(|epoch| epoch.site);
            excludes(epochs.lock_on(target).map(|lock| lock.site).or(started).or(epochs.unfenced))
        }
        Class::Lock | Class::StartAccess => excludes(open_for_access(epochs).next()),
        Class::Post => excludes(epochs.exposure.as_ref().map(|epoch| epoch.site)),
        Class::Fence => excludes(unclosed(epochs).find(|&site| Some(site) != epochs.unfenced)),
        _ => None,
    }
}
