//! Finds the nest of loops, from the outermost function inwards.
//!
//! A function holds a loop if its time is spread over visits that repeat. Each thing that it visits with a steady
//! [period](periodicity) votes for a number of iterations, weighted by its time.

use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::{Ns, Rank};
use serde::{Deserialize, Serialize};

use super::period::{LEAST_ITERATIONS, outer_loop, periodicity};
use super::sequence::{Level, Sequence};
use crate::window::Window;

const MOST_LOOPS: usize = 3;
/// With fewer turns than this in each iteration, it is the same loop doing something twice or thrice.
const LEAST_NESTING: usize = 4;
const MOST_LEVELS: usize = 24;
const TESTED_CHILDREN: usize = 64;
/// The share of the window that a main loop spans, and of its function's time that it takes.
const LEAST_SHARE: f64 = 0.2;
/// A step must hold this share, if something that runs only every few steps has the rest.
const LEAST_STEP_SHARE: f64 = 0.05;

#[derive(Serialize, Deserialize)]
pub struct Nest {
    /// The times between which the outermost loop's iterations lie.
    pub boundaries: Vec<Ns>,
    /// The outermost first: a place in its function, and how many iterations it makes in all.
    pub loops: Vec<(Option<u32>, usize)>,
}

/// The visits to one child.
#[derive(Clone, Default)]
struct Visits {
    /// Among all visits of the level.
    positions: Vec<u32>,
    time: Ns,
    /// The longest first.
    two_longest: [Ns; 2],
}

impl Visits {
    /// Without two visits, which may be whole phases of the program.
    fn repeated_time(&self) -> Ns {
        self.time - self.two_longest[0] - self.two_longest[1]
    }
}

/// A child's vote.
#[derive(Clone, Copy)]
struct Rhythm {
    child: usize,
    iterations: usize,
    /// Its visits in one iteration, and those of all children.
    burst: usize,
    period: usize,
}

impl Nest {
    pub fn of(run: &Run, rank: &Rank, window: &Window) -> Option<Self> {
        let sequence = Sequence::of(run, rank, window);
        let (mut spans, mut depth) = (vec![sequence.all_calls()], 0);
        let mut nest = Self { boundaries: Vec::new(), loops: Vec::new() };
        for _ in 0..MOST_LEVELS {
            let level = sequence.level(&spans, depth);
            let frame = Frame::of(&sequence, &level);
            let heaviest = (0..frame.children.len()).max_by_key(|&child| frame.children[child].time)?;
            // Once for each call of the function is no loop.
            match frame.rhythm().filter(|rhythm| rhythm.iterations > spans.len() + spans.len() / 2) {
                Some(rhythm) if nest.loops.is_empty() => {
                    let boundaries = frame.boundaries(rhythm);
                    let is_flat = !level.is_function[rhythm.child];
                    nest.boundaries = is_flat.then(|| outer_loop(&boundaries, rank)).flatten().unwrap_or(boundaries);
                    nest.loops.push((level.place, nest.boundaries.len() - 1));
                }
                Some(Rhythm { iterations, .. }) => {
                    let is_nested = nest.loops.last().is_some_and(|outer| iterations >= LEAST_NESTING * outer.1);
                    nest.loops.extend(is_nested.then_some((level.place, iterations)));
                }
                // It repeats without a rule, so any loop further in would be taken for the main one.
                None if nest.loops.is_empty() && frame.is_irregular(heaviest, spans.len()) => return None,
                None => {}
            }
            if !level.is_function[heaviest] || nest.loops.len() == MOST_LOOPS {
                break;
            }
            spans =
                frame.children[heaviest].positions.iter().map(|&at| level.visits[at as usize].calls.clone()).collect();
            depth = level.depth + 1;
        }
        let span = *nest.boundaries.last()? - nest.boundaries[0];
        (span.as_f64() >= LEAST_SHARE * window.length().as_f64()).then_some(nest)
    }
}

/// One function's visits, by child.
struct Frame<'a> {
    sequence: &'a Sequence<'a>,
    level: &'a Level,
    children: Vec<Visits>,
    time_ns: f64,
}

impl<'a> Frame<'a> {
    fn of(sequence: &'a Sequence, level: &'a Level) -> Self {
        let mut children = vec![Visits::default(); level.is_function.len()];
        for (visit, position) in level.visits.iter().zip(0..) {
            let (child, Range { start, end }) = (&mut children[visit.child as usize], sequence.times(&visit.calls));
            child.positions.push(position);
            child.time += end - start;
            let [longest, second] = child.two_longest;
            child.two_longest = [longest.max(end - start), second.max(longest.min(end - start))];
        }
        Self { sequence, level, time_ns: children.iter().map(|child| child.time.as_f64()).sum(), children }
    }

    fn times(&self, position: usize) -> Range<Ns> {
        self.sequence.times(&self.level.visits[position].calls)
    }

    /// An interpreter of commands repeats too, but a few of its visits hold all the time.
    fn repeats(&self, child: usize) -> bool {
        const MEAN_OVER_MEDIAN: f64 = 50.0;
        let visits = &self.children[child];
        let is_even = || {
            let some = visits.positions.iter().step_by(visits.positions.len().div_ceil(1024));
            let mut lengths = Vec::from_iter(some.map(|&at| self.times(at as usize)).map(|it| it.end - it.start));
            let middle = lengths.len() / 2;
            MEAN_OVER_MEDIAN * lengths.select_nth_unstable(middle).1.as_f64()
                >= visits.time.as_f64() / visits.positions.len() as f64
        };
        visits.positions.len() >= LEAST_ITERATIONS && (!self.level.is_function[child] || is_even())
    }

    fn is_irregular(&self, child: usize, entries: usize) -> bool {
        let visits = &self.children[child];
        visits.positions.len() > 2 * entries
            && self.repeats(child)
            && visits.repeated_time().as_f64() > self.time_ns / 2.0
    }

    fn rhythm(&self) -> Option<Rhythm> {
        let mut repeating = Vec::from_iter((0..self.children.len()).filter(|&child| self.repeats(child)));
        repeating.sort_by_key(|&child| std::cmp::Reverse(self.children[child].repeated_time()));
        repeating.truncate(TESTED_CHILDREN);
        let count = |child: usize| self.children[child].positions.len();
        let steady = |&child: &usize| {
            let (burst, period) = periodicity(&self.children[child].positions, self.level.is_function[child])?;
            let iterations = count(child) / burst;
            // Several visits to a function are one iteration only if something else comes once in it.
            let has_witness = || repeating.iter().any(|&other| count(other).abs_diff(iterations) <= 1);
            (burst == 1 || !self.level.is_function[child] || has_witness()).then_some(Rhythm {
                child,
                iterations,
                burst,
                period,
            })
        };
        // Iterations of all shapes are still told by two children that come equally often.
        let paired = |&child: &usize| {
            let has_twin = repeating.iter().any(|&other| other != child && count(other).abs_diff(count(child)) <= 1);
            has_twin.then(|| Rhythm { child, iterations: count(child), burst: 1, period: 1 })
        };
        let [steady, paired] =
            [repeating.iter().filter_map(steady).collect(), repeating.iter().filter_map(paired).collect()];
        self.winner(steady).or_else(|| self.winner(paired))
    }

    /// `rhythms` come heaviest first.
    fn winner(&self, rhythms: Vec<Rhythm>) -> Option<Rhythm> {
        let voters = |one: &Rhythm| {
            let iterations = one.iterations;
            rhythms.iter().filter(move |other| other.iterations == iterations)
        };
        let votes = |one: &&Rhythm| voters(one).map(|it| self.children[it.child].repeated_time()).sum::<Ns>();
        let best = rhythms.iter().rev().max_by_key(votes)?;
        let longest = self.children.iter().map(|child| child.two_longest[0]).max()?;
        if votes(&best).as_f64() < LEAST_SHARE * self.time_ns || votes(&best) * 3 < longest {
            return None;
        }
        let finer =
            rhythms.iter().rev().filter(|other| other.iterations >= LEAST_NESTING * best.iterations).max_by_key(votes);
        let is_step =
            |finer: &&Rhythm| voters(best).count() == 1 && votes(finer).as_f64() >= LEAST_STEP_SHARE * self.time_ns;
        // The heaviest may be something that each iteration does twice or thrice.
        let is_whole = |other: &&Rhythm| {
            (2..LEAST_NESTING).any(|times| (times * other.iterations).abs_diff(best.iterations) <= 2 * times)
                && other.iterations < best.iterations * 2 / 3
                && votes(other).as_f64() >= LEAST_SHARE * self.time_ns
        };
        Some(*finer.filter(is_step).or(rhythms.iter().find(is_whole)).unwrap_or(best))
    }

    /// The visits to other children that end an iteration's work, in iterations where the `marker` does not come.
    fn stand_ins(&self, marker: usize) -> Vec<usize> {
        let (marks, work) = (&self.children[marker].positions, &self.level.preceding_work);
        let gap = |at: u32| self.sequence.gap_before(self.level.visits[at as usize].calls.start);
        let is_like =
            |other: &usize| 2 * self.children[*other].positions.len() < marks.len() && work[*other] == work[marker];
        let others = Vec::from_iter((0..self.children.len()).filter(|_| work[marker].is_some()).filter(is_like));
        // If another child comes as often, both come in every iteration.
        let as_often = self.children.iter().filter(|child| child.positions.len().abs_diff(marks.len()) <= 1);
        if others.is_empty() || as_often.count() > 1 {
            return Vec::new();
        }
        let least = marks.iter().map(|&at| gap(at)).sum::<Ns>() / marks.len() as u64 / 4;
        let has_work = |at: u32| gap(at) > least;
        let next_has_work =
            |at: u32| marks.get(marks.partition_point(|&mark| mark < at)).is_none_or(|&next| has_work(next));
        let positions = others.into_iter().flat_map(|other| &self.children[other].positions);
        positions.filter(|&&at| has_work(at) && next_has_work(at)).map(|&at| at as usize).collect()
    }

    fn boundaries(&self, Rhythm { child, burst, period, .. }: Rhythm) -> Vec<Ns> {
        let visits = &self.level.visits;
        let mut marks = Vec::from_iter(self.children[child].positions.chunks_exact(burst).map(|it| it[0] as usize));
        // The marker need not come first in an iteration: go back from it for as long as visits repeat a period later.
        let repeats = |at: usize| visits.get(at + period).is_some_and(|later| later.child == visits[at].child);
        let lead = (1..period).take_while(|&back| marks[0].checked_sub(back).is_some_and(repeats)).count();
        if burst == 1 {
            marks.extend(self.stand_ins(child));
        }
        marks.sort_unstable();
        let last =
            (marks[marks.len() - 1] + period).saturating_sub(lead + 1).clamp(marks[marks.len() - 1], visits.len() - 1);
        let starts = marks.iter().map(|&mark| self.times(mark.saturating_sub(lead)).start);
        let mut boundaries = Vec::from_iter(starts.chain([self.times(last).end]));
        boundaries.dedup();
        boundaries
    }
}
