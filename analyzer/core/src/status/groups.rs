//! Puts ranks that are in the same place together, so that a large job fits a screen.

use std::collections::BTreeMap;

use rankscope_format::Class;
use serde::Serialize;

use super::position::Position;
use super::standing::State;
use crate::describe::Describe;
use crate::rank::Ending;
use crate::run::Run;
use crate::units;

#[derive(Clone, Debug, Serialize)]
pub struct Group {
    pub ranks: Vec<u32>,
    pub description: String,
}

/// The smallest groups come first: the odd ones out are the ones to look at.
pub(super) fn all(run: &Run, positions: &[Position]) -> Vec<Group> {
    let mut alike: BTreeMap<_, Vec<&Position>> = BTreeMap::new();
    for position in positions {
        let ending = (position.state == State::Unknown).then_some(run.ranks.outline(position.rank).ending);
        alike.entry((position.state, position.site, position.thread > 0, ending)).or_default().push(position);
    }
    let group = |same: Vec<&Position>| {
        let mut ranks: Vec<u32> = same.iter().map(|position| position.rank).collect();
        ranks.dedup();
        Group { ranks, description: describe(run, &same) }
    };
    let mut groups: Vec<Group> = alike.into_values().map(group).collect();
    groups.sort_by_key(|group| (group.ranks.len(), group.ranks[0]));
    let finished: Vec<u32> = run
        .ranks
        .outlines()
        .zip(0..)
        .filter(|(rank, _)| rank.ending == Ending::Finalized)
        .map(|(_, number)| number)
        .collect();
    groups.extend((!finished.is_empty()).then(|| Group { ranks: finished, description: "finished".into() }));
    groups
}

fn describe(run: &Run, same: &[&Position]) -> String {
    let first = same[0];
    let site = run.describe_site(first.site);
    let longest = units::duration(same.iter().map(|position| position.for_s).fold(0.0, f64::max));
    let time = format!("for {}{longest}", if same.len() > 1 { "up to " } else { "" });
    let mut text = match (first.state, run.ranks.outline(first.rank).ending) {
        (State::InCall, _) => format!("in {site}{}, {time}", message(run, same)),
        (State::Polling, _) => format!("polling with {site}{}, {time}", message(run, same)),
        (State::Computing, _) => format!("outside MPI {time}, after {site}"),
        (State::Exited, _) => format!("exited without MPI_Finalize, after {site}"),
        (State::Unknown, Ending::Missing) => "unknown: no readable file".into(),
        (State::Unknown, Ending::Open) => "outside MPI, or past the size limit".into(),
        (State::Unknown, _) => "unknown: the trace stops early".into(),
    };
    let mut awaited: Vec<u32> = same.iter().flat_map(|position| &position.waits_for).copied().collect();
    awaited.sort_unstable();
    awaited.dedup();
    if same.iter().any(|position| position.waits_for_more) {
        text += &format!("; waiting for {}, among others", units::ranks(&awaited));
    } else if awaited.len() > 1 && same.iter().map(|position| &position.rank).eq(&awaited) {
        text += "; waiting for each other";
    } else if !awaited.is_empty() {
        text += &format!("; waiting for {}", units::ranks(&awaited));
    }
    if first.thread > 0 { format!("another thread {text}") } else { text }
}

/// The peer and tag, as far as the group shares them.
fn message(run: &Run, same: &[&Position]) -> String {
    let shared = |of: &dyn Fn(&Position) -> Option<i64>| {
        of(same[0]).filter(|&first| same.iter().all(|position| of(position) == Some(first)))
    };
    let size = run.ranks.count() as i64;
    let offset = |position: &Position| {
        Some((i64::from(position.peer?) - i64::from(position.rank) + size / 2).rem_euclid(size) - size / 2)
    };
    let class = run.class(same[0].site);
    let peer = match (shared(&|position| position.peer.map(i64::from)), shared(&offset)) {
        (Some(peer), _) => format!(", peer {peer}"),
        (None, Some(offset)) => format!(", peer rank{offset:+}"),
        _ if same[0].peer.is_none() && matches!(class, Class::Receive | Class::Probe) => ", any source".into(),
        _ => String::new(),
    };
    peer + &shared(&|position| position.tag.map(i64::from)).map_or(String::new(), |tag| format!(", tag {tag}"))
}
