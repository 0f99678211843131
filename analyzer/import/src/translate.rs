//! Turns one rank's trace into the run's terms: its sites and scopes, world ranks, nanoseconds.

use std::ops::Range;

use rankscope_format::live::Life;
use rankscope_format::record::{Notice, Total};
use rankscope_format::{Class, Members, RankTrace, Signature, limits, peer};
use rankscope_model::{Ending, Handles, Ns, PeerGroups, Rank, RankMetadata, Site};
use rustc_hash::FxHashMap;

use crate::catalogue::Numbering;
use crate::definitions::UNKNOWN_SITE;
use crate::threads;
use crate::ticks::TickScale;

pub fn rank(
    mut trace: RankTrace,
    numbering: &Numbering,
    sites: &[Site],
    host: u32,
    (clock, scale): (u32, TickScale),
) -> (Rank, Handles) {
    let handle_count = trace.events.handle_count();
    let peer_group = |scope: rankscope_format::record::Scope| {
        (numbering.scopes[&scope.id], if scope.remote.is_empty() { scope.members } else { scope.remote })
    };
    let groups: FxHashMap<u32, Members> = std::mem::take(&mut trace.scopes).into_iter().map(peer_group).collect();
    let peers = PeerGroups { groups, ranks: trace.header.ranks };
    let site = |site: u32| numbering.sites.get(&site).copied().unwrap_or(UNKNOWN_SITE);

    let mut events = trace.events;
    for signature in &mut events.signatures {
        let scope = numbering.scopes.get(&signature.scope).copied().unwrap_or(Signature::NO_SCOPE);
        // A status has no scope; its source is translated when its request is known.
        let peer = match signature.peer {
            peer::ROOT => trace.header.rank as i32,
            peer if signature.scope != Signature::NO_SCOPE => peers.world_rank(scope, peer),
            peer => peer,
        };
        *signature = Signature { site: site(signature.site), scope, peer, ..*signature };
    }
    for times in [&mut events.start, &mut events.end] {
        times.iter_mut().for_each(|time| *time = scale.ns(*time));
    }
    events.polls.iter_mut().for_each(|polls| polls.from = scale.ns(polls.from));
    let total_in_ns = |total: &Total| Total {
        ticks: scale.length_ns(total.ticks),
        first_end: scale.ns(total.first_end),
        last_start: scale.ns(total.last_start),
        ..*total
    };
    let totals = trace
        .totals
        .iter()
        .flat_map(|totals| &totals.by_site)
        .map(|(&id, total)| (site(id), total_in_ns(total)))
        .collect();
    let starts = std::iter::once(0).chain(trace.thread_ends.iter().copied());
    let metadata = RankMetadata {
        header: trace.header,
        host,
        clock,
        threads: starts.zip(&trace.thread_ends).map(|(start, &end)| start..end).collect(),
        life: trace.life.map(|life| Life { tick: scale.ns(life.tick), ..life }),
        totals,
        sampling: trace.sampling,
        is_behind: trace.is_behind,
        ..RankMetadata::default()
    };
    let mut rank = Rank {
        metadata,
        start: events.start,
        end: events.end,
        signature: events.signature,
        signatures: events.signatures,
        parts: events.parts,
        polls: events.polls,
        last_calls: trace.last_calls,
        ..Rank::default()
    };

    add_notices(&mut rank, trace.notices, scale);
    rank.ending = match (trace.finished, trace.stopped, trace.has_live_file) {
        (true, ..) => Ending::Finalized,
        (_, true, _) => Ending::Stopped,
        (_, _, true) if ended_its_sessions(&rank, sites) => Ending::Finalized,
        (_, _, true) => Ending::Open,
        _ => Ending::Truncated,
    };
    let mut lost: Vec<_> =
        trace.gaps.iter().map(|gap| scale.ns(gap.from)..gap.until.map_or(Ns::MAX, |until| scale.ns(until))).collect();
    if trace.damaged_frames > 0 {
        let is_unknown = |&row: &u32| rank.signature_of(row).site == UNKNOWN_SITE;
        lost.extend(
            rank.rows()
                .filter(is_unknown)
                .map(|row| rank.times(row))
                .reduce(|all, row| all.start.min(row.start)..all.end.max(row.end)),
        );
    }
    let last_end = rank.last_event();
    if let Some(totals) = trace.totals.filter(|totals| !totals.by_site.is_empty()) {
        lost.push(totals.first_tick.map_or(last_end, |tick| scale.ns(tick))..Ns::MAX);
    } else if matches!(rank.ending, Ending::Stopped | Ending::Truncated) {
        lost.push(last_end..Ns::MAX);
    }
    threads::add_samples(&mut rank, trace.os_threads, numbering, scale);
    let alive_until = rank.life.map_or(0, |life| life.tick).max(last_end);
    threads::add_regions(&mut rank, &events.marks, numbering, scale, alive_until);
    rank.is_only_paused = lost.is_empty() && !rank.pauses.is_empty();
    lost.extend(rank.pauses.iter().cloned());
    rank.lost_calls = lost.iter().cloned().reduce(|all, gap| all.start.min(gap.start)..all.end.max(gap.end));
    (rank, Handles { count: handle_count, peers, gaps: lost.iter().map(|gap| gap.start).collect() })
}

fn add_notices(rank: &mut Rank, notices: Vec<Notice>, scale: TickScale) {
    let ns = |tick: u64| scale.ns(tick.min(limits::TICK));
    for notice in notices {
        match notice {
            Notice::Started { tick } => rank.started = Some(ns(tick)),
            Notice::Suspended { from, until } => {
                let from = ns(from).max(rank.suspensions.last().map_or(0, |previous| previous.end));
                let times = narrow_suspension(rank, from..ns(until).max(from));
                rank.suspensions.extend(times);
            }
            other => rank.notices.push(other),
        }
    }
}

/// The tracer knows only roughly when it was stopped. No call began or ended meanwhile, which narrows that down.
/// `None` if calls went on for most of that time, so that the rank cannot have been stopped.
fn narrow_suspension(rank: &Rank, rough: Range<Ns>) -> Option<Range<Ns>> {
    let rows = (0..rank.threads.len()).flat_map(|thread| rank.rows_touching(thread, &rough));
    let events = rows.flat_map(|row| [rank.times(row).start, rank.times(row).end]).filter(|time| rough.contains(time));
    let mut times: Vec<Ns> = events.chain([rough.start, rough.end]).collect();
    times.sort_unstable();
    times.windows(2).map(|pair| pair[0]..pair[1]).find(|gap| 2 * (gap.end - gap.start) > rough.end - rough.start)
}

/// A program that uses only sessions keeps its files open until it exits, since it could start another.
fn ended_its_sessions(rank: &Rank, sites: &[Site]) -> bool {
    let class = |site: u32| sites[site as usize].function.class();
    let calls = |wanted| {
        let rows = rank.rows().filter(|&row| class(rank.signature_of(row).site) == wanted && !rank.is_in_progress(row));
        rows.count() as u64
            + rank
                .totals
                .iter()
                .filter(|(site, _)| class(*site) == wanted)
                .map(|(_, total)| total.calls.min(1 << 32))
                .sum::<u64>()
    };
    calls(Class::Finalize) >= calls(Class::Init).max(1)
}
