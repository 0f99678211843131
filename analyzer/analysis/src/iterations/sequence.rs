//! One thread's calls as each function on their paths sees them: a series of visits to what it calls.

use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::{Ns, Number, Numbered, Owner, Rank, Row, SiteId, Stack};

use crate::sampled::heaviest;
use crate::window::{Window, in_window};

const MOST_SAMPLES: usize = 4000;
/// Fewer say nothing of a call site's surroundings.
const LEAST_SAMPLES: usize = 3;

/// What a function does that leads to MPI.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Child {
    /// The calling line, and the function called.
    Callee(Option<u32>, u32),
    Call(SiteId),
}

#[derive(Clone)]
pub struct Visit {
    /// Equal for visits from the same line to the same function.
    pub child: u32,
    /// Indexes the sequence.
    pub calls: Range<u32>,
}

/// A sample between two calls.
struct Sighting {
    /// Of the later call, in the sequence's numbers.
    site: usize,
    /// How many calls of that site came before.
    nth: u32,
    gap: Ns,
    /// How many functions its stack shares with that call's path, and the function that it goes into from there.
    shared: usize,
    diverges_into: Option<u32>,
}

pub struct Sequence<'a> {
    run: &'a Run,
    rank: &'a Rank,
    start: Ns,
    /// Each with its site's index in `paths`.
    calls: Vec<(Row, u32)>,
    /// Each site with its places, the outermost first.
    paths: Vec<(SiteId, Vec<u32>)>,
    sightings: Vec<Sighting>,
}

/// The visits that one function makes.
pub struct Level {
    /// How many functions lead to those visited.
    pub depth: usize,
    /// In the function.
    pub place: Option<u32>,
    pub visits: Vec<Visit>,
    /// By child: whether it is a function, which may hold a loop of its own.
    pub is_function: Vec<bool>,
    /// By child: the function that mostly runs before its visits.
    pub preceding_work: Vec<Option<u32>>,
}

/// Samples and call paths name a library's nameless frames differently.
fn named_places(run: &Run, stack: Stack) -> Vec<u32> {
    let is_named =
        |place: &u32| run.roles[*place as usize].owner > Owner::System && !run.roles[*place as usize].is_region;
    let mut places = Vec::from_iter(run.stacks.places(stack).filter(is_named));
    places.reverse();
    places
}

impl<'a> Sequence<'a> {
    pub fn of(run: &'a Run, rank: &'a Rank, window: &Window) -> Self {
        let start = window.times.start.max(rank.active.start);
        let mut polls = rank.polls.iter().map(|polls| polls.call).peekable();
        let main_thread = rank.threads.first().cloned().unwrap_or_default();
        let (mut calls, mut sites) = (Vec::with_capacity(main_thread.len()), Numbered::default());
        let mut of_arguments = vec![u32::MAX; rank.argument_sets.len()];
        let is_call = |&row: &Row| polls.next_if_eq(&row).is_none() && !rank.is_tracer_work(row);
        for row in main_thread.filter(is_call).filter(|&row| start < rank.end[row] && rank.end[row] <= window.times.end)
        {
            let number = &mut of_arguments[rank.arguments[row] as usize];
            if *number == u32::MAX {
                *number = sites.number(&rank.arguments_of(row).site);
            }
            calls.push((row, *number));
        }
        let paths = Vec::from_iter(sites.into_iter().map(|site| (site, named_places(run, run.sites[site].stack))));
        let (mut passed, mut counts) = (0, vec![0; paths.len()]);
        let sighting = |sample: &rankscope_model::Sample| {
            let stack = run.codes[sample.code as usize].stack;
            let next = calls.partition_point(|call| rank.end[call.0] <= sample.time);
            let (before, &(row, site)) =
                (next.checked_sub(1).map_or(start, |before| rank.end[calls[before].0]), calls.get(next)?);
            calls[passed.min(next)..next].iter().for_each(|call| counts[call.1 as usize] += 1);
            passed = next;
            let (places, path) = (named_places(run, stack), &paths[site as usize].1);
            let shared =
                places.iter().zip(path).take_while(|(a, b)| run.function_at(**a) == run.function_at(**b)).count();
            let diverges_into = places.get(shared).map(|&place| run.function_at(place));
            // A Python callback's stack lacks the native frames that call it, so it only seems to have left them.
            let is_callback = shared.checked_sub(1).is_some_and(|last| {
                places[last] == path[last] && shared < path.len() && run.places[path[last] as usize].module.is_empty()
            }) && run.places[path[shared] as usize].module.contains(".so");
            let gap = rank.start[row].saturating_sub(before);
            (!is_callback && !run.stack(stack).any(|place| place.is_cut())).then_some(Sighting {
                site: site as usize,
                nth: counts[site as usize],
                gap,
                shared,
                diverges_into,
            })
        };
        let samples = in_window(rank, window).filter(|sample| sample.thread == 0);
        let sightings =
            samples.step_by(rank.samples.len().div_ceil(MOST_SAMPLES).max(1)).filter_map(sighting).collect();
        Self { run, rank, start, calls, paths, sightings }
    }

    pub fn all_calls(&self) -> Range<u32> {
        0..self.calls.len() as u32
    }

    /// From the end of the call before.
    pub fn times(&self, calls: &Range<u32>) -> Range<Ns> {
        self.end_before(calls.start)..self.end_before(calls.end)
    }

    pub fn gap_before(&self, call: u32) -> Ns {
        self.rank.start[self.calls[call as usize].0].saturating_sub(self.end_before(call))
    }

    fn end_before(&self, call: u32) -> Ns {
        call.checked_sub(1).map_or(self.start, |before| self.rank.end[self.calls[before as usize].0])
    }

    fn child(&self, site: usize, depth: usize) -> Child {
        let (site, path) = &self.paths[site];
        let line = depth.checked_sub(1).and_then(|caller| path.get(caller).copied());
        path.get(depth).map_or(Child::Call(*site), |&place| Child::Callee(line, self.run.function_at(place)))
    }

    /// The first function, from `depth` on, in which the calls of `spans` part ways or which is entered anew among them.
    pub fn level(&self, spans: &[Range<u32>], mut depth: usize) -> Level {
        let mut is_present = vec![false; self.paths.len()];
        spans.iter().cloned().flatten().for_each(|call| is_present[self.calls[call as usize].1 as usize] = true);
        let present = Vec::from_iter((0..self.paths.len()).filter(|&site| is_present[site]));
        loop {
            let (mut children, mut child_of) = (Numbered::default(), vec![0; self.paths.len()]);
            present.iter().for_each(|&site| child_of[site] = children.number(&self.child(site, depth)));
            let is_function = Vec::from_iter(children.iter().map(|child| matches!(child, Child::Callee(..))));
            let mut least_gaps = self.reentry_gaps(depth);
            if is_function == [true] && present.iter().all(|&site| least_gaps[site] == Ns::MAX) {
                depth += 1;
                continue;
            }
            present
                .iter()
                .filter(|&&site| !is_function[child_of[site] as usize])
                .for_each(|&site| least_gaps[site] = Ns::ZERO);
            let mut work = vec![Vec::new(); children.len()];
            for sighting in self.sightings.iter().filter(|it| it.shared == depth && is_present[it.site]) {
                work[child_of[sighting.site] as usize].extend(sighting.diverges_into.map(|function| (function, 1.0)));
            }
            let usual = |work: Vec<(u32, f64)>| {
                Some(work).filter(|it| it.len() >= LEAST_SAMPLES).and_then(|it| heaviest(it.into_iter()))
            };
            return Level {
                depth,
                place: present.first().and_then(|&site| self.paths[site].1.get(depth.checked_sub(1)?).copied()),
                visits: self.visits(spans, &child_of, &least_gaps),
                is_function,
                preceding_work: work.into_iter().map(usual).collect(),
            };
        }
    }

    fn visits(&self, spans: &[Range<u32>], child_of: &[u32], least_gaps: &[Ns]) -> Vec<Visit> {
        let mut visits: Vec<Visit> = Vec::new();
        for (span, call) in spans.iter().flat_map(|span| span.clone().map(move |call| (span, call))) {
            let site = self.calls[call as usize].1;
            let (child, least_gap) = (child_of[site as usize], least_gaps[site as usize]);
            let gap = || self.gap_before(call);
            match visits.last_mut() {
                Some(last)
                    if last.child == child && call > span.start && (least_gap == Ns::MAX || gap() < least_gap) =>
                {
                    last.calls.end = call + 1
                }
                _ => visits.push(Visit { child, calls: call..call + 1 }),
            }
        }
        visits
    }

    /// By site: a gap this long before a call means that the thread had left the function at `depth` of its path.
    /// Two calls in a row cannot show that, but the samples in such gaps do.
    fn reentry_gaps(&self, depth: usize) -> Vec<Ns> {
        let mut by_site: Vec<Vec<&Sighting>> = vec![Vec::new(); self.paths.len()];
        self.sightings.iter().for_each(|sighting| by_site[sighting.site].push(sighting));
        let least_gap = |sightings: Vec<&Sighting>| {
            let mut outside = Vec::from_iter(sightings.iter().filter(|it| it.shared <= depth).map(|it| it.gap));
            outside.sort_unstable();
            let least = *outside.get(outside.len() / 10).filter(|_| outside.len() >= LEAST_SAMPLES)? / 3;
            let inside = sightings.iter().filter(|it| it.shared > depth && it.gap >= least).count();
            // Work outside that comes before calls so close to each other comes before each, however little of the gap it is.
            let mut nths = Vec::from_iter(sightings.iter().filter(|it| it.shared <= depth).map(|it| it.nth));
            nths.dedup();
            let close_pairs = nths.windows(2).filter(|pair| pair[0] + 2 >= pair[1]).count();
            (inside <= outside.len() || close_pairs > 1).then_some(least)
        };
        by_site.into_iter().map(|sightings| least_gap(sightings).unwrap_or(Ns::MAX)).collect()
    }
}
