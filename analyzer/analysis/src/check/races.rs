//! Wildcard receives that could have taken a message which a later receive needs.

use std::collections::BTreeMap;

use rankscope_graph::Run;
use rankscope_model::{
    Arguments, CallRef, Certainty, Kind as OperationKind, Message, Peer, Rank, Row, Rows, SiteId, Wildcards, WorldRank,
    of_rows,
};
use rustc_hash::FxHashMap;

use super::problem::{Call, Kind, Problem, Problems};

/// How many later receives are looked at.
const LOOKED_AHEAD: usize = 64;
/// For each pair of sites, so many searches for an order are made, of so many dependencies each.
const MOST_SEARCHES: u32 = 16;
const MOST_STEPS: usize = 10_000;

/// A receive as it was posted.
#[derive(Clone, Copy, PartialEq)]
struct Posted {
    comm: u32,
    source: Option<Peer>,
    tag: Option<i32>,
}

impl Posted {
    fn accepts(&self, message: &Message) -> bool {
        self.comm == message.arguments.comm
            && self.source.is_none_or(|source| source == message.sender.into())
            && self.tag.is_none_or(|tag| tag == message.arguments.tag)
    }
}

/// For each receive. Empty if none has an open source.
fn posted(rank: &Rank) -> Vec<Posted> {
    let of = |it: &Arguments| Wildcards { any_source: it.peer == Peer::ANY, any_tag: it.tag == Arguments::ANY_TAG };
    let open = rank.argument_sets.iter().filter(|it| it.site != SiteId::TRACER && of(it) != Wildcards::default());
    let by_site = FxHashMap::from_iter(open.map(|arguments| (arguments.site, of(arguments))));
    if by_site.is_empty() && rank.wildcards.is_empty() {
        return Vec::new();
    }
    let resolved = |row: Row| of_rows(&rank.wildcards, Rows::only(row), |it| it.0).first().map(|it| it.1);
    // A receive of the message that a probe has found is as open as the probe.
    let probed =
        FxHashMap::from_iter(rank.operations.probes.iter().filter_map(|&(row, index)| Some((index, resolved(row)?))));
    let posted = |(receive, index): (&rankscope_model::Operation, u32)| {
        let (arguments, call) = (rank.arguments_for(receive), rank.arguments_of(receive.started));
        let of_request = || {
            if call.site == arguments.site {
                of(call)
            } else {
                by_site.get(&arguments.site).copied().unwrap_or_default()
            }
        };
        let open = probed.get(&index).copied().or(resolved(receive.started)).unwrap_or_else(of_request);
        let (source, tag) = ((!open.any_source).then_some(arguments.peer), (!open.any_tag).then_some(arguments.tag));
        Posted { comm: arguments.comm, source, tag }
    };
    rank.operations.receives.iter().zip(0..).map(posted).collect()
}

pub fn find(run: &Run) -> Problems {
    Problems::of_ranks(run, |rank, number, found| {
        let (posted, mut searches) = (posted(rank), BTreeMap::<(SiteId, SiteId), u32>::new());
        let message = |index: usize| run.message(number, OperationKind::Receive, index as u32);
        let mut next_unlike = 0;
        for (index, own) in posted.iter().enumerate().filter(|(_, own)| own.source.is_none()) {
            // Receives that are posted alike can take each other's messages.
            next_unlike = (next_unlike.max(index)..posted.len()).find(|&it| posted[it] != *own).unwrap_or(posted.len());
            let ahead = index + 1..posted.len().min(index + 1 + LOOKED_AHEAD);
            let Some(taken) = message(index).filter(|_| ahead.contains(&next_unlike)) else { continue };
            let Some(row) = taken.receive.completed() else { continue };
            // Only a sender's first message that fits can be taken, since messages do not overtake.
            let mut senders = vec![taken.sender];
            for (later, rival) in
                ahead.filter_map(|later| Some((later, message(later)?))).filter(|it| own.accepts(&it.1))
            {
                if senders.contains(&rival.sender) {
                    continue;
                }
                senders.push(rival.sender);
                let sites = [taken.receive, rival.receive].map(|receive| rank.arguments_for(receive).site);
                let mut may_be_ordered = || {
                    let searches = searches.entry(sites.into()).and_modify(|count| *count += 1).or_default();
                    *searches >= MOST_SEARCHES || may_follow(run, CallRef { rank: number, row }, rival.sent())
                };
                if !posted[later].accepts(&taken) && (is_earlier(run, rival.sent(), number, row) || !may_be_ordered()) {
                    let [first, second] = sites.map(|site| Call::at(number, site));
                    found(Problem::new(
                        Kind::WildcardRace,
                        false,
                        [first, second, Call::at(rival.sender, rival.arguments.site)],
                    ));
                    break;
                }
            }
        }
    })
}

/// Whether a call surely began before a row ended.
fn is_earlier(run: &Run, call: CallRef, rank: WorldRank, row: Row) -> bool {
    let error = run.clock_error(run.ranks.metadata(call.rank), run.ranks.metadata(rank));
    run.start(call).saturating_add(error) < run.ranks[rank].end[row]
}

/// Whether `effect` may have had to wait for the end of `cause`. It searches backwards, and in doubt says yes.
fn may_follow(run: &Run, cause: CallRef, effect: CallRef) -> bool {
    let since = run.ranks[cause.rank].end[cause.row];
    let (mut left, mut seen, mut steps) = (vec![effect], FxHashMap::<WorldRank, Row>::default(), 0);
    while let Some(CallRef { rank: number, row }) = left.pop() {
        let rank = &run.ranks[number];
        if (number == cause.rank && row > cause.row) || rank.threads.len() > 1 {
            return true;
        }
        let from = seen.entry(number).or_insert_with(|| rank.rows_touching(0, &(since..since)).start);
        let rows = Rows::new((*from).min(row), row);
        *from = row.max(*from);
        for dependency in
            of_rows(&rank.dependencies, rows, |it| it.row).iter().filter(|it| it.certainty != Certainty::Possible)
        {
            steps += 1;
            match dependency.prerequisite.call() {
                _ if steps > MOST_STEPS => return true,
                _ if run.entered(dependency.prerequisite) < since => {}
                Some(call) => left.push(call),
                None => return true,
            }
        }
    }
    false
}
