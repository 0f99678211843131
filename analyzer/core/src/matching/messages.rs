//! Matches sends to receives by MPI's order rule. Each end of a channel tells the other its operations, in order.

use rankscope_format::Signature;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::order::{Counts, Matchable, Parties};
use super::{Kind, Operation};
use crate::outbox::Outbox;
use crate::rank::Rank;
use crate::run::Run;

/// With the two ranks, this names a channel: within one, messages never overtake each other.
type Label = (u32, i32, u32);

const NO_CHANNEL: u32 = u32::MAX;

/// One rank's ends of its channels in one direction.
#[derive(Default)]
struct Channels {
    /// By peer and label.
    numbers: FxHashMap<(u32, Label), u32>,
    of_signature: Vec<u32>,
    counts: Vec<Counts>,
}

/// What a rank tells one peer of one direction.
#[derive(Default, Serialize, Deserialize)]
struct Letter {
    channels: Vec<(Label, Parties)>,
    /// Channel after channel.
    operations: Vec<u32>,
}

pub fn match_messages(run: &mut Run) {
    let [(sending, sends), (receiving, receives)] = [Kind::Send, Kind::Receive].map(|kind| {
        let (channels, letters): (Vec<_>, Vec<_>) =
            run.ranks.own().par_iter().map(|rank| Channels::of(rank, kind, run.ranks.count())).unzip();
        (channels, run.ranks.exchange(letters))
    });
    let heard = sending.into_iter().zip(receives).zip(receiving.into_iter().zip(sends)).collect();
    run.ranks.update(heard, |rank, ((sending, receives), (receiving, sends))| {
        sending.pair(rank, Kind::Send, &receives);
        receiving.pair(rank, Kind::Receive, &sends);
    });
}

impl Channels {
    fn of(rank: &Rank, kind: Kind, ranks: usize) -> (Self, Vec<(u32, Letter)>) {
        let mut own = Self { of_signature: vec![NO_CHANNEL; rank.signatures.len()], ..Self::default() };
        let mut keys = Vec::new();
        let operations = rank.operations.of(kind);
        for operation in operations.iter().filter(|operation| !operation.is_void()) {
            let channel = &mut own.of_signature[operation.signature as usize];
            if *channel == NO_CHANNEL {
                let &Signature { scope, peer, tag, .. } = rank.signature_for(operation);
                if peer as usize >= ranks || tag < 0 || scope == Signature::NO_SCOPE {
                    continue;
                }
                let key = (peer as u32, (scope, tag, rank.operations.ordinal(operation.signature)));
                *channel = *own.numbers.entry(key).or_insert_with(|| {
                    keys.push(key);
                    own.counts.push(Counts::default());
                    keys.len() as u32 - 1
                });
            }
            own.counts[*channel as usize].add(rank, operation.started);
        }

        let mut outbox = Outbox::<Letter>::default();
        let make_room = |((peer, label), &counts): ((u32, Label), &Counts)| {
            let position = outbox.position(peer);
            let letter = &mut outbox.batches[position].1;
            let first = letter.operations.len();
            letter.channels.push((label, Parties::one(rank, counts)));
            letter.operations.resize(first + counts.all as usize, 0);
            (position, first)
        };
        let mut cursors: Vec<(usize, usize)> = keys.into_iter().zip(&own.counts).map(make_room).collect();
        for (operation, index) in operations.iter().zip(0..) {
            if let Some((position, next)) = cursors.get_mut(own.channel(operation)) {
                outbox.batches[*position].1.operations[*next] = index;
                *next += 1;
            }
        }
        (own, outbox.batches)
    }

    /// Past all channels if it has none.
    #[inline]
    fn channel(&self, operation: &Operation) -> usize {
        if operation.is_void() { NO_CHANNEL as usize } else { self.of_signature[operation.signature as usize] as usize }
    }

    fn pair(self, rank: &mut Rank, kind: Kind, letters: &[(u32, Letter)]) {
        // By channel: what matches, the other end's operations, and how many of ours have been seen.
        let mut heard: Vec<(Matchable, &[u32], u32)> =
            vec![(Matchable { first: 0, last: 0 }, &[], 0); self.counts.len()];
        for (peer, letter) in letters {
            let mut rest = &letter.operations[..];
            for &(label, other) in &letter.channels {
                let theirs = rest.split_off(..other.most as usize).unwrap_or_default();
                if let Some(&channel) = self.numbers.get(&(*peer, label)) {
                    let both = Parties::one(rank, self.counts[channel as usize]).and(other);
                    heard[channel as usize] = (both.matchable(), theirs, 0);
                }
            }
        }
        for operation in rank.operations.of_mut(kind) {
            let channel = self.channel(operation);
            let Some((matchable, theirs, seen)) = heard.get_mut(channel) else { continue };
            if let Some(nth) = matchable.counterpart(*seen, self.counts[channel].all, theirs.len() as u32) {
                operation.matched = theirs[nth as usize];
            }
            *seen += 1;
        }
    }
}
