//! Puts ranks that are in the same place together, so that a large job fits a screen.

use std::collections::BTreeMap;

use rankscope_format::Class;
use rankscope_graph::Run;
use rankscope_model::{Ending, SiteId, WorldRank};

use super::position::Position;
use super::standing::State;
use crate::sampled::Spot;

#[derive(Clone, Debug)]
pub struct Group {
    pub ranks: Vec<WorldRank>,
    /// `None` for the ranks that finished.
    pub whereabouts: Option<Whereabouts>,
}

/// What the threads of a group have in common.
#[derive(Clone, Debug)]
pub struct Whereabouts {
    pub state: State,
    /// Says why, if the state is unknown.
    pub ending: Ending,
    pub site: SiteId,
    /// For threads outside MPI: where the first of them is. The others are in the same function and state.
    pub spot: Option<Spot>,
    pub signal: Option<i32>,
    pub threads: usize,
    pub is_main_thread: bool,
    /// The longest that any has been there.
    pub longest_s: f64,
    pub peer: Option<SharedPeer>,
    pub tag: Option<i32>,
    pub waits_for: Vec<WorldRank>,
    /// Whether `waits_for` leaves ranks out.
    pub waits_for_more: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SharedPeer {
    Rank(WorldRank),
    /// From each thread's own rank, modulo the size of the job.
    Offset(i64),
    AnySource,
}

/// The smallest groups come first: the odd ones out are the ones to look at.
pub(super) fn all(run: &Run, positions: &[Position]) -> Vec<Group> {
    let mut alike: BTreeMap<_, Vec<&Position>> = BTreeMap::new();
    for position in positions {
        let ending = (position.state == State::Unknown).then_some(run.ranks.metadata(position.rank).ending);
        let spot = position.spot.map(|spot| (run.function_at(spot.place), spot.state(run)));
        let signal = position.crash.map(|crash| crash.signal);
        alike
            .entry((position.state, position.site, position.thread > 0, ending, spot, signal))
            .or_default()
            .push(position);
    }
    let group = |same: Vec<&Position>| {
        let mut ranks: Vec<WorldRank> = same.iter().map(|position| position.rank).collect();
        ranks.dedup();
        Group { ranks, whereabouts: Some(whereabouts(run, &same)) }
    };
    let mut groups: Vec<Group> = alike.into_values().map(group).collect();
    groups.sort_by_key(|group| (group.ranks.len(), group.ranks[0]));
    let finished: Vec<WorldRank> = run
        .ranks
        .all_metadata()
        .zip(WorldRank::in_order())
        .filter(|(rank, _)| rank.ending == Ending::Finalized)
        .map(|(_, number)| number)
        .collect();
    groups.extend((!finished.is_empty()).then_some(Group { ranks: finished, whereabouts: None }));
    groups
}

fn whereabouts(run: &Run, same: &[&Position]) -> Whereabouts {
    let first = same[0];
    let mut waits_for: Vec<WorldRank> = same.iter().flat_map(|position| &position.waits_for).copied().collect();
    waits_for.sort_unstable();
    waits_for.dedup();
    Whereabouts {
        state: first.state,
        ending: run.ranks.metadata(first.rank).ending,
        site: first.site,
        spot: first.spot,
        signal: first.crash.map(|crash| crash.signal),
        threads: same.len(),
        is_main_thread: first.thread == 0,
        longest_s: same.iter().map(|position| position.for_s).fold(0.0, f64::max),
        peer: shared_peer(run, same),
        tag: shared(same, |position| position.tag),
        waits_for,
        waits_for_more: same.iter().any(|position| position.waits_for_more),
    }
}

fn shared<T: Copy + PartialEq>(same: &[&Position], of: impl Fn(&Position) -> Option<T>) -> Option<T> {
    of(same[0]).filter(|&first| same.iter().all(|position| of(position) == Some(first)))
}

fn shared_peer(run: &Run, same: &[&Position]) -> Option<SharedPeer> {
    let size = run.ranks.count() as i64;
    let offset = |position: &Position| {
        Some((i64::from(position.peer?.0) - i64::from(position.rank.0) + size / 2).rem_euclid(size) - size / 2)
    };
    let is_wildcard = same[0].peer.is_none() && matches!(run.class(same[0].site), Class::Receive | Class::Probe);
    shared(same, |position| position.peer)
        .map(SharedPeer::Rank)
        .or(shared(same, offset).map(SharedPeer::Offset))
        .or(is_wildcard.then_some(SharedPeer::AnySource))
}
