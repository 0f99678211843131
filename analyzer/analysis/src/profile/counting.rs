//! What a profile counts. The profiles by site, by communicator and by bin of time differ only in where they add it.

use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::{Kind, Ns, Rank, Row, SiteId, Wait, WorldRank};

use super::{Traffic, Usage};
use crate::computation::rows_in;
use crate::window::Window;

/// Adds up one rank's usage. Calls and waits come whole, and the counter cuts them to its window.
pub(crate) trait Counter {
    /// In order of rows.
    fn call(&mut self, row: Row, times: Range<Ns>);

    /// What counts at the moment when a call starts: its bytes, or the further polls that its row stands for.
    /// `subject` is the argument set of the operation, if this is about one.
    fn at_start(&mut self, row: Row, subject: Option<u32>, usage: Usage);

    fn wait(&mut self, wait: &Wait);

    /// Calls that were recorded only as sums, and so have no time of their own.
    fn total(&mut self, site: SiteId, usage: Usage);
}

#[inline]
pub(crate) fn count(rank: &Rank, window: &Window, counter: &mut impl Counter) {
    for rows in (0..rank.threads.len()).map(|thread| rows_in(rank, thread, window)) {
        let indices = rows.indices();
        for (row, (&start, &end)) in rows.zip(rank.start[indices.clone()].iter().zip(&rank.end[indices])) {
            counter.call(row, start..end);
        }
    }
    let starts_inside = |row: Row| window.counts(rank.times(row).start);
    for polls in rank.polls.iter().filter(|polls| starts_inside(polls.call)) {
        counter.at_start(polls.call, None, Usage { calls: polls.count.saturating_sub(1), ..Usage::default() });
    }
    for operations in [Kind::Send, Kind::Collective, Kind::Transfer].map(|kind| rank.operations.of(kind)) {
        for operation in operations.iter().filter(|it| !it.is_void() && starts_inside(it.started)) {
            let usage = Usage { bytes: rank.arguments_for(operation).bytes, ..Usage::default() };
            counter.at_start(operation.started, Some(operation.arguments), usage);
        }
    }
    rank.waits.iter().for_each(|wait| counter.wait(wait));
    for &(site, total) in rank.totals.iter().filter(|_| window.is_whole) {
        counter.total(site, Usage { calls: total.calls, time: total.time, wait: Ns::ZERO, bytes: total.bytes });
    }
}

/// The sender and receiver whose traffic a wait counts for, if it is for a message.
#[inline]
pub(crate) fn pair_of(waiter: WorldRank, wait: &Wait) -> Option<(WorldRank, WorldRank)> {
    match wait.pattern.kind()? {
        Kind::Receive => Some((wait.culprit.rank, waiter)),
        Kind::Send => Some((waiter, wait.culprit.rank)),
        _ => None,
    }
}

/// Each message to a rank that was sent in the window, with the time at which it was.
pub(crate) fn messages_to(run: &Run, receiver: WorldRank, window: &Window) -> impl Iterator<Item = (Ns, Traffic)> {
    let rank = &run.ranks[receiver];
    run.messages_to(receiver).filter_map(move |message| {
        let sent = Some(run.start(message.sent())).filter(|&sent| window.counts(sent))?;
        let time = message.receive.completed().map_or(Ns::ZERO, |row| rank.times(row).end.saturating_sub(sent));
        let (sender, bytes) = (message.sender, message.arguments.bytes);
        Some((sent, Traffic { sender, receiver, messages: 1, bytes, time, wait: Ns::ZERO }))
    })
}
