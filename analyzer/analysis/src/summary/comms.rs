//! The profile by communicator, window and file.

use std::cmp::Reverse;
use std::ops::Range;

use rankscope_format::record::CommunicatorKind;
use rankscope_graph::Run;
use rankscope_model::{Arguments, Ns, Rank, Row, SiteId, Wait};
use rustc_hash::FxHashMap;

use super::UsageColumns;
use crate::profile::{self, Counter, Usage};
use crate::window::Window;

#[derive(Clone, Debug)]
pub struct CommunicatorRow {
    pub kind: CommunicatorKind,
    /// The first of the communicators in this row.
    pub comm: u32,
    pub ranks: usize,
    pub usage: UsageColumns,
}

impl CommunicatorRow {
    /// Unnamed communicators of one size from one line are one row, as are the openings of one file.
    pub(crate) fn likeness(run: &Run, number: u32) -> (CommunicatorKind, &str, usize, SiteId) {
        let comm = &run.comms[number as usize];
        let site = if comm.name.is_empty() { comm.site } else { SiteId::TRACER };
        (comm.kind, &comm.name, comm.members.len() + comm.remote.len(), site)
    }

    pub(super) fn all(run: &Run, window: &Window) -> Vec<Self> {
        let mut alike: FxHashMap<_, (u32, Usage)> = FxHashMap::default();
        let usages = run.ranks.map(|rank, _| of_rank(rank, window));
        for (number, usage) in usages
            .into_iter()
            .flatten()
            .filter(|&(comm, usage)| comm != Arguments::NO_COMM && usage != Usage::default())
        {
            let row = alike.entry(Self::likeness(run, number)).or_insert((number, Usage::default()));
            row.0 = row.0.min(number);
            row.1 += usage;
        }
        let mut alike: Vec<_> = alike.into_iter().collect();
        alike.sort_by_key(|&(_, (number, usage))| (Reverse(usage.time), number));
        let row = |((kind, _, ranks, _), (number, usage)): (_, (u32, Usage))| Self {
            kind,
            comm: number,
            ranks,
            usage: usage.into(),
        };
        alike.into_iter().map(row).collect()
    }
}

fn of_rank(rank: &Rank, window: &Window) -> FxHashMap<u32, Usage> {
    let mut counter = ByCommunicator { rank, window, subjects: profile::subjects(rank), usages: FxHashMap::default() };
    profile::count(rank, window, &mut counter);
    counter.usages
}

struct ByCommunicator<'a> {
    rank: &'a Rank,
    window: &'a Window,
    subjects: Vec<u32>,
    usages: FxHashMap<u32, Usage>,
}

impl Counter for ByCommunicator<'_> {
    fn call(&mut self, row: Row, times: Range<Ns>) {
        self.at_start(row, None, Usage::of_call(self.window, times));
    }

    #[inline]
    fn at_start(&mut self, row: Row, subject: Option<u32>, usage: Usage) {
        let subject = subject.unwrap_or(self.subjects[row]);
        *self.usages.entry(self.rank.argument_sets[subject as usize].comm).or_default() += usage;
    }

    fn wait(&mut self, wait: &Wait) {
        self.at_start(wait.row, None, Usage { wait: self.window.overlap(wait.times()), ..Usage::default() });
    }

    /// Totals do not record their communicator.
    fn total(&mut self, _site: SiteId, _usage: Usage) {}
}
