//! Matches sends to receives by MPI's order rule. Each end of a channel tells the other its operations, in order.

use rankscope_model::{Arguments, Cursor, Kind, Operation, Rank, Trace, WorldRank};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::order::{ChannelCounts, Counts, Matchable};

/// With the two ranks, this names a channel: within one, messages never overtake each other.
type Label = (u32, i32, u32);

const NO_CHANNEL: u32 = u32::MAX;

/// One rank's ends of its channels in one direction.
#[derive(Default)]
struct Channels {
    /// In order, each with its peer.
    keys: Vec<(WorldRank, Label)>,
    counts: Vec<Counts>,
    of_arguments: Vec<u32>,
}

/// What a rank tells one peer of one direction.
#[derive(Default, Serialize, Deserialize)]
struct ChannelList {
    channels: Vec<(Label, ChannelCounts)>,
    /// Channel after channel.
    operations: Vec<u32>,
}

pub fn match_messages(run: &mut Trace) {
    let [(sending, sends), (receiving, receives)] = [Kind::Send, Kind::Receive].map(|kind| {
        let (channels, lists): (Vec<_>, Vec<_>) =
            run.ranks.own().par_iter().map(|rank| Channels::of(rank, kind)).unzip();
        (channels, run.ranks.exchange(lists))
    });
    let received = sending.into_iter().zip(receives).zip(receiving.into_iter().zip(sends)).collect();
    run.ranks.update(received, |rank, ((sending, receives), (receiving, sends))| {
        sending.pair(rank, Kind::Send, &receives);
        receiving.pair(rank, Kind::Receive, &sends);
    });
}

impl Channels {
    fn of(rank: &Rank, kind: Kind) -> (Self, Vec<(WorldRank, ChannelList)>) {
        let operations = rank.operations.of(kind);
        let mut by_arguments = vec![Counts::default(); rank.argument_sets.len()];
        for operation in operations.iter().filter(|operation| !operation.is_void()) {
            by_arguments[operation.arguments as usize].add(rank, operation.started);
        }
        let key = |(&Arguments { comm, peer, tag, .. }, number): (&Arguments, u32)| {
            let peer = peer.rank()?;
            let is_known = tag >= 0 && comm != Arguments::NO_COMM;
            (is_known && by_arguments[number as usize].all > 0)
                .then(|| ((peer, (comm, tag, rank.operations.ordinal(number))), number))
        };
        // Sorted and not hashed, since some programs never use a tag twice.
        let mut used: Vec<_> = rank.argument_sets.iter().zip(0..).filter_map(key).collect();
        // By peer first, which mostly leaves the labels in order.
        used.sort_by_key(|((peer, _), _)| *peer);
        used.sort();
        let mut own = Self { of_arguments: vec![NO_CHANNEL; rank.argument_sets.len()], ..Self::default() };
        let (mut lists, mut cursors) = (Vec::<(WorldRank, ChannelList)>::new(), Vec::with_capacity(used.len()));
        for same in used.chunk_by(|a, b| a.0 == b.0) {
            let (key @ (peer, label), mut counts) = (same[0].0, Counts::default());
            for &(_, arguments) in same {
                own.of_arguments[arguments as usize] = own.keys.len() as u32;
                counts.absorb(by_arguments[arguments as usize]);
            }
            own.keys.push(key);
            own.counts.push(counts);
            lists.extend(lists.last().is_none_or(|last| last.0 != peer).then(|| (peer, ChannelList::default())));
            let position = lists.len() - 1;
            let list = &mut lists[position].1;
            cursors.push((position as u32, list.operations.len() as u32));
            list.channels.push((label, ChannelCounts::of_messages(rank, counts)));
            list.operations.resize(list.operations.len() + counts.all as usize, 0);
        }
        for (operation, index) in operations.iter().zip(0..) {
            if let Some((position, next)) = cursors.get_mut(own.channel(operation)) {
                lists[*position as usize].1.operations[*next as usize] = index;
                *next += 1;
            }
        }
        (own, lists)
    }

    /// Past all channels if it has none.
    #[inline]
    fn channel(&self, operation: &Operation) -> usize {
        if operation.is_void() { NO_CHANNEL as usize } else { self.of_arguments[operation.arguments as usize] as usize }
    }

    fn pair(self, rank: &mut Rank, kind: Kind, lists: &[(WorldRank, ChannelList)]) {
        // By channel: what matches, the other end's operations, and how many of ours have been seen.
        let mut received: Vec<(Matchable, &[u32], u32)> =
            vec![(Matchable { first: 0, last: 0 }, &[], 0); self.counts.len()];
        let mut cursor = Cursor::default();
        for (peer, list) in lists {
            let mut rest = &list.operations[..];
            for &(label, other) in &list.channels {
                let theirs = rest.split_off(..other.most as usize).unwrap_or_default();
                let channel = cursor.seek(&self.keys, |key| *key < (*peer, label));
                if self.keys.get(channel) == Some(&(*peer, label)) {
                    let both = ChannelCounts::of_messages(rank, self.counts[channel]).and(other);
                    received[channel] = (both.matchable(), theirs, 0);
                }
            }
        }
        for operation in rank.operations.of_mut(kind) {
            let channel = self.channel(operation);
            let Some((matchable, theirs, seen)) = received.get_mut(channel) else { continue };
            if let Some(nth) = matchable.counterpart(*seen, self.counts[channel].all, theirs.len() as u32) {
                operation.matched = theirs[nth as usize];
            }
            *seen += 1;
        }
    }
}
