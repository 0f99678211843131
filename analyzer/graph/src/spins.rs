//! Spinning on a test is waiting in it.
//!
//! Every interrupt between two polls cuts a spin into several rows. A test that succeeds waits from the earliest
//! of the adjoining runs of polls since which the thread has mostly been spinning.

use rankscope_model::{Ns, Rank, Row, Rows, Site};

/// Each test that ends a spin, with the spin's first row.
pub fn find(rank: &Rank, sites: &[Site]) -> Vec<(Row, Row)> {
    let adjoin = |earlier: Row, later: Row| {
        Rows::new(earlier + 1, later).all(|row| rank.is_tracer_work(row))
            && rank.thread_of(earlier) == rank.thread_of(later)
    };
    let mut spins = Vec::new();
    for runs in rank.polls.chunk_by(|earlier, later| adjoin(earlier.call, later.call)) {
        let last = runs[runs.len() - 1].call;
        let next = Rows::new(last + 1, rank.threads[rank.thread_of(last)].end).find(|&row| !rank.is_tracer_work(row));
        let Some(test) = next.filter(|&row| sites[rank.arguments_of(row).site].function.is_poll()) else {
            continue;
        };
        let (mut spun, mut first) = (Ns::ZERO, None);
        for row in runs.iter().rev().filter(|polls| polls.spinning).map(|polls| polls.call) {
            spun += rank.times(row).end - rank.times(row).start;
            first = if spun * 2 >= rank.times(test).start - rank.times(row).start { Some(row) } else { first };
        }
        spins.extend(first.map(|first| (test, first)));
    }
    spins
}
