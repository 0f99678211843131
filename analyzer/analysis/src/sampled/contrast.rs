//! The sampled time of some late ranks beside that of the other ranks, over the whole window.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_graph::Run;
use rankscope_model::{Code, Rank, Stack, ThreadState, WorldRank};

use super::{CodeKind, Spot, candidates, in_window};
use crate::window::Window;

/// The other ranks take no part in code on which they spend less than this share of the late ranks' time.
const NEXT_TO_NONE: f64 = 0.05;
/// That shows only if they would otherwise have had this many samples there.
const EXPECTED_SAMPLES: f64 = 5.0;

/// Means over the ranks of each side, in nanoseconds.
#[derive(Clone, Copy, Default)]
struct Times {
    late: f64,
    others: f64,
    /// The variances of the two, were samples independent.
    variances: [f64; 2],
}

impl Times {
    fn absorb(&mut self, other: &Self) {
        let variances = [0, 1].map(|side| self.variances[side] + other.variances[side]);
        *self = Self { late: self.late + other.late, others: self.others + other.others, variances };
    }
}

/// A function with all that it calls, or one line with the libraries that it calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Line(u32),
    Function(u32),
}

/// Code that only the late ranks run.
#[derive(Clone, Copy)]
pub struct Section {
    /// The deepest function that holds most of it.
    pub spot: Spot,
    /// The place that holds all of it.
    pub root: u32,
    /// Whether the root is one line, and not its whole function.
    pub is_line: bool,
    pub kind: CodeKind,
    /// On each late rank.
    pub time_ns: f64,
}

impl Section {
    pub fn holds(&self, run: &Run, stack: Stack) -> bool {
        if self.is_line {
            return run.own_places(stack).next() == Some(self.root);
        }
        run.is_inside(stack, run.function_at(self.root))
    }

    /// By code: whether it lies inside.
    pub fn codes(&self, run: &Run) -> Vec<bool> {
        run.codes.iter().map(|code| self.holds(run, code.stack)).collect()
    }
}

pub struct Contrast<'a> {
    run: &'a Run,
    /// By code.
    times: BTreeMap<u32, Times>,
}

impl<'a> Contrast<'a> {
    /// Both lists are in order. `peers` includes the late ranks.
    pub fn of(run: &'a Run, window: &Window, late: &[WorldRank], peers: &[WorldRank]) -> Self {
        // By code and side: the sums of the weights and of their squares. Integers stay exact in any order.
        type Sums = BTreeMap<(u32, bool), [u128; 2]>;
        let include = |sums: &mut Sums, key, more: [u128; 2]| {
            sums.entry(key).or_default().iter_mut().zip(more).for_each(|(sum, more)| *sum += more)
        };
        let add = |sums: &mut Sums, rank: &Rank, number: WorldRank| {
            let (is_late, is_peer) = (late.binary_search(&number).is_ok(), peers.binary_search(&number).is_ok());
            let calling = in_window(rank, window).filter(|it| is_peer && (it.thread as usize) < rank.threads.len());
            for (code, weight) in calling.map(|sample| (sample.code, u128::from(sample.weight_ns))) {
                include(sums, (code, is_late), [weight, weight * weight]);
            }
        };
        let sums = run.ranks.fold(Sums::new, add, |all, more| more.into_iter().for_each(|it| include(all, it.0, it.1)));
        let mut times: BTreeMap<u32, Times> = BTreeMap::new();
        // The wait for a processor is the machine's part.
        for ((code, is_late), [sum, squares]) in
            sums.into_iter().filter(|it| run.codes[it.0.0 as usize].state != ThreadState::Queued)
        {
            let ranks = if is_late { late.len() } else { peers.len() - late.len() } as f64;
            let times = times.entry(code).or_default();
            *(if is_late { &mut times.late } else { &mut times.others }) = sum as f64 / ranks;
            times.variances[usize::from(!is_late)] = squares as f64 / (ranks * ranks);
        }
        Self { run, times }
    }

    /// `is_left_out` is by code.
    pub fn without(mut self, is_left_out: &[bool]) -> Self {
        self.times.retain(|&code, _| !is_left_out[code as usize]);
        self
    }

    fn code(&self, number: u32) -> &'a Code {
        &self.run.codes[number as usize]
    }

    fn sum(&self, is_wanted: impl Fn(u32) -> bool) -> Times {
        let mut sum = Times::default();
        self.times.iter().filter(|it| is_wanted(*it.0)).for_each(|(_, times)| sum.absorb(times));
        sum
    }

    /// Of the wanted functions, the one that holds most of the late ranks' excess, and its time on them over the others'.
    pub fn excess(&self, is_wanted: impl Fn(u32) -> bool) -> Option<(Spot, f64)> {
        const LEAST_SAMPLES: f64 = 5.0;
        let excess =
            self.times.iter().map(|(&code, it)| (code, it.late - it.others, it.variances[0] + it.variances[1]));
        let spot = Spot::among(self.run, &Vec::from_iter(excess), is_wanted)?;
        let function = self.run.function_at(spot.place);
        let inside = self.sum(|code| self.run.is_inside(self.code(code).stack, function));
        (inside.late.powi(2) >= LEAST_SAMPLES * inside.variances[0]).then_some((spot, inside.late / inside.others))
    }

    /// Takes out the longest piece of code that only the late ranks run. `kinds` is by code.
    pub fn take_section(&mut self, kinds: &[CodeKind]) -> Option<Section> {
        let run = self.run;
        let scopes =
            BTreeMap::from_iter(self.times.keys().map(|&code| (code, self.scopes(code, kinds[code as usize]))));
        let mut sums: BTreeMap<Scope, Times> = BTreeMap::new();
        for (code, times) in &self.times {
            scopes[code].iter().for_each(|&scope| sums.entry(scope).or_default().absorb(times));
        }
        let all = self.sum(|_| true);
        sums.retain(|_, times| {
            let samples = times.late.powi(2) / times.variances[0];
            // On a rank with little work of any kind, the lack of samples says less.
            let overload = ((all.late - times.late) / all.others.max(times.late / samples)).max(1.0);
            times.others <= NEXT_TO_NONE * times.late / overload && samples >= EXPECTED_SAMPLES * overload
        });
        let (&root, whole) = sums.iter().max_by(|a, b| a.1.late.total_cmp(&b.1.late))?;

        let inside = Vec::from_iter(
            self.times.iter().filter(|it| scopes[it.0].contains(&root)).map(|(&code, it)| (code, it.late, 0.0)),
        );
        let function_of = |scope: &Scope| match *scope {
            Scope::Line(place) => run.function_at(place),
            Scope::Function(function) => function,
        };
        let functions = BTreeSet::from_iter(
            sums.keys().filter(|it| matches!(it, Scope::Function(_))).chain([&root]).map(function_of),
        );
        let spot = Spot::among(run, &inside, |function| functions.contains(&function))?;
        let root_place = match root {
            Scope::Line(place) => place,
            Scope::Function(function) => {
                run.stacks.places(self.code(spot.code).stack).find(|&it| run.function_at(it) == function)?
            }
        };
        // Output is mostly not the writing itself.
        let weight = |kind: CodeKind| if kind == CodeKind::Io { 2.0 } else { 1.0 };
        let kind =
            super::heaviest(inside.iter().map(|it| (kinds[it.0 as usize], it.1 * weight(kinds[it.0 as usize]))))?;
        self.times.retain(|code, _| !scopes[code].contains(&root));
        Some(Section { spot, root: root_place, is_line: matches!(root, Scope::Line(_)), kind, time_ns: whole.late })
    }

    /// Like ranks often reach the same work from different lines. So a line counts only if it is no ordinary
    /// computation, or stands in `main`, which no rank can avoid.
    fn scopes(&self, code: u32, kind: CodeKind) -> Vec<Scope> {
        let (run, own) = (self.run, candidates(self.run, self.code(code), usize::MAX));
        let is_entry = |place: u32| run.roles[place as usize].is_entry;
        let line =
            own.first().filter(|&&place| kind != CodeKind::Computing || is_entry(place)).map(|&it| Scope::Line(it));
        own.iter()
            .filter(|&&place| !is_entry(place))
            .map(|&place| Scope::Function(run.function_at(place)))
            .chain(line)
            .collect()
    }
}
