//! Who talked to whom: requests to their operations, sends to receives, collectives to each other.
//!
//! This gives each rank the dependencies that hold whatever the clocks say.

mod collective_edges;
mod collectives;
mod epochs;
mod locks;
mod messages;
mod order;
mod requests;

use rankscope_model::{
    Anomalies, Anomaly, Arguments, CallRef, Certainty, Dependency, Imported, Kind, Pattern, Peer, Rank, Resumed, Trace,
    WorldRank,
};

use self::collective_edges::CollectiveEdges;
pub use self::locks::lock_dependencies;
use crate::matched::Matched;
use crate::spins;

pub fn match_all(Imported { mut trace, handles }: Imported, resumed: Resumed) -> Matched {
    let sites = &trace.sites;
    trace.ranks.update(handles, |rank, handles| {
        (rank.spins, rank.resumed) = (spins::find(rank, sites), resumed);
        requests::pair_requests(rank, sites, handles);
    });
    messages::match_messages(&mut trace);
    let collectives = collectives::match_collectives(&mut trace);
    let collective_edges = CollectiveEdges::new(&trace, &collectives);
    let edges = trace.ranks.map_own(|rank, number| collective_edges.add_edges(rank, number));
    let is_chained = collective_edges.is_chained;

    let mut matched = Matched { trace, collectives, is_chained };
    let of_messages = matched.ranks.map_own(|rank, number| message_dependencies(&matched, rank, number));
    let found = edges.into_iter().zip(of_messages).zip(epochs::epoch_dependencies(&matched)).collect();
    matched.trace.ranks.update(found, |rank, ((edges, of_messages), of_epochs)| {
        (rank.arrivals, rank.dependencies) = (edges.arrivals, edges.dependencies);
        rank.add_dependencies(of_messages);
        rank.add_dependencies(of_epochs);
    });
    let leftovers = count_leftovers(&matched);
    matched.trace.anomalies.absorb(leftovers);
    matched
}

/// A receive, and a probe that finds its message, need the send, or its last partition.
fn message_dependencies(run: &Matched, rank: &Rank, number: WorldRank) -> Vec<Dependency> {
    let operations = &rank.operations;
    let completions =
        operations.receives.iter().zip(0..).filter_map(|(receive, index)| Some((receive.completed()?, index)));
    let dependency = |(row, operation)| {
        let message = run.message(number, Kind::Receive, operation)?;
        let last_partitions = &run.ranks[message.sender].operations.last_partitions;
        let ready = last_partitions.get(&message.receive.matched()?).copied();
        let prerequisite = CallRef { rank: message.sender, row: ready.unwrap_or(message.send.started) }.into();
        Some(Dependency { row, prerequisite, pattern: Pattern::LateSender, certainty: Certainty::Certain, operation })
    };
    let mut dependencies = Vec::with_capacity(operations.receives.len() + operations.probes.len());
    dependencies.extend(completions.chain(operations.probes.iter().copied()).filter_map(dependency));
    dependencies
}

fn count_leftovers(run: &Trace) -> Anomalies {
    // In a job that did not finish, loose ends are to be expected.
    let is_complete = run.is_complete();
    // Where one rank's events stop at the size limit, its partners' go on, and that is no fault of the program.
    let has_only_totals = |peer: Peer| run.ranks.metadata_of_peer(peer).is_some_and(|rank| !rank.totals.is_empty());
    let count = |anomalies: &mut Anomalies, rank: &Rank, number: WorldRank| {
        for (kind, unmatched) in [(Kind::Send, Anomaly::UnmatchedSends), (Kind::Receive, Anomaly::UnmatchedReceives)] {
            for operation in rank
                .operations
                .of(kind)
                .iter()
                .filter(|operation| operation.matched().is_none() && !operation.is_void())
            {
                let arguments = rank.arguments_for(operation);
                let anomaly = match arguments.peer {
                    _ if operation.is_pending() && (kind == Kind::Receive || !is_complete) => continue,
                    _ if arguments.comm == Arguments::NO_COMM => Anomaly::UnknownCommunicators,
                    peer if has_only_totals(peer) || !rank.totals.is_empty() => continue,
                    Peer::OUTSIDE => Anomaly::OutsideMessages,
                    Peer::ANY | Peer::NONE if kind == Kind::Receive => Anomaly::UnknownWildcards,
                    _ if arguments.tag == Arguments::ANY_TAG => Anomaly::UnknownWildcards,
                    _ => unmatched,
                };
                anomalies.add(anomaly, number, 1);
            }
        }
        if rank.is_over_and_whole() {
            let all = Kind::ALL.into_iter().flat_map(|kind| rank.operations.of(kind));
            anomalies.add(
                Anomaly::UncompletedRequests,
                number,
                all.filter(|operation| operation.is_pending()).count() as u64,
            );
        }
    };
    run.ranks.fold(Anomalies::default, count, Anomalies::absorb)
}
