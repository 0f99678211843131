//! The profile by communicator, window and file.

use std::cmp::Reverse;
use std::ops::Range;

use rankscope_format::Signature;
use rankscope_format::record::ScopeKind;
use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, Wait};
use rustc_hash::FxHashMap;

use super::UsageColumns;
use crate::profile::{self, Counter, Usage};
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

fn of_rank(rank: &Rank, window: &Window) -> FxHashMap<u32, Usage> {
    let mut counter = ByScope { rank, window, subjects: profile::subjects(rank), usages: FxHashMap::default() };
    profile::count(rank, window, &mut counter);
    counter.usages
}

struct ByScope<'a> {
    rank: &'a Rank,
    window: &'a Window,
    subjects: Vec<u32>,
    usages: FxHashMap<u32, Usage>,
}

impl Counter for ByScope<'_> {
    fn call(&mut self, row: u32, times: Range<Ns>) {
        self.at_start(row, None, Usage::of_call(self.window, times));
    }

    #[inline]
    fn at_start(&mut self, row: u32, subject: Option<u32>, usage: Usage) {
        let subject = subject.unwrap_or(self.subjects[row as usize]);
        *self.usages.entry(self.rank.signatures[subject as usize].scope).or_default() += usage;
    }

    fn wait(&mut self, wait: &Wait) {
        self.at_start(wait.row, None, Usage { wait: self.window.overlap(wait.times()), ..Usage::default() });
    }

    /// Totals do not record their scope.
    fn total(&mut self, _site: u32, _usage: Usage) {}
}
