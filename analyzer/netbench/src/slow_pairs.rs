//! Finds the pairs of ranks that talk more slowly than others of their kind: a bad cable, a crowded socket.

use rankscope_analysis::machine_profile::SlowLink;

use crate::harness::Harness;
use crate::hosts::Pairing;
use crate::messages::round_trip;
use crate::statistics::median;

/// Up to this many ranks, every pair is tried. Beyond, each rank meets this many others.
const MOST_ROUNDS: usize = 16;
const LARGE_BYTES: usize = 256 << 10;
const SLOW: f64 = 2.0;
const LISTED: usize = 10;

type Timed = ([usize; 2], f64);

/// In each round the ranks of a pair have another sum.
fn rounds(ranks: usize) -> impl Iterator<Item = Pairing> {
    let count = ranks.min(MOST_ROUNDS);
    (0..count).filter_map(move |round| {
        let sum = round * ranks / count;
        Pairing::of((0..ranks).map(|rank| [rank, (sum + ranks - rank) % ranks]).filter(|[a, b]| a < b))
    })
}

fn time_pairs(harness: &mut Harness, pairing: &Pairing, bytes: usize) -> Vec<Timed> {
    let trip = round_trip(harness.world.rank, pairing.partner(harness.world.rank));
    let mut timed: Vec<Timed> = pairing.0.iter().map(|&pair| (pair, f64::INFINITY)).collect();
    // A pair's best batch counts: a slow link is slow every time.
    let digest = |all: &[Vec<f64>]| {
        timed.iter_mut().for_each(|(pair, best)| *best = best.min(all[pair[0]][0]));
        median(pairing.0.iter().map(|pair| all[pair[0]][0]))
    };
    harness.repeat(|harness, turns| vec![harness.time_loop(&trip, bytes, turns)], digest);
    timed
}

/// The slow ones, with their time over the median of their kind.
fn standing_out(timed: &[Timed], host_of: &[usize]) -> Vec<Timed> {
    let crosses = |[a, b]: [usize; 2]| host_of[a] != host_of[b];
    let usual = [false, true].map(|kind| median(timed.iter().filter(|own| crosses(own.0) == kind).map(|own| own.1)));
    let relative = timed.iter().filter_map(|&(pair, time)| Some((pair, time / usual[usize::from(crosses(pair))]?)));
    relative.filter(|&(_, slowdown)| slowdown >= SLOW).collect()
}

pub fn find(harness: &mut Harness) -> Vec<SlowLink> {
    let mut slow = Vec::new();
    for bytes in [0, LARGE_BYTES.min(harness.settings.largest_bytes)] {
        let timed: Vec<Timed> =
            rounds(harness.world.size).flat_map(|pairing| time_pairs(harness, &pairing, bytes)).collect();
        slow.extend(standing_out(&timed, &harness.hosts.of_rank).into_iter().map(|(ranks, slowdown)| SlowLink {
            ranks,
            hosts: ranks.map(|rank| harness.hosts.names[harness.hosts.of_rank[rank]].clone()),
            bytes: bytes as u64,
            slowdown,
        }));
    }
    slow.sort_by(|a, b| b.slowdown.total_cmp(&a.slowdown));
    slow.truncate(LISTED);
    slow
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pair_meets_once_and_only_the_slow_one_of_its_kind_is_named() {
        let hosts = [0, 0, 0, 1, 1];
        let time = |[a, b]: [usize; 2]| match [a, b] {
            [1, 4] => 30.0,
            _ if hosts[a] != hosts[b] => 10.0,
            _ => 1.0,
        };
        let timed: Vec<Timed> = rounds(5).flat_map(|pairing| pairing.0).map(|pair| (pair, time(pair))).collect();
        assert_eq!(timed.iter().map(|own| own.0).collect::<std::collections::BTreeSet<_>>().len(), 10);
        assert_eq!((timed.len(), standing_out(&timed, &hosts)), (10, vec![([1, 4], 3.0)]));
    }
}
