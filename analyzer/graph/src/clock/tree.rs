//! Maps every clock onto the first, along the chain of pairs with the least uncertainty.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rankscope_model::{Ending, Ns};
use rayon::prelude::*;

use super::evidence::Evidence;
use super::offset::{self, Bounds, Curve, Estimate, Point};
use crate::matched::Matched;

/// A mapping keeps at most this many corners, so that long chains stay cheap. What that costs joins its error.
const MAX_CORNERS: usize = 2048;
/// Ticks and nanoseconds are whole numbers.
const ROUNDING_NS: f64 = 10.0;

/// From a clock's own time to the first clock's.
#[derive(Clone)]
pub struct Map {
    shift: Curve,
}

impl Map {
    #[inline]
    pub fn apply(&self, time: f64) -> f64 {
        time + self.shift.at(time)
    }
}

pub struct Alignment {
    pub maps: Vec<Map>,
    pub errors: Vec<Ns>,
}

pub fn align(run: &Matched) -> Alignment {
    let pairs = Evidence::gather(run);

    // Each clock's last event, and the end of its first call, which is `MPI_Init`.
    let (mut ends, mut initialised) = (vec![0.0f64; run.clocks.count], vec![0.0; run.clocks.count]);
    let extremes = run.ranks.map(|rank, _| (rank.end.first().copied().unwrap_or(Ns::ZERO), rank.last_event()));
    let ranks = run.ranks.all_metadata().rev().zip(extremes.into_iter().rev());
    for (rank, (first, last)) in ranks.filter(|(rank, _)| rank.ending != Ending::Missing) {
        ends[rank.clock as usize] = ends[rank.clock as usize].max(last.as_f64());
        initialised[rank.clock as usize] = first.as_f64();
    }
    let bounds = |(pair, [upper_bounds, lower_bounds]): ((u32, u32), [Vec<Point>; 2])| {
        Some((pair, Bounds::new(upper_bounds, offset::negated(lower_bounds))?))
    };
    let pairs: Vec<((u32, u32), Bounds)> = pairs.into_par_iter().filter_map(bounds).collect();
    let mut drift_changes = vec![0.0f64; run.clocks.count];
    for ((first, second), bounds) in &pairs {
        [first, second]
            .into_iter()
            .for_each(|&clock| drift_changes[clock as usize] = drift_changes[clock as usize].max(bounds.drift_change));
    }
    let drift_changes = run.workers().merge_each(drift_changes, |most, more| *most = most.max(more));
    let estimate = |((first, second), bounds): ((u32, u32), Bounds)| {
        let [one, other] = [first as usize, second as usize];
        let length = (ends[one] - initialised[one]).max(ends[other] - initialised[other]).max(0.0);
        (
            first,
            second,
            offset::estimate(
                bounds,
                drift_changes[one].max(drift_changes[other]),
                initialised[one],
                initialised[one] + length,
            ),
        )
    };
    let mut edges: Vec<(u32, u32, Estimate)> = run.workers().gather(pairs.into_par_iter().map(estimate).collect());
    edges.sort_by_key(|&(first, second, _)| (first, second));
    grow_tree(&edges, &initialised)
}

fn grow_tree(edges: &[(u32, u32, Estimate)], initialised: &[f64]) -> Alignment {
    let count = initialised.len();
    let mut touching = vec![Vec::new(); count];
    for (index, (first, second, _)) in edges.iter().enumerate() {
        touching[*first as usize].push((*second as usize, index));
        touching[*second as usize].push((*first as usize, index));
    }
    let mut placed: Vec<Option<(Map, Ns)>> = vec![None; count];
    // A clock that no chain reaches is aligned at `MPI_Init`, and roots a tree of its own.
    for root in 0..count {
        let mut queue = BinaryHeap::from([Reverse((Ns::ZERO, root, None::<(usize, usize)>))]);
        while let Some(Reverse((uncertainty, clock, reached))) = queue.pop() {
            if placed[clock].is_some() {
                continue;
            }
            placed[clock] =
                Some(match reached.and_then(|(parent, edge)| Some((placed[parent].as_ref()?, &edges[edge]))) {
                    Some(((parent, error), (_, second, estimate))) => {
                        let (map, thinning) = chain(parent, &estimate.offset, *second as usize == clock);
                        (map, error.saturating_add(Ns::from_f64(estimate.error_ns + thinning + ROUNDING_NS)))
                    }
                    None => (
                        Map { shift: Curve(vec![(0.0, initialised[0] - initialised[root])]) },
                        if root == 0 { Ns::ZERO } else { Ns::MAX },
                    ),
                });
            for &(next, edge) in &touching[clock] {
                queue.push(Reverse((
                    uncertainty.saturating_add(Ns::from_f64(edges[edge].2.uncertainty_ns)),
                    next,
                    Some((clock, edge)),
                )));
            }
        }
    }
    let (maps, errors) = placed.into_iter().flatten().unzip();
    Alignment { maps, errors }
}

/// The map of a clock whose offset from its parent is known, with the error that thinning it adds.
fn chain(parent: &Map, offset: &Curve, child_is_second: bool) -> (Map, f64) {
    let mut to_parent = Curve(match child_is_second {
        true => offset.0.iter().map(|&(time, offset)| (time + offset, -offset)).collect(),
        false => offset.0.clone(),
    });
    to_parent.0.sort_by(|a, b| a.0.total_cmp(&b.0));
    let parents_corners = parent.shift.0.iter().map(|&(time, _)| time - to_parent.at(time - to_parent.at(time)));
    let mut times: Vec<f64> = to_parent.0.iter().map(|point| point.0).chain(parents_corners).collect();
    times.sort_by(f64::total_cmp);
    times.dedup();
    let exact: Vec<Point> =
        times.into_iter().map(|time| (time, parent.apply(time + to_parent.at(time)) - time)).collect();
    let kept = exact.iter().step_by(exact.len().div_ceil(MAX_CORNERS)).chain(exact.last());
    let mut shift = Curve(kept.copied().collect());
    shift.0.dedup();
    let thinning = exact.iter().map(|&(time, value)| (shift.at(time) - value).abs()).fold(0.0, f64::max);
    (Map { shift }, thinning)
}
