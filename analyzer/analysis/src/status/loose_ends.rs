//! What ranks that finished left undone.

use std::collections::BTreeMap;

use rankscope_format::Function;
use rankscope_graph::Run;
use rankscope_model::{Arguments, Kind, Rank, RankMetadata, SiteId, WorldRank};
use serde::Serialize;

use crate::location::Location;

/// All the operations of one site that were left in the same way.
#[derive(Clone, Debug, Serialize)]
pub struct LooseEnd {
    pub call: Function,
    pub at: Option<Location>,
    #[serde(skip)]
    pub site: SiteId,
    pub ranks: Vec<WorldRank>,
    pub count: u64,
    /// Of the first.
    pub peer: Option<WorldRank>,
    pub tag: i32,
}

/// The messages never received, and the requests never completed.
pub(super) fn all(run: &Run) -> (Vec<LooseEnd>, Vec<LooseEnd>) {
    let is_over = RankMetadata::is_over_and_whole;
    // For unreceived messages and for uncompleted requests, by site: how many there are, and the first.
    let of_rank = |rank: &Rank, _| {
        let mut found: [BTreeMap<SiteId, (u64, Arguments)>; 2] = Default::default();
        for kind in Kind::ALL.into_iter().filter(|_| is_over(rank)) {
            for operation in rank.operations.of(kind) {
                let is_lost = kind == Kind::Send
                    && operation.matched().is_none()
                    && !operation.is_void()
                    && run.ranks.metadata_of_peer(rank.arguments_for(operation).peer).is_some_and(is_over);
                for (ends, _) in found.iter_mut().zip([is_lost, operation.is_pending()]).filter(|(_, is)| *is) {
                    let site = rank.arguments_of(operation.started).site;
                    ends.entry(site).or_insert((0, *rank.arguments_for(operation))).0 += 1;
                }
            }
        }
        found
    };
    let mut all: [BTreeMap<SiteId, LooseEnd>; 2] = Default::default();
    for (found, number) in run.ranks.map(of_rank).into_iter().zip(WorldRank::in_order()) {
        for (ends, found) in all.iter_mut().zip(found) {
            for (site, (count, first)) in found {
                let end = ends.entry(site).or_insert_with(|| LooseEnd {
                    call: run.function(site),
                    at: run.caller(site).map(Location::from),
                    site,
                    ranks: Vec::new(),
                    count: 0,
                    peer: first.peer.rank(),
                    tag: first.tag,
                });
                end.count += count;
                end.ranks.push(number);
            }
        }
    }
    all.map(|ends| ends.into_values().collect()).into()
}
