//! What slow iterations run and typical ones do not.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, ThreadState};
use serde::Serialize;

use crate::location::Location;
use crate::sampled::{candidates, heaviest};

const MOST_LISTED: usize = 3;
const LEAST_SAMPLES: u64 = 4;
/// Typical iterations do not run a function if they have so many samples for each one in it. With fewer, it is unknown.
const TYPICAL_FOR_EACH: u64 = 20;
/// Of a function's samples, and of the iterations in which they fall, so many must agree.
const NEARLY_ALL: f64 = 0.85;

#[derive(Clone, Debug, Serialize)]
pub struct OccasionalWork {
    /// The outermost function that only slow iterations run.
    #[serde(flatten)]
    pub at: Location,
    /// It comes once in so many iterations, if it is regular.
    pub every: Option<usize>,
    /// In how many iterations it was sampled.
    pub seen_in: usize,
    /// Summed over ranks.
    pub time_s: f64,
}

/// The samples of a code or a function.
#[derive(Clone, Default, Serialize, serde::Deserialize)]
struct Seen {
    in_typical: u64,
    in_slow: u64,
    /// The time in each slow iteration.
    slow_ns: BTreeMap<usize, u64>,
}

impl Seen {
    fn absorb(&mut self, other: &Self) {
        self.in_typical += other.in_typical;
        self.in_slow += other.in_slow;
        other.slow_ns.iter().for_each(|(&iteration, time)| *self.slow_ns.entry(iteration).or_default() += time);
    }

    fn all_slow_ns(&self) -> f64 {
        self.slow_ns.values().sum::<u64>() as f64
    }

    /// Without those into which it only spills over.
    fn iterations(&self) -> Vec<usize> {
        let is_most =
            |at: usize, time| [at.wrapping_sub(1), at + 1].iter().all(|next| self.slow_ns.get(next) <= Some(time));
        self.slow_ns.iter().filter(|(at, time)| is_most(**at, time)).map(|(&at, _)| at).collect()
    }
}

impl OccasionalWork {
    /// `slow` has the indices of the slow iterations, in order.
    pub(super) fn all(run: &Run, boundaries: &[Ns], slow: &[usize]) -> Vec<Self> {
        if slow.is_empty() {
            return Vec::new();
        }
        let by_code = seen_by_code(run, boundaries, slow);
        let own =
            BTreeMap::from_iter(by_code.keys().map(|&it| (it, candidates(run, &run.codes[it as usize], usize::MAX))));
        let mut functions: BTreeMap<u32, Seen> = BTreeMap::new();
        for (code, seen) in &by_code {
            own[code].iter().for_each(|&place| functions.entry(run.function_at(place)).or_default().absorb(seen));
        }
        // A function that all iterations run would hardly have so many samples in the slow ones by chance.
        let slow_share = slow.len() as f64 / (boundaries.len() - 1) as f64;
        let in_typical: u64 = by_code.values().map(|seen| seen.in_typical).sum();
        functions.retain(|_, it| {
            it.in_slow >= LEAST_SAMPLES
                && TYPICAL_FOR_EACH * (it.in_typical + 1) <= in_typical
                && it.in_slow as f64 >= NEARLY_ALL * (it.in_slow + it.in_typical) as f64
                && slow_share.powf(it.slow_ns.len().max(it.in_slow as usize / 4) as f64) < 0.02
        });
        let mut outermost: BTreeMap<u32, Vec<(u32, f64)>> = BTreeMap::new();
        for (code, seen) in &by_code {
            if let Some(&place) = own[code].iter().rfind(|&&place| functions.contains_key(&run.function_at(place))) {
                outermost.entry(run.function_at(place)).or_default().push((place, seen.all_slow_ns()));
            }
        }
        let work = |(function, lines): (u32, Vec<(u32, f64)>)| {
            let (seen, time_s) = (&functions[&function], lines.iter().map(|line| line.1).sum::<f64>() / 1e9);
            let at = Location::from(&run.places[heaviest(lines.into_iter())? as usize]);
            let every = period(&seen.iterations(), slow);
            (2e9 * time_s > seen.all_slow_ns()).then_some(Self { at, every, seen_in: seen.iterations().len(), time_s })
        };
        let mut all = Vec::from_iter(outermost.into_iter().filter_map(work));
        all.sort_by(|a, b| b.time_s.total_cmp(&a.time_s));
        all.truncate(MOST_LISTED);
        all
    }
}

fn seen_by_code(run: &Run, boundaries: &[Ns], slow: &[usize]) -> BTreeMap<u32, Seen> {
    let add = |all: &mut BTreeMap<u32, Seen>, rank: &Rank, _| {
        let samples = rank.samples_in(&(boundaries[0]..boundaries[boundaries.len() - 1])).iter();
        for sample in samples.filter(|it| it.thread == 0 && run.codes[it.code as usize].state != ThreadState::Queued) {
            let (iteration, seen) =
                (boundaries.partition_point(|&it| it <= sample.time) - 1, all.entry(sample.code).or_default());
            if slow.binary_search(&iteration).is_ok() {
                seen.in_slow += 1;
                *seen.slow_ns.entry(iteration).or_default() += u64::from(sample.weight_ns);
            } else {
                seen.in_typical += 1;
            }
        }
    };
    run.ranks.fold(BTreeMap::new, add, |all, more| {
        more.iter().for_each(|(&code, it)| all.entry(code).or_default().absorb(it))
    })
}

/// Samples miss some of the iterations that run a function, but those are slow all the same.
fn period(seen: &[usize], slow: &[usize]) -> Option<usize> {
    const MOST_TRIED: usize = 64;
    let (first, last) = (*seen.first().filter(|_| seen.len() >= 3)?, *seen.last()?);
    let distances = BTreeSet::from_iter(seen.windows(2).map(|pair| pair[1] - pair[0]));
    let divisors =
        distances.iter().take(MOST_TRIED).flat_map(|&it| (1..=3).filter(move |by| it % by == 0).map(move |by| it / by));
    let fits = |&period: &usize| {
        let phase = heaviest(seen.iter().map(|it| (it % period, 1.0))).unwrap_or(0);
        let due = (phase..=last).step_by(period).filter(|&it| it >= first);
        let (in_phase, are_slow) =
            (seen.iter().filter(|&it| it % period == phase), due.clone().filter(|it| slow.binary_search(it).is_ok()));
        in_phase.count() as f64 >= NEARLY_ALL * seen.len() as f64
            && are_slow.count() as f64 >= NEARLY_ALL * due.count() as f64
    };
    BTreeSet::from_iter(divisors).into_iter().filter(|&period| period > 1).find(fits)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_period_is_found_from_some_of_its_iterations() {
        let slow = [19, 39, 49, 59, 79, 99, 119, 139, 149];
        assert_eq!(super::period(&[19, 59, 99, 139], &slow), Some(20));
        assert_eq!(super::period(&[49, 99, 149], &slow), Some(50));
        assert_eq!(super::period(&[19, 49, 59], &slow), None);
    }
}
