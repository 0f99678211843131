//! The profile by communicator, window and file.

use std::cmp::Reverse;

use rankscope_format::Signature;
use rankscope_format::record::ScopeKind;
use rustc_hash::{FxHashMap, FxHashSet};

use super::UsageColumns;
use crate::matching::Kind;
use crate::profile::Usage;
use crate::rank::Rank;
use crate::run::Run;
use crate::window::Window;

#[derive(Clone, Debug)]
pub struct ScopeRow {
    pub kind: ScopeKind,
    /// The first of the scopes in this row.
    pub scope: u32,
    pub ranks: usize,
    pub usage: UsageColumns,
}

impl ScopeRow {
    /// Unnamed scopes of one size from one line are one row, as are the openings of one file.
    pub(crate) fn likeness(run: &Run, number: u32) -> (ScopeKind, &str, usize, u32) {
        let scope = &run.scopes[number as usize];
        let site = if scope.name.is_empty() { scope.site } else { 0 };
        (scope.kind, &scope.name, scope.members.len() + scope.remote.len(), site)
    }

    pub(super) fn all(run: &Run, window: &Window) -> Vec<Self> {
        let mut alike: FxHashMap<_, (u32, Usage)> = FxHashMap::default();
        let usages = run.ranks.map(|rank, _| of_rank(rank, window));
        for (number, usage) in usages
            .into_iter()
            .flatten()
            .filter(|&(scope, usage)| scope != Signature::NO_SCOPE && usage != Usage::default())
        {
            let row = alike.entry(Self::likeness(run, number)).or_insert((number, Usage::default()));
            row.0 = row.0.min(number);
            row.1 += usage;
        }
        let mut alike: Vec<_> = alike.into_iter().collect();
        alike.sort_by_key(|&(_, (number, usage))| (Reverse(usage.time), number));
        let row = |((kind, _, ranks, _), (number, usage)): (_, (u32, Usage))| Self {
            kind,
            scope: number,
            ranks,
            usage: usage.into(),
        };
        alike.into_iter().map(row).collect()
    }
}

/// By row, the signature that names its scope. `MPI_Start` and `MPI_Wait` name none, so they take a request's.
pub(crate) fn subjects(rank: &Rank) -> Vec<u32> {
    let mut subjects = rank.signature.clone();
    for operation in Kind::ALL.into_iter().flat_map(|kind| rank.operations.of(kind)).filter(|it| !it.is_void()) {
        let rows = [operation.started].into_iter().chain(operation.completed());
        rows.for_each(|row| subjects[row as usize] = operation.signature);
    }
    if !rank.polls.is_empty() {
        give_failed_tests_a_subject(rank, &mut subjects);
    }
    subjects
}

/// A failed test names no request, so it takes that of the next test from its line that succeeds.
fn give_failed_tests_a_subject(rank: &Rank, subjects: &mut [u32]) {
    let (mut polls, mut succeeded) = (rank.polls.iter().rev().peekable(), FxHashMap::default());
    let polling_sites: FxHashSet<u32> = rank.polls.iter().map(|polls| rank.signature_of(polls.call).site).collect();
    for row in rank.rows().rev() {
        let (own, subject) = (rank.signature_of(row), &mut subjects[row as usize]);
        match polls.next_if(|polls| polls.call == row) {
            Some(_) if own.scope == Signature::NO_SCOPE => *subject = *succeeded.get(&own.site).unwrap_or(subject),
            None if polling_sites.contains(&own.site) => *succeeded.entry(own.site).or_default() = *subject,
            _ => {}
        }
    }
}

fn of_rank(rank: &Rank, window: &Window) -> FxHashMap<u32, Usage> {
    let scopes: Vec<u32> = subjects(rank).into_iter().map(|subject| rank.signatures[subject as usize].scope).collect();
    let mut usages: FxHashMap<u32, Usage> = FxHashMap::default();
    for kind in Kind::ALL {
        for operation in rank.operations.of(kind).iter().filter(|operation| !operation.is_void()) {
            let &Signature { scope, bytes, .. } = rank.signature_for(operation);
            if kind != Kind::Receive && window.counts(rank.times(operation.started).start) {
                *usages.entry(scope).or_default() += Usage { bytes, ..Usage::default() };
            }
        }
    }
    for (row, &scope) in rank.rows().zip(&scopes) {
        let (calls, time) = (window.counts(rank.times(row).start).into(), window.counted(rank.times(row)));
        *usages.entry(scope).or_default() += Usage { calls, time, ..Usage::default() };
    }
    for polls in rank.polls.iter().filter(|polls| window.counts(rank.times(polls.call).start)) {
        *usages.entry(scopes[polls.call as usize]).or_default() +=
            Usage { calls: polls.count.saturating_sub(1), ..Usage::default() };
    }
    for wait in &rank.waits {
        usages.entry(scopes[wait.row as usize]).or_default().wait += window.overlap(wait.times());
    }
    usages
}
