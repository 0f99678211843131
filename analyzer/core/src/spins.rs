//! Spinning on a test is waiting in it.
//!
//! Every interrupt between two polls cuts a spin into several rows. A test that succeeds waits from the earliest
//! of the adjoining runs of polls since which the thread has mostly been spinning.

use std::ops::Range;

use rankscope_format::Signature;

use crate::rank::{Rank, of_rows};
use crate::run::{Ns, Site};

/// Each test that ends a spin, with the spin's first row.
pub(crate) fn find(rank: &Rank, sites: &[Site]) -> Vec<(u32, u32)> {
    let is_pause = |row: u32| rank.signature_of(row).site == Signature::TRACER_SITE;
    let adjoin = |earlier: u32, later: u32| {
        (earlier + 1..later).all(is_pause) && rank.thread_of(earlier) == rank.thread_of(later)
    };
    let mut spins = Vec::new();
    for runs in rank.polls.chunk_by(|earlier, later| adjoin(earlier.call, later.call)) {
        let last = runs[runs.len() - 1].call;
        let next = (last + 1..rank.threads[rank.thread_of(last)].end).find(|&row| !is_pause(row));
        let Some(test) = next.filter(|&row| sites[rank.signature_of(row).site as usize].function.is_poll()) else {
            continue;
        };
        let (mut spun, mut first) = (0, None);
        for row in runs.iter().rev().filter(|polls| polls.spinning).map(|polls| polls.call) {
            spun += rank.times(row).end - rank.times(row).start;
            first = if 2 * spun >= rank.times(test).start - rank.times(row).start { Some(row) } else { first };
        }
        spins.extend(first.map(|first| (test, first)));
    }
    spins
}

impl Rank {
    /// The row and time at which a call began to wait: for a test that succeeds, those of the spin before it.
    #[inline]
    pub fn waiting_from(&self, row: u32) -> (u32, Ns) {
        let first = self.spins.binary_search_by_key(&row, |spin| spin.0).map_or(row, |index| self.spins[index].1);
        (first, self.start[first as usize])
    }

    #[inline]
    pub(crate) fn spin_rows(&self, rows: Range<u32>) -> impl Iterator<Item = u32> {
        let runs = if rows.is_empty() { &[] } else { of_rows(&self.polls, rows, |polls| polls.call) };
        runs.iter().filter(|polls| polls.spinning).map(|polls| polls.call)
    }
}
