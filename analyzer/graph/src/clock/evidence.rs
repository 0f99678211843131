//! What went from one clock to another, and so bounds their offset.

use std::collections::BTreeMap;

use rankscope_model::{CallRef, Certainty, Ns, Rank};
use rustc_hash::FxHashMap;

use super::offset::{self, Point};
use crate::matched::Matched;

/// A rank, and a time on its clock.
type Moment = (u32, Ns);

/// For each pair of clocks, the lower first: the caps and the negated props of the second's offset from the first.
#[derive(Default)]
pub struct Evidence(FxHashMap<(u32, u32), [Vec<Point>; 2]>);

impl Evidence {
    fn add(&mut self, [(from, left), (to, arrived)]: [(u32, Ns); 2]) {
        let (left, arrived) = (left as f64, arrived as f64);
        if from < to {
            self.0.entry((from, to)).or_default()[0].push((left, arrived - left));
        } else if from > to {
            self.0.entry((to, from)).or_default()[1].push((arrived, arrived - left));
        }
    }

    /// Everyone is held against a gate's lowest rank and it against everyone, which keeps the pairs linear.
    /// `entered` and `left` are that rank's moments, by gate.
    fn of_rank(run: &Matched, rank: &Rank, entered: &[Option<Moment>], left: &[Option<Moment>]) -> Self {
        let mut evidence = Self::default();
        let on_clock = |(rank, time): Moment| (run.ranks.outline(rank).clock, time);
        for need in rank.needs.iter().filter(|need| need.certainty == Certainty::Certain) {
            let call = need.source.call().map(|call| (call.rank, run.start(call)));
            if let Some(source) = call.or_else(|| entered[need.source.gate()?]) {
                evidence.add([on_clock(source), (rank.clock, rank.times(need.row).end)]);
            }
        }
        for entry in &rank.entries {
            if let Some(left) = left[entry.gate as usize] {
                evidence.add([(rank.clock, rank.times(entry.row).start), on_clock(left)]);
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
        let (team, keep_first) = (run.team(), |first: &mut Option<Moment>, next| *first = first.or(next));
        let entry = |rank: &Rank, call: CallRef| Some((call.rank, rank.times(call.row).start));
        let entered = run.over_entries(None, entry, keep_first);
        let mut left = vec![None; run.gate_count()];
        for (rank, number) in run.ranks.own().iter().zip(run.ranks.share()) {
            for need in rank.needs.iter().filter(|need| need.certainty == Certainty::Certain) {
                need.source
                    .gate()
                    .inspect(|&gate| keep_first(&mut left[gate], Some((number, rank.times(need.row).end))));
            }
        }
        let left = team.merge_each(left, keep_first);
        let mut round_trips = Self::default();
        run.clocks.legs.iter().copied().filter(|_| team.is_lead()).for_each(|leg| round_trips.add(leg));
        let own = run.ranks.map_own(|rank, _| Self::of_rank(run, rank, &entered, &left));
        let own = own.into_iter().chain([round_trips]).flat_map(|part| part.0);
        let mut pairs: BTreeMap<(u32, u32), [Vec<Point>; 2]> = BTreeMap::new();
        for (pair, sides) in team.deal(own, |((_, second), _)| *second as usize % team.size) {
            pairs.entry(pair).or_default().iter_mut().zip(sides).for_each(|(all, more)| all.extend(more));
        }
        pairs
    }
}
