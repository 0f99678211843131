//! Turns one rank's trace into the run's terms: its sites and communicators, world ranks, nanoseconds.

use std::ops::Range;

use rankscope_format::record::{self, Notice};
use rankscope_format::{Class, CommRank, Members, RankTrace, Ticks, events, limits};
use rankscope_model::{
    Arguments, Crash, Ending, Handles, LastCall, Life, Ns, Operand, Peer, PeerGroups, Polls, Rank, RankMetadata,
    Resources, Row, Rows, Site, SiteId, Total, WorldRank,
};
use rustc_hash::FxHashMap;

use crate::catalogue::Numbering;
use crate::definitions::Definitions;
use crate::ticks::TickScale;
use crate::{checks, threads};

pub fn rank(
    mut trace: RankTrace,
    numbering: &Numbering,
    run: &Definitions,
    host: u32,
    (clock, scale): (u32, TickScale),
) -> (Rank, Handles) {
    let handle_count = trace.events.handle_count();
    let peer_group = |comm: rankscope_format::record::Communicator| {
        (numbering.comms[&comm.id], if comm.remote.is_empty() { comm.members } else { comm.remote })
    };
    let groups: FxHashMap<u32, Members> = std::mem::take(&mut trace.comms).into_iter().map(peer_group).collect();
    let peers = PeerGroups { groups, ranks: trace.header.ranks };
    let site = |site: u32| numbering.sites.get(&site).map_or(SiteId::UNKNOWN, |&site| SiteId(site));

    let (mut events, own_rank) = (trace.events, WorldRank(trace.header.rank));
    let checked = checks::checked(trace.checks, numbering, site);
    let annotations = if checked.is_some() { checks::take_annotations(&mut events) } else { Vec::new() };
    let wildcards = checks::take_wildcards(&mut events);
    let arguments = |arguments: rankscope_format::Arguments| {
        let comm = numbering.comms.get(&arguments.comm).copied().unwrap_or(Arguments::NO_COMM);
        // A status has no communicator; its source is translated when its request is known.
        let peer = match arguments.peer {
            CommRank::ROOT => own_rank.into(),
            peer if arguments.comm != Arguments::NO_COMM => peers.world_rank(comm, peer),
            peer => Peer::untranslated(peer),
        };
        Arguments { site: site(arguments.site), comm, peer, tag: arguments.tag, bytes: arguments.bytes }
    };
    let totals = trace
        .totals
        .iter()
        .flat_map(|totals| &totals.by_site)
        .map(|(&id, total)| (site(id), total_in_ns(total, scale)))
        .collect();
    let starts = std::iter::once(0).chain(trace.thread_ends.iter().copied());
    let metadata = RankMetadata {
        header: trace.header,
        host,
        clock,
        threads: starts.zip(&trace.thread_ends).map(|(start, &end)| Rows::new(Row(start), Row(end))).collect(),
        life: trace.life.map(|life| life_in_ns(life, scale)),
        totals,
        sampling: trace.sampling,
        is_behind: trace.is_behind,
        crash: trace.crash.zip(numbering.crash).map(|(crash, code)| Crash {
            time: scale.ns(crash.tick),
            signal: crash.signal,
            is_certain: crash.is_certain,
            code: numbering.codes[code as usize],
        }),
        checked,
        ..RankMetadata::default()
    };
    let operand = |events::Operand { call, arguments, handle }| Operand { call: Row(call), arguments, handle };
    let polls = |events::Polls { call, spinning, count, from }| Polls {
        call: Row(call),
        spinning,
        count,
        from: scale.ns(from),
    };
    // Each list keeps its allocation, since the types are of equal size.
    let mut rank = Rank {
        metadata,
        start: events.start.into_iter().map(|tick| scale.ns(tick)).collect(),
        end: events.end.into_iter().map(|tick| scale.ns(tick)).collect(),
        arguments: events.arguments,
        argument_sets: events.argument_sets.into_iter().map(arguments).collect(),
        operands: events.operands.into_iter().map(operand).collect(),
        polls: events.polls.into_iter().map(polls).collect(),
        last_calls: trace.last_calls.into_iter().map(last_call).collect(),
        resources: trace.resources.iter().map(|reading| resources_in_ns(reading, scale)).collect(),
        wildcards,
        annotations,
        ..Rank::default()
    };
    rank.resources.sort_by_key(|reading| reading.time);
    let probe =
        |&(tick, ticks): &(Ticks, u32)| (scale.ns(tick.min(limits::TICK)), scale.length_ns(Ticks(ticks.into())));
    rank.probes = trace.sampled.probes.iter().map(probe).collect();
    rank.probes.sort_unstable();

    add_notices(&mut rank, trace.notices, scale, site);
    rank.ending = match (trace.finished, trace.stopped, trace.has_live_file) {
        (true, ..) => Ending::Finalized,
        (_, true, _) => Ending::Stopped,
        (_, _, true) if ended_its_sessions(&rank, &run.sites) => Ending::Finalized,
        (_, _, true) => Ending::Open,
        _ => Ending::Truncated,
    };
    let mut lost: Vec<_> =
        trace.gaps.iter().map(|gap| scale.ns(gap.from)..gap.until.map_or(Ns::MAX, |until| scale.ns(until))).collect();
    if trace.damaged_frames > 0 {
        let is_unknown = |&row: &Row| rank.arguments_of(row).site == SiteId::UNKNOWN;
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
    threads::add_samples(&mut rank, trace.sampled.threads, numbering, run, scale);
    let alive_until = rank.life.map_or(Ns::ZERO, |life| life.time).max(last_end);
    threads::add_regions(&mut rank, &events.marks, numbering, scale, alive_until);
    rank.is_only_paused = lost.is_empty() && !rank.pauses.is_empty();
    lost.extend(rank.pauses.iter().cloned());
    rank.lost_calls = lost.iter().cloned().reduce(|all, gap| all.start.min(gap.start)..all.end.max(gap.end));
    crate::sample_weights::calibrate(&mut rank);
    (rank, Handles { count: handle_count, peers, gaps: lost.iter().map(|gap| gap.start).collect() })
}

fn total_in_ns(total: &record::Total, scale: TickScale) -> Total {
    let [first_end, last_start] = [total.first_end, total.last_start].map(|tick| scale.ns(tick));
    Total { calls: total.calls, time: scale.length_ns(total.ticks), bytes: total.bytes, first_end, last_start }
}

fn life_in_ns(life: rankscope_format::live::Life, scale: TickScale) -> Life {
    Life { time: scale.ns(life.tick), unix_ms: life.unix_ms, callers: life.callers, is_exiting: life.is_exiting }
}

fn resources_in_ns(reading: &record::Resources, scale: TickScale) -> Resources {
    let &record::Resources {
        tick,
        resident,
        peak_resident,
        memory_limit,
        is_limited_by_cgroup,
        memory_available,
        read,
        written,
    } = reading;
    Resources {
        time: scale.ns(tick),
        resident,
        peak_resident,
        memory_limit,
        is_limited_by_cgroup,
        memory_available,
        read,
        written,
    }
}

fn last_call(last: rankscope_format::LastCall) -> LastCall {
    let rankscope_format::LastCall {
        row,
        in_progress,
        arguments,
        awaited,
        awaited_is_whole,
        receives_from,
        capacities,
    } = last;
    LastCall { row: Row(row), in_progress, arguments, awaited, awaited_is_whole, receives_from, capacities }
}

fn add_notices(rank: &mut Rank, notices: Vec<Notice>, scale: TickScale, site_of: impl Fn(u32) -> SiteId) {
    let ns = |tick: Ticks| scale.ns(tick.min(limits::TICK));
    for notice in notices {
        match notice {
            Notice::Started { tick } => rank.started = Some(ns(tick)),
            Notice::Suspended { from, until } => {
                let from = ns(from).max(rank.suspensions.last().map_or(Ns::ZERO, |previous| previous.end));
                let times = narrow_suspension(rank, from..ns(until).max(from));
                rank.suspensions.extend(times);
            }
            Notice::ScatteredData { site } => rank.scattered_sites.push(site_of(site)),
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
    times.windows(2).map(|pair| pair[0]..pair[1]).find(|gap| (gap.end - gap.start) * 2 > rough.end - rough.start)
}

/// A program that uses only sessions keeps its files open until it exits, since it could start another.
fn ended_its_sessions(rank: &Rank, sites: &[Site]) -> bool {
    let class = |site: SiteId| sites[site].function.class();
    let calls = |wanted| {
        let rows = rank.rows().filter(|&row| class(rank.arguments_of(row).site) == wanted && !rank.is_in_progress(row));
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
