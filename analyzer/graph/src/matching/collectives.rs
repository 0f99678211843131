//! Matches collectives by their order on each communicator. The members agree on a numbering, and each numbers its own.

use std::collections::BTreeMap;

use rankscope_format::Class;
use rankscope_model::{Anomaly, Arguments, CallRef, Detail, Instance, Operation, Rank, SiteId, Trace, WorldRank};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::order::{ChannelCounts, Counts, Matchable};
use crate::matched;

/// A communicator, and the ordinal of a persistent collective on it or else 0.
type Label = (u32, u32);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Channel {
    counts: ChannelCounts,
    has_all_calls: bool,
}

/// Who entered an instance.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Participation {
    members: u32,
    /// The lowest rank's.
    site: SiteId,
    /// The first that is named.
    root: Option<WorldRank>,
    has_mixed_functions: bool,
    has_mixed_roots: bool,
}

impl Participation {
    fn is_mixed(&self) -> bool {
        self.has_mixed_functions || self.has_mixed_roots
    }
}

fn label(rank: &Rank, operation: &Operation) -> Label {
    (rank.arguments_for(operation).comm, rank.operations.ordinal(operation.arguments))
}

pub fn match_collectives(run: &mut Trace) -> Vec<Instance> {
    let counts = run.ranks.map_own(|rank, number| {
        let mut counts: FxHashMap<Label, Counts> = FxHashMap::default();
        for operation in rank.operations.collectives.iter().filter(|operation| !operation.is_void()) {
            counts.entry(label(rank, operation)).or_default().add(rank, operation.started);
        }
        counts.retain(|&(comm, _), _| run.comms[comm as usize].position(number).is_some());
        counts
    });
    let (mut firsts, mut comms) = (FxHashMap::default(), Vec::new());
    for (label, channel) in channels(run, &counts) {
        // Where nothing is lost, some members may simply have got further before the job ended.
        let all = Matchable { first: channel.counts.most, last: 0 };
        let matchable =
            if channel.has_all_calls || channel.counts.are_in_step() { all } else { channel.counts.matchable() };
        firsts.insert(label, (comms.last().map_or(0, |&(_, end)| end), matchable));
        comms.push((label.0, firsts[&label].0 + matchable.first + matchable.last));
    }
    run.ranks.update(counts, |rank, counts| {
        let mut own: FxHashMap<Label, _> =
            counts.into_iter().map(|(label, counts)| (label, (firsts[&label], counts.all, 0))).collect();
        let mut operations = std::mem::take(&mut rank.operations.collectives);
        for operation in operations.iter_mut().filter(|operation| !operation.is_void()) {
            let Some(((first, matchable), all, seen)) = own.get_mut(&label(rank, operation)) else { continue };
            if let Some(nth) = matchable.counterpart(*seen, *all, matchable.first + matchable.last) {
                operation.matched = *first + nth;
            }
            *seen += 1;
        }
        rank.operations.collectives = operations;
    });
    let instances = describe_instances(run, &comms);
    count_loose(run, &instances);
    instances
}

fn channels(run: &Trace, counts: &[FxHashMap<Label, Counts>]) -> BTreeMap<Label, Channel> {
    let add = |all: &mut BTreeMap<Label, Channel>, label, more: Channel| {
        let channel = all.entry(label).or_insert(more);
        *channel = Channel {
            counts: channel.counts.and(more.counts),
            has_all_calls: channel.has_all_calls && more.has_all_calls,
        };
    };
    let mut own = BTreeMap::new();
    for (rank, counts) in run.ranks.own().iter().zip(counts) {
        for (&label, &counts) in counts {
            add(
                &mut own,
                label,
                Channel {
                    counts: ChannelCounts::of_collectives(rank, counts),
                    has_all_calls: rank.lost_calls.is_none(),
                },
            );
        }
    }
    run.workers().merge(own, |all, more| more.into_iter().for_each(|(label, channel)| add(all, label, channel)))
}

/// `comms` has each channel's communicator, and the number after that of its last instance.
fn describe_instances(run: &mut Trace, comms: &[(u32, u32)]) -> Vec<Instance> {
    let absorb = |all: &mut Participation, more: Participation| {
        if all.members == 0 {
            *all = more;
        } else if more.members > 0 {
            all.members += more.members;
            all.has_mixed_functions |=
                more.has_mixed_functions || !run.function(more.site).is_same_collective(run.function(all.site));
            all.has_mixed_roots |=
                more.has_mixed_roots || all.root.zip(more.root).is_some_and(|(one, other)| one != other);
            all.root = all.root.or(more.root);
        }
    };
    let mut own = vec![Participation::default(); comms.last().map_or(0, |&(_, end)| end as usize)];
    for rank in run.ranks.own() {
        for (operation, instance) in rank.matched_collectives() {
            let &Arguments { site, peer, .. } = rank.arguments_for(operation);
            absorb(
                &mut own[instance as usize],
                Participation { members: 1, site, root: peer.rank(), ..Participation::default() },
            );
        }
    }
    let all = run.workers().merge_each(own, absorb);
    let mut instances = Vec::with_capacity(all.len());
    for &(comm, end) in comms {
        let participations = &all[instances.len()..end as usize];
        // Nothing on disk vouches for members without a file, so they must not cost time in every communicator.
        let most = participations.iter().map(|participation| participation.members as usize).max().unwrap_or(0);
        let size = run.comms[comm as usize].ranks_in_job(run.ranks.count()).take(most + 1).count();
        instances.extend(participations.iter().map(|participation| Instance {
            comm,
            function: run.function(participation.site),
            is_whole: participation.members as usize == size && !participation.is_mixed(),
            has_mixed_functions: participation.has_mixed_functions,
        }));
    }
    if let Some(mixed) = all.iter().position(Participation::is_mixed) {
        let entries = matched::member_calls(run, &[mixed as u32].into()).into_values().next().unwrap_or_default();
        let differs = |entry: &&(CallRef, Arguments)| !run.is_same_collective(&entry.1, &entries[0].1);
        let two = entries.first().into_iter().chain(entries.iter().find(differs));
        let detail = Detail::Entered(two.map(|(call, arguments)| (call.rank, arguments.site)).collect());
        run.anomalies.explain(Anomaly::MismatchedCollectives, detail);
    }
    instances
}

fn count_loose(run: &mut Trace, instances: &[Instance]) {
    if run.ranks.all_metadata().any(|rank| !rank.totals.is_empty()) {
        return;
    }
    let loose = run.ranks.map(|rank, _| {
        let is_loose = |operation: &&Operation| {
            let is_whole = operation.matched().is_some_and(|instance| instances[instance as usize].is_whole);
            !is_whole
                && operation.completed().is_some()
                && run.class(rank.arguments_for(operation).site) != Class::Finalize
        };
        rank.operations.collectives.iter().filter(is_loose).count() as u64
    });
    loose
        .into_iter()
        .zip(WorldRank::in_order())
        .for_each(|(loose, number)| run.anomalies.add(Anomaly::UnmatchedCollectives, number, loose));
}
