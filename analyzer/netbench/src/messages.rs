//! Point-to-point times, with every call timed on the global clock as MPIBench does.

use rankscope_abi::Traffic::{self, ExchangeWith, ReceiveFrom, SendTo};
use rankscope_analysis::distributions::{Spread, Times};
use rankscope_analysis::machine_profile::Transfer;
use rankscope_model::Ns;

use crate::gather::gather;
use crate::harness::Harness;
use crate::hosts::Pairing;
use crate::statistics::median;

/// An eager send has completed after this many round trips, however slow or busy the machine is.
const TRIPS_FOR_EAGER_SEND: usize = 8;
const MOST_REFINEMENTS: usize = 8;
/// A time this many times what the sizes below suggest is a jump.
const JUMP: f64 = 1.3;

/// One rank's part in a round trip. The lower rank serves.
pub fn round_trip(rank: usize, partner: Option<usize>) -> Vec<Traffic> {
    match partner {
        Some(partner) if rank < partner => vec![SendTo(partner), ReceiveFrom(partner)],
        Some(partner) => vec![ReceiveFrom(partner), SendTo(partner)],
        None => Vec::new(),
    }
}

/// Whether a send completes while its receiver is inside MPI but has not posted the receive. No clock is involved.
fn is_eager(harness: &mut Harness, pairing: &Pairing, bytes: usize) -> bool {
    let (world, [sender, receiver]) = (harness.world, pairing.0[0]);
    let trip = round_trip(world.rank, pairing.alone(world.rank));
    let talk = || trip.iter().for_each(|&traffic| world.run(traffic, 0, (&[], &mut [])));
    let mut completed = false;
    if world.rank == sender {
        harness.during(SendTo(receiver), bytes, |_, send| {
            for _ in 0..TRIPS_FOR_EAGER_SEND {
                talk();
                completed = send.is_done();
            }
            world.run(SendTo(receiver), 0, (&[], &mut []));
        });
    } else if world.rank == receiver {
        (0..TRIPS_FOR_EAGER_SEND).for_each(|_| talk());
        world.run(ReceiveFrom(sender), 0, (&[], &mut []));
        harness.during(ReceiveFrom(sender), bytes, |_, _| ());
    }
    gather(world, &[completed.into()])[sender][0] > 0.0
}

/// To the byte, by bisection.
pub fn eager_limit(harness: &mut Harness, pairing: &Pairing) -> usize {
    let (mut eager, mut waiting) = (0, harness.settings.largest_bytes + 1);
    while waiting - eager > 1 {
        let middle = eager.midpoint(waiting);
        *(if is_eager(harness, pairing, middle) { &mut eager } else { &mut waiting }) = middle;
    }
    eager
}

/// Times every call of `turn`. `flights` finds the one-way times among all ranks' starts and ends.
fn distribution(
    harness: &mut Harness,
    (turn, calls_in_turn): (&[Traffic], usize),
    bytes: usize,
    mut flights: impl FnMut(&[Vec<f64>]) -> Vec<f64>,
) -> Spread {
    let mut times = Times::default();
    let batch = |harness: &mut Harness, turns: usize| {
        let mut stamps = vec![0.0; 2 * calls_in_turn * (turns + 1)];
        stamps
            .as_chunks_mut()
            .0
            .iter_mut()
            .zip(turn.iter().cycle())
            .for_each(|(call, &traffic)| *call = harness.timed(traffic, bytes));
        // In the first turn a rank may still be leaving the barrier.
        stamps.split_off(2 * calls_in_turn)
    };
    harness.repeat(batch, |all| median(flights(all).into_iter().inspect(|&flight| times.add(Ns::from_f64(flight)))));
    times.spread()
}

/// A sender's call and the receiver's that goes with it, as start and end.
fn calls(all: &[Vec<f64>], [a, b]: [usize; 2]) -> impl Iterator<Item = ([f64; 2], [f64; 2])> {
    all[a].as_chunks().0.iter().copied().zip(all[b].as_chunks().0.iter().copied())
}

/// The time in a receive that is posted well after its send.
fn late_receive_s(harness: &mut Harness, pairing: &Pairing, bytes: usize, delay_ns: f64) -> f64 {
    let (rank, [sender, receiver]) = (harness.world.rank, pairing.0[0]);
    let once = |harness: &mut Harness| {
        if rank == sender {
            harness.run(SendTo(receiver), bytes);
            harness.run(ReceiveFrom(receiver), 0);
        } else if rank == receiver {
            harness.spin_until(harness.clock.now() + delay_ns);
            let [start, end] = harness.timed(ReceiveFrom(sender), bytes);
            harness.run(SendTo(sender), 0);
            return end - start;
        }
        0.0
    };
    harness
        .repeat(
            |harness, calls| (0..calls).map(|_| once(harness)).collect(),
            |all| median(all[receiver].iter().copied()),
        )
        .seconds()
}

fn transfer(harness: &mut Harness, pairing: &Pairing, bytes: usize, is_eager: bool) -> Transfer {
    let rank = harness.world.rank;
    let trip = round_trip(rank, pairing.alone(rank));
    let exchange = Vec::from_iter(pairing.partner(rank).map(ExchangeWith));
    let round_trips = harness.loop_average(&trip, bytes);
    let loop_average_s = round_trips.seconds() / 2.0;
    let exchange_s = harness.loop_average(&exchange, bytes).seconds();

    harness.align_clocks();
    let ([a, b], mut sends) = (pairing.0[0], Vec::new());
    let one_way = distribution(harness, (&trip, 2), bytes, |all| {
        let there_and_back = calls(all, [a.min(b), a.max(b)]).zip([false, true].into_iter().cycle());
        let in_order = there_and_back.map(|((low, high), is_back)| if is_back { (high, low) } else { (low, high) });
        in_order
            .inspect(|(send, _)| sends.push(send[1] - send[0]))
            .map(|(send, receive)| receive[1] - send[0])
            .collect()
    });
    let all_pairs = distribution(harness, (&exchange, 1), bytes, |all| {
        let both_ways = pairing.0.iter().flat_map(|&pair| calls(all, pair));
        both_ways.flat_map(|(a, b)| [b[1] - a[0], a[1] - b[0]]).collect()
    });
    Transfer {
        bytes: bytes as u64,
        loop_average_s,
        steady: round_trips.is_steady,
        exchange_s,
        send_s: median(sends).unwrap_or(0.0) / 1e9,
        // Above the limit, nothing moves before the receive is posted.
        receive_s: if is_eager {
            late_receive_s(harness, pairing, bytes, 4e9 * loop_average_s)
        } else {
            loop_average_s
        },
        one_way,
        all_pairs,
    }
}

/// The size in the middle of the steepest jump, given sizes and times in order.
fn inside_jump(points: &[(u64, f64)]) -> Option<u64> {
    let largest = points.last()?;
    let per_byte = largest.1 / largest.0.max(1) as f64;
    let jump = |pair: &[(u64, f64)]| {
        let [(from, before), (to, after)] = [pair[0], pair[1]];
        let excess = after / (before + per_byte * (to - from) as f64);
        (excess > JUMP && to - from > 1 + from / 16).then_some((excess, from.midpoint(to)))
    };
    points.windows(2).filter_map(jump).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, middle)| middle)
}

/// Powers of two, both sides of the eager limit, and more sizes wherever the time jumps.
pub fn curve(harness: &mut Harness, pairing: &Pairing, eager_limit: usize, progress: &dyn Fn(f64)) -> Vec<Transfer> {
    let largest = harness.settings.largest_bytes;
    let mut sizes: Vec<usize> = (0..=largest.ilog2()).map(|power| 1 << power).collect();
    sizes.extend([0, eager_limit, largest.min(eager_limit + 1), largest]);
    sizes.sort_unstable();
    sizes.dedup();
    let (mut curve, steps) = (Vec::<Transfer>::new(), sizes.len() + MOST_REFINEMENTS);
    for step in 0..steps {
        let points: Vec<_> = curve.iter().map(|size| (size.bytes, size.loop_average_s)).collect();
        let Some(bytes) = sizes.get(step).copied().or_else(|| Some(inside_jump(&points)? as usize)) else { break };
        curve.push(transfer(harness, pairing, bytes, bytes <= eager_limit));
        curve.sort_by_key(|size| size.bytes);
        progress((step + 1) as f64 / steps as f64);
    }
    curve
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refining_closes_in_on_a_jump_and_stops() {
        let point = |bytes: u64| (bytes, if bytes > 3000 { 4000.0 } else { 1000.0 } + bytes as f64 / 10.0);
        let mut points: Vec<_> = (0..22).map(|power| point(1 << power)).collect();
        let mut added = Vec::new();
        while let Some(bytes) = inside_jump(&points) {
            added.push(bytes);
            points.push(point(bytes));
            points.sort_by_key(|point| point.0);
        }
        assert_eq!(added, [3072, 2560, 2816, 2944]);
    }
}
