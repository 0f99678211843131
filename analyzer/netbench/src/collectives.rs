//! Collectives, each started at a time that all ranks have agreed on, as SKaMPI does.
//!
//! After a barrier the ranks would start as unevenly as they leave it; in a loop, one call overlaps the next.

use std::cell::Cell;

use rankscope_abi::Traffic;
use rankscope_analysis::distributions::Times;
use rankscope_analysis::machine_profile::{CollectiveSize, CollectiveTimes, Operation};
use rankscope_model::Ns;

use crate::gather::gather;
use crate::harness::Harness;
use crate::statistics::median;

const OPERATIONS: [(Operation, Traffic); 6] = [
    (Operation::Barrier, Traffic::Barrier),
    (Operation::Bcast, Traffic::Broadcast),
    (Operation::Reduce, Traffic::Reduce),
    (Operation::Allreduce, Traffic::Allreduce),
    (Operation::Allgather, Traffic::Allgather),
    (Operation::Alltoall, Traffic::Alltoall),
];
const SIZE_STEP: usize = 8;
const SLACK_NS: f64 = 5e3;
/// For all ranks to learn when the first window opens.
const NOTICE_NS: f64 = 100e3;
/// In place of a time: the rank was not ready when the window opened.
const LATE: f64 = -1.0;

fn in_windows(harness: &mut Harness, traffic: Traffic, bytes: usize) -> CollectiveSize {
    let average = harness.loop_average(&[traffic], bytes);
    let window_ns = Cell::new(3.0 * average.ns.unwrap_or(0.0) + SLACK_NS);
    let batch = |harness: &mut Harness, calls: usize| {
        let first = gather(harness.world, &[harness.clock.now()]).concat().into_iter().fold(0.0, f64::max) + NOTICE_NS;
        let call = |index: usize| {
            let opens = first + (index + 1) as f64 * window_ns.get();
            let is_late = harness.clock.now() > opens;
            harness.spin_until(opens);
            harness.run(traffic, bytes);
            if is_late { LATE } else { harness.clock.now() - opens }
        };
        (0..calls).map(call).collect()
    };
    let mut times = Times::default();
    let digest = |all: &[Vec<f64>]| {
        let on_time: Vec<usize> = (0..all[0].len()).filter(|&call| all.iter().all(|own| own[call] != LATE)).collect();
        if 2 * on_time.len() < all[0].len() {
            window_ns.set(2.0 * window_ns.get());
        }
        let ranks = |call: usize| all.iter().map(move |own| own[call]);
        on_time.iter().flat_map(|&call| ranks(call)).for_each(|time| times.add(Ns::from_f64(time)));
        median(on_time.iter().map(|&call| ranks(call).fold(0.0, f64::max)))
    };
    harness.align_clocks();
    let last_rank_s = harness.repeat(batch, digest).ns.map(|ns| ns / 1e9);
    CollectiveSize { bytes: bytes as u64, loop_average_s: average.seconds(), last_rank_s, calls: times.spread() }
}

pub fn all(harness: &mut Harness, progress: &dyn Fn(f64)) -> Vec<CollectiveTimes> {
    let measure = |(index, (operation, traffic)): (usize, (Operation, Traffic))| {
        let most = (harness.settings.largest_bytes / harness.world.room(traffic, 1)).max(1);
        let sizes = match operation {
            Operation::Barrier => vec![0],
            _ => std::iter::successors(Some(SIZE_STEP.min(most)), |bytes| {
                Some(bytes * SIZE_STEP).filter(|&next| next <= most)
            })
            .collect(),
        };
        let sizes = sizes.into_iter().map(|bytes| in_windows(harness, traffic, bytes)).collect();
        progress((index + 1) as f64 / OPERATIONS.len() as f64);
        CollectiveTimes { operation, sizes }
    };
    OPERATIONS.into_iter().enumerate().map(measure).collect()
}
