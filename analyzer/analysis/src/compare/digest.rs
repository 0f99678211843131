//! What a comparison needs of one run, so that only one run is in memory at a time.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_graph::Run;
use rankscope_model::{Owner, Pattern, ThreadState};
use serde::Serialize;

use super::items;
use crate::activity::LocatedActivity;
use crate::efficiency::Efficiency;
use crate::location::Location;
use crate::summary::Summary;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Aspect {
    /// The waiting that a function or an activity causes.
    Cause,
    /// The time in a site's calls.
    Call,
    /// The computation before a site's calls. Only compared for want of samples.
    Computation,
    /// The time of one of the program's own functions in one state, with the libraries that it calls.
    Code,
    /// All time outside MPI in one state.
    State,
    Wait,
}

/// What a time belongs to.
#[derive(Clone, Debug)]
pub enum Subject {
    /// With the callers of its function, the nearest first.
    Activity(LocatedActivity, Vec<Location>),
    Code(Location, ThreadState),
    State(ThreadState),
    Wait(Pattern),
    /// This and the other calls with the same callers, summed because their number differs between the runs.
    WithSimilar(Box<Subject>),
}

/// Identifies an item across runs by function names alone, which stay when lines move.
pub(super) type Key = (Aspect, String);

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Amount {
    /// Over the ranks.
    pub mean_s: f64,
    pub most_s: f64,
    /// How far sampling may have put the mean off.
    pub noise_s: f64,
}

impl Amount {
    pub fn over(times_s: impl Iterator<Item = f64>, ranks: f64) -> Self {
        times_s.fold(Self::default(), |all, time| Self {
            mean_s: all.mean_s + time / ranks,
            most_s: all.most_s.max(time),
            ..all
        })
    }

    /// The two may be greatest on different ranks, so `most_s` becomes an upper bound.
    fn plus(self, other: Self) -> Self {
        Self {
            mean_s: self.mean_s + other.mean_s,
            most_s: self.most_s + other.most_s,
            noise_s: self.noise_s.hypot(other.noise_s),
        }
    }
}

#[derive(Clone)]
pub(super) struct Item {
    pub subject: Subject,
    pub amount: Amount,
}

pub struct Digest {
    pub ranks: usize,
    pub complete: bool,
    pub duration_s: f64,
    /// Summed over ranks.
    pub computing_s: f64,
    pub efficiency: Option<Efficiency>,
    /// The source files of `main`, or the scripts.
    entries: BTreeSet<String>,
    /// The items of one key are in the order of their lines.
    pub(super) items: BTreeMap<Key, Vec<Item>>,
}

impl Digest {
    pub fn of(run: &Run, summary: &Summary) -> Self {
        let entries = run
            .places
            .iter()
            .zip(&run.roles)
            .filter(|(place, role)| role.is_entry && role.owner == Owner::User && place.line > 0);
        let Summary { ranks, complete, duration_s, efficiency, .. } = *summary;
        Self {
            ranks,
            complete,
            duration_s,
            computing_s: summary.time.outside_mpi_s,
            efficiency,
            entries: entries.map(|(place, _)| place.file().into()).collect(),
            items: items::all(run, summary),
        }
    }

    fn keys(&self, aspect: Aspect) -> impl Iterator<Item = &Key> {
        self.items.keys().filter(move |key| key.0 == aspect)
    }

    pub(super) fn has_samples(&self) -> bool {
        self.keys(Aspect::Code).next().is_some()
    }

    /// Whether the two begin in different source files, or have few call paths in common.
    pub fn is_other_program(&self, other: &Self) -> bool {
        let common = self.keys(Aspect::Call).filter(|key| other.items.contains_key(key)).count();
        let are_entries_known = !self.entries.is_empty() && !other.entries.is_empty();
        (are_entries_known && self.entries.is_disjoint(&other.entries))
            || 4 * common < self.keys(Aspect::Call).count().min(other.keys(Aspect::Call).count())
    }
}

/// Each item with its subject in the last run that has it, and its time in every run.
///
/// Similar calls from one function are paired in the order of their lines. If their number has changed, they are summed.
pub(super) fn align(runs: &[&Digest]) -> Vec<(Aspect, Subject, Vec<Amount>)> {
    let left_out = if runs.iter().all(|run| run.has_samples()) { Aspect::Computation } else { Aspect::Code };
    let mut keys: Vec<&Key> = runs.iter().flat_map(|run| run.items.keys()).filter(|key| key.0 != left_out).collect();
    keys.sort();
    keys.dedup();
    let mut aligned = Vec::new();
    for key in keys {
        let lists: Vec<&[Item]> = runs.iter().map(|run| run.items.get(key).map_or(&[][..], Vec::as_slice)).collect();
        let Some(last) = lists.iter().rfind(|list| !list.is_empty()) else { continue };
        if lists.iter().all(|list| list.is_empty() || list.len() == last.len()) {
            let times = |index: usize| {
                lists.iter().map(|list| list.get(index).map_or(Amount::default(), |item| item.amount)).collect()
            };
            aligned.extend(last.iter().enumerate().map(|(index, item)| (key.0, item.subject.clone(), times(index))));
        } else {
            let times = lists
                .iter()
                .map(|list| list.iter().map(|item| item.amount).fold(Amount::default(), Amount::plus))
                .collect();
            aligned.push((key.0, Subject::WithSimilar(last[0].subject.clone().into()), times));
        }
    }
    aligned
}
