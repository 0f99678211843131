//! What a thread does between its calls: its samples, each widened until it meets its neighbours.
//!
//! Distances count only the time outside MPI, so one sample can stand for many short gaps between calls.

use std::ops::Range;

use rankscope_model::{Ns, Rank, Sample};

/// On each side, in a sample's own weights. Samples fall unevenly among short gaps, so half a weight would leave holes.
const REACH: u64 = 4;
/// Import cuts blocked time into light pieces, which end where the tracer last looked at the thread.
const LEAST_REACH: Ns = Ns(40_000_000);

/// It may span calls that are shorter than its sample's weight, and says nothing of those.
pub struct Stretch {
    pub times: Range<Ns>,
    /// Indexes the run's codes.
    pub code: u32,
    /// At most such a call lies between the stretch before and this one.
    pub follows_on: bool,
}

/// In order, and apart.
pub fn stretches(rank: &Rank, thread: usize) -> Vec<Stretch> {
    let samples = Vec::from_iter(rank.samples.iter().filter(|sample| sample.thread as usize == thread));
    if samples.is_empty() {
        return Vec::new();
    }
    let rows = rank.threads.get(thread).map_or(0..0, |rows| rows.indices());
    widen(&samples, &Gaps::between(&rank.start[rows.clone()], &rank.end[rows]), LEAST_REACH)
}

fn widen(samples: &[&Sample], gaps: &Gaps, least_reach: Ns) -> Vec<Stretch> {
    let placed = Vec::from_iter(samples.iter().map(|sample| gaps.place(sample)));
    let borders = Vec::from_iter(placed.windows(2).map(|pair| gaps.border(&pair[0], &pair[1])));
    let (mut stretches, mut last_until) = (Vec::<Stretch>::new(), Ns::MAX);
    for (index, (&Placed { offset, weight, .. }, sample)) in placed.iter().zip(samples).enumerate() {
        let reach = least_reach.max(weight * REACH);
        let from = offset.saturating_sub(reach).max(index.checked_sub(1).map_or(Ns::ZERO, |it| borders[it]));
        let until = offset.saturating_add(reach).min(borders.get(index).copied().unwrap_or(Ns::MAX));
        if from >= until {
            continue;
        }
        let touches = std::mem::replace(&mut last_until, until) == from;
        for times in gaps.times_of(from..until, weight) {
            let follows_on =
                touches && stretches.last().is_some_and(|last| times.start.saturating_sub(last.times.end) <= weight);
            stretches.push(Stretch { times, code: sample.code, follows_on });
        }
    }
    stretches
}

/// A thread's time outside MPI. An offset counts only that time. Gap `n` is the one before call `n`.
struct Gaps<'a> {
    call_starts: &'a [Ns],
    call_ends: &'a [Ns],
    /// The offset at which each gap begins.
    offsets: Vec<Ns>,
}

struct Placed {
    gap: usize,
    offset: Ns,
    weight: Ns,
}

impl<'a> Gaps<'a> {
    fn between(call_starts: &'a [Ns], call_ends: &'a [Ns]) -> Self {
        let (mut offsets, mut offset, mut last_end) = (vec![Ns::ZERO], Ns::ZERO, Ns::ZERO);
        for (&start, &end) in call_starts.iter().zip(call_ends) {
            offset += start.saturating_sub(std::mem::replace(&mut last_end, end));
            offsets.push(offset);
        }
        Self { call_starts, call_ends, offsets }
    }

    fn start_of(&self, gap: usize) -> Ns {
        gap.checked_sub(1).map_or(Ns::ZERO, |call| self.call_ends[call])
    }

    fn place(&self, sample: &Sample) -> Placed {
        let gap = self.call_ends.partition_point(|&end| end <= sample.time);
        let offset = self.offsets[gap].saturating_add(sample.time.saturating_sub(self.start_of(gap)));
        let gap_end = self.offsets.get(gap + 1).copied().unwrap_or(Ns::MAX);
        Placed { gap, offset: offset.min(gap_end), weight: Ns(sample.weight_ns.into()) }
    }

    /// Divides the distance by the samples' weights. Code changes at calls, so neither gets a part of the other's gap.
    fn border(&self, one: &Placed, next: &Placed) -> Ns {
        let share = one.weight.as_f64() / (one.weight + next.weight).max(Ns(1)).as_f64();
        let distance = next.offset.saturating_sub(one.offset);
        let border = one.offset + Ns::from_f64(share * distance.as_f64()).min(distance);
        if one.gap < next.gap { border.clamp(self.offsets[one.gap + 1], self.offsets[next.gap]) } else { border }
    }

    /// Without the calls at either end, and in pieces around those longer than `longest_call`.
    fn times_of(&self, offsets: Range<Ns>, longest_call: Ns) -> impl Iterator<Item = Range<Ns>> {
        let first = self.offsets.partition_point(|&start| start <= offsets.start) - 1;
        let last = self.offsets.partition_point(|&start| start < offsets.end) - 1;
        let time = |gap: usize, offset: Ns| self.start_of(gap).saturating_add(offset - self.offsets[gap]);
        let calls = (first..last).map(|call| self.call_starts[call]..self.call_ends[call]);
        let long = calls.filter(move |call| call.end.saturating_sub(call.start) > longest_call);
        let starts = [time(first, offsets.start)].into_iter().chain(long.clone().map(|call| call.end));
        let ends = long.map(|call| call.start).chain([time(last, offsets.end)]);
        starts.zip(ends).map(|(start, end)| start..end).filter(|times| !times.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use rankscope_model::SiteId;

    use super::*;

    /// A sample is a time and a weight.
    fn widened(calls: &[(u64, u64)], samples: &[(u64, u32)]) -> Vec<(u64, u64)> {
        let (starts, ends): (Vec<Ns>, Vec<Ns>) = calls.iter().map(|&(start, end)| (Ns(start), Ns(end))).unzip();
        let sample =
            |&(time, weight_ns)| Sample { time: Ns(time), weight_ns, code: 0, site: SiteId::TRACER, thread: 0 };
        let samples = Vec::from_iter(samples.iter().map(sample));
        let stretches = widen(&Vec::from_iter(&samples), &Gaps::between(&starts, &ends), Ns::ZERO);
        stretches.iter().map(|stretch| (stretch.times.start.0, stretch.times.end.0)).collect()
    }

    #[test]
    fn neighbours_divide_their_distance_by_weight_and_leave_what_they_cannot_reach() {
        assert_eq!(widened(&[], &[(100, 10), (140, 30), (900, 10)]), [(60, 110), (110, 260), (860, 940)]);
    }

    #[test]
    fn a_sample_keeps_its_own_gap() {
        assert_eq!(widened(&[(110, 500)], &[(100, 10), (501, 10)]), [(60, 110), (500, 541)]);
    }

    #[test]
    fn a_sample_reaches_gaps_without_one_and_leaves_out_long_calls() {
        assert_eq!(widened(&[(0, 100), (105, 110), (115, 300)], &[(102, 10)]), [(100, 115), (300, 332)]);
    }
}
