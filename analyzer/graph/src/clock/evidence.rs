//! What went from one clock to another, and so bounds their offset.

use std::collections::BTreeMap;

use rankscope_model::{CallRef, Certainty, Ns, Rank, WorldRank};
use rustc_hash::FxHashMap;

use super::offset::{self, Point};
use crate::matched::Matched;

/// A rank, and a time on its clock.
type Moment = (WorldRank, Ns);

/// For each pair of clocks, the lower first: upper bounds on the second's offset from the first, and lower
/// bounds with their signs changed.
#[derive(Default)]
pub struct Evidence(FxHashMap<(u32, u32), [Vec<Point>; 2]>);

impl Evidence {
    fn add(&mut self, [(from, left), (to, arrived)]: [(u32, Ns); 2]) {
        let (left, arrived) = (left.as_f64(), arrived.as_f64());
        if from < to {
            self.0.entry((from, to)).or_default()[0].push((left, arrived - left));
        } else if from > to {
            self.0.entry((to, from)).or_default()[1].push((arrived, arrived - left));
        }
    }

    /// Each rank at a join is compared only with the lowest there, which keeps the number of pairs linear.
    /// `entered` and `left` are that rank's moments, by join.
    fn of_rank(run: &Matched, rank: &Rank, entered: &[Option<Moment>], left: &[Option<Moment>]) -> Self {
        let mut evidence = Self::default();
        let on_clock = |(rank, time): Moment| (run.ranks.metadata(rank).clock, time);
        for dependency in rank.dependencies.iter().filter(|dependency| dependency.certainty == Certainty::Certain) {
            let call = dependency.prerequisite.call().map(|call| (call.rank, run.start(call)));
            if let Some(prerequisite) = call.or_else(|| entered[dependency.prerequisite.join()?]) {
                evidence.add([on_clock(prerequisite), (rank.clock, rank.times(dependency.row).end)]);
            }
        }
        for arrival in &rank.arrivals {
            if let Some(left) = left[arrival.join as usize] {
                evidence.add([(rank.clock, rank.times(arrival.row).start), on_clock(left)]);
            }
        }
        for side in evidence.0.values_mut().flatten() {
            offset::tighten(side);
            side.shrink_to_fit();
        }
        evidence
    }

    /// That of the pairs for which this process answers.
    pub fn gather(run: &Matched) -> BTreeMap<(u32, u32), [Vec<Point>; 2]> {
        let (workers, keep_first) = (run.workers(), |first: &mut Option<Moment>, next| *first = first.or(next));
        let arrival = |rank: &Rank, call: CallRef| Some((call.rank, rank.times(call.row).start));
        let entered = run.over_arrivals(None, arrival, keep_first);
        let mut left = vec![None; run.join_count()];
        for (rank, number) in run.ranks.own_numbered() {
            for dependency in rank.dependencies.iter().filter(|dependency| dependency.certainty == Certainty::Certain) {
                dependency
                    .prerequisite
                    .join()
                    .inspect(|&join| keep_first(&mut left[join], Some((number, rank.times(dependency.row).end))));
            }
        }
        let left = workers.merge_each(left, keep_first);
        let mut round_trips = Self::default();
        run.clocks.legs.iter().copied().filter(|_| workers.is_lead()).for_each(|leg| round_trips.add(leg));
        let own = run.ranks.map_own(|rank, _| Self::of_rank(run, rank, &entered, &left));
        let own = own.into_iter().chain([round_trips]).flat_map(|part| part.0);
        let mut pairs: BTreeMap<(u32, u32), [Vec<Point>; 2]> = BTreeMap::new();
        for (pair, sides) in workers.shuffle(own, |((_, second), _)| *second as usize % workers.size) {
            pairs.entry(pair).or_default().iter_mut().zip(sides).for_each(|(all, more)| all.extend(more));
        }
        pairs
    }
}
