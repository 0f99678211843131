//! An ordered list of numbers as strided runs: the rows and columns of a process grid take one run each.

use serde::{Deserialize, Serialize};

use crate::item::CommRank;
use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
struct Run {
    first: i32,
    stride: i32,
    /// The length of the list up to and including this run.
    end: u32,
}

/// The world ranks of a group, in the group's order; [`Self::OUTSIDE`] for processes of other jobs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Members(Vec<Run>);

impl Members {
    pub const OUTSIDE: i32 = CommRank::OUTSIDE.0;

    pub fn world(ranks: u32) -> Self {
        Self(vec![Run { first: 0, stride: (ranks > 1).into(), end: ranks }])
    }

    /// From each run's first number, stride and end, as a file gives them. Check [`Self::is_sound`].
    pub(crate) fn of_runs(runs: Vec<(i32, i32, u32)>) -> Self {
        Self(runs.into_iter().map(|(first, stride, end)| Run { first, stride, end }).collect())
    }

    pub fn len(&self) -> usize {
        self.0.last().map_or(0, |run| run.end as usize)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether a list that came from a file is safe to walk.
    pub(crate) fn is_sound(&self) -> bool {
        self.0.is_sorted_by(|a, b| a.end < b.end) && self.len() <= limits::RANKS as usize
    }

    pub fn get(&self, index: usize) -> i32 {
        let at = self.0.partition_point(|run| run.end as usize <= index);
        let before = at.checked_sub(1).map_or(0, |previous| self.0[previous].end as usize);
        self.0
            .get(at)
            .map_or(Self::OUTSIDE, |run| run.first.wrapping_add(run.stride.wrapping_mul((index - before) as i32)))
    }

    /// The inverse of [`Self::get`].
    pub fn position(&self, rank: i32) -> Option<usize> {
        let befores = std::iter::once(0).chain(self.0.iter().map(|run| run.end));
        self.0.iter().zip(befores).find_map(|(run, before)| {
            let (distance, stride) = (i64::from(rank) - i64::from(run.first), i64::from(run.stride));
            let steps = distance.checked_div(stride).unwrap_or(0);
            let is_inside = steps * stride == distance && (0..i64::from(run.end - before)).contains(&steps);
            is_inside.then(|| before as usize + steps as usize)
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = i32> + '_ {
        (0..self.len()).map(|index| self.get(index))
    }
}

impl FromIterator<i32> for Members {
    fn from_iter<I: IntoIterator<Item = i32>>(ranks: I) -> Self {
        let mut runs: Vec<Run> = Vec::new();
        let (mut previous, mut run_length) = (0, 0);
        for (rank, end) in ranks.into_iter().zip(1..) {
            match runs.last_mut() {
                Some(run) if run_length == 1 || rank - previous == run.stride => {
                    (run.stride, run.end) = (rank - previous, end);
                    run_length += 1;
                }
                _ => {
                    runs.push(Run { first: rank, stride: 0, end });
                    run_length = 1;
                }
            }
            previous = rank;
        }
        Self(runs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_come_back_and_regular_ones_are_one_run() {
        for list in [vec![], vec![3], vec![5, 4, 3, 9, 11, 13, 0], vec![0, 1, Members::OUTSIDE, Members::OUTSIDE]] {
            let members: Members = list.iter().copied().collect();
            assert_eq!(members.iter().collect::<Vec<_>>(), list);
            (0..15).for_each(|rank| assert_eq!(members.position(rank), list.iter().position(|&it| it == rank)));
        }
        assert_eq!((0..1000).collect::<Members>(), Members::world(1000));
        assert_eq!((0..1).collect::<Members>(), Members::world(1));
    }
}
