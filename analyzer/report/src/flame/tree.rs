//! The flame graph's frames: one for each function on each path from the root, as far as there is room.

use std::cmp::Reverse;

use rankscope_analysis::Summary;
use rankscope_analysis::sampled::{in_window, is_in_trees};
use rankscope_format::Function;
use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, SiteId, Stack, WorldRank};
use rankscope_present::{describe, units};
use rustc_hash::FxHashMap;
use serde::Serialize;

const ROOT: usize = 0;

#[derive(Serialize)]
pub struct Frame {
    /// Comes earlier. The root is its own.
    caller: usize,
    pub name: String,
    /// The name with the busiest line on this path.
    place: String,
}

pub struct Tree {
    pub frames: Vec<Frame>,
    /// By code: the deepest frame of its stack that is kept.
    pub of_code: Vec<u32>,
    /// The same by site. `None` for start-up, shut-down and the tracer's work.
    pub of_site: Vec<Option<u32>>,
    /// How many frames with any time are not kept.
    pub left_out: usize,
}

impl Tree {
    /// Keeps the `most` frames that are widest, for all ranks or for one of the `single` ones.
    pub fn of(run: &Run, summary: &Summary, single: &[WorldRank], most: usize) -> Self {
        let paths = Paths::of(run);
        let code_times = |times: &mut FxHashMap<u32, u64>, rank: &Rank| {
            for sample in in_window(rank, &summary.window) {
                *times.entry(sample.code).or_default() += u64::from(sample.weight_ns);
            }
        };
        let all_codes = run.ranks.fold(
            FxHashMap::default,
            |times, rank, _| code_times(times, rank),
            |times, more| more.into_iter().for_each(|(code, time)| *times.entry(code).or_default() += time),
        );
        let site_time = |site: SiteId| summary.profile.by_site[site].time;
        let mut widths = paths.inclusive(&all_codes, site_time);
        widths.iter_mut().for_each(|width| *width = width.div_ceil(run.ranks.count().max(1) as u64));
        for &number in single {
            let codes = run.ranks.on(number, |rank| {
                let mut times = FxHashMap::default();
                code_times(&mut times, rank);
                times
            });
            let by_site = &summary.profile.ranks[number].by_site;
            let own = paths.inclusive(&codes, |site| by_site.get(&site).map_or(Ns::ZERO, |usage| usage.time));
            widths.iter_mut().zip(own).for_each(|(width, own)| *width = own.max(*width));
        }

        // A caller is no narrower than its callee and comes before it, so it is kept whenever that is.
        let mut kept = Vec::from_iter((0..widths.len()).filter(|&node| node == ROOT || widths[node] > 0));
        let left_out = kept.len().saturating_sub(most);
        kept.sort_by_key(|&node| Reverse(widths[node]));
        kept.truncate(most);
        kept.sort_unstable();
        let mut frame_of: Vec<u32> = Vec::with_capacity(widths.len());
        for (node, &(caller, _)) in paths.nodes.iter().enumerate() {
            frame_of.push(kept.binary_search(&node).map_or_else(|_| frame_of[caller], |frame| frame as u32));
        }

        let lines = paths.busiest_lines(run, &all_codes, site_time);
        let frame = |&node: &usize| {
            let (caller, callee) = paths.nodes[node];
            let (name, place) = match (callee, lines.get(&node).map(|&(_, place)| &run.places[place as usize])) {
                (Callee::Mpi(function), _) => (function.name(), function.name().into()),
                (_, Some(place)) if place.is_cut() => (&*place.function, "Frames that could not be read".into()),
                (_, Some(place)) => (&*place.function, describe::location(&place.into())),
                (_, None) => ("all", "All call paths".into()),
            };
            Frame { caller: frame_of[caller] as usize, name: units::shortened(name), place: units::shortened(&place) }
        };
        Self {
            frames: kept.iter().map(frame).collect(),
            of_code: paths.of_code.iter().map(|&node| frame_of[node]).collect(),
            of_site: paths.of_site.iter().map(|node| node.map(|node| frame_of[node])).collect(),
            left_out,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Callee {
    Root,
    /// As [`rankscope_model::Trace::function_at`] numbers them.
    Function(u32),
    Mpi(Function),
}

/// All stacks as a tree of functions, where the run's own tree has lines.
struct Paths {
    /// Each with its caller, which comes earlier.
    nodes: Vec<(usize, Callee)>,
    of_code: Vec<usize>,
    of_site: Vec<Option<usize>>,
}

impl Paths {
    fn of(run: &Run) -> Self {
        let (mut nodes, mut numbers) = (vec![(ROOT, Callee::Root)], FxHashMap::default());
        let mut add = |stack: Stack, call: Option<Function>| {
            let functions = run.stacks.places(stack).map(|place| Callee::Function(run.function_at(place)));
            let callees = Vec::from_iter(call.map(Callee::Mpi).into_iter().chain(functions));
            callees.into_iter().rfold(ROOT, |caller, callee| {
                *numbers.entry((caller, callee)).or_insert_with(|| {
                    nodes.push((caller, callee));
                    nodes.len() - 1
                })
            })
        };
        let of_code = run.codes.iter().map(|code| add(code.stack, None)).collect();

        let sites =
            run.sites.iter().map(|site| is_in_trees(site.function).then(|| add(site.stack, Some(site.function))));
        let of_site = sites.collect();
        Self { nodes, of_code, of_site }
    }

    fn sites(&self) -> impl Iterator<Item = (SiteId, usize)> {
        SiteId::up_to(self.of_site.len()).zip(&self.of_site).filter_map(|(site, &node)| Some((site, node?)))
    }

    /// Each node's nanoseconds, with those of all that it calls.
    fn inclusive(&self, code_times: &FxHashMap<u32, u64>, site_time: impl Fn(SiteId) -> Ns) -> Vec<u64> {
        let mut times = vec![0_u64; self.nodes.len()];
        let codes = code_times.iter().map(|(&code, &time)| (self.of_code[code as usize], time));
        for (node, time) in codes.chain(self.sites().map(|(site, node)| (node, site_time(site).0))) {
            times[node] = times[node].saturating_add(time);
        }
        for (node, &(caller, _)) in self.nodes.iter().enumerate().skip(1).rev() {
            times[caller] = times[caller].saturating_add(times[node]);
        }
        times
    }

    /// By node of a function: the time of its busiest place, and that place.
    fn busiest_lines(
        &self,
        run: &Run,
        code_times: &FxHashMap<u32, u64>,
        site_time: impl Fn(SiteId) -> Ns,
    ) -> FxHashMap<usize, (u64, u32)> {
        let code = |(&code, &time): (&u32, &u64)| (self.of_code[code as usize], run.codes[code as usize].stack, time);
        let site = |(site, node): (SiteId, usize)| (self.nodes[node].0, run.sites[site].stack, site_time(site).0);
        let mut times: FxHashMap<(usize, u32), u64> = FxHashMap::default();
        for (mut node, stack, time) in code_times.iter().map(code).chain(self.sites().map(site)) {
            for place in run.stacks.places(stack) {
                let sum = times.entry((node, place)).or_default();
                (*sum, node) = (sum.saturating_add(time), self.nodes[node].0);
            }
        }
        let mut busiest: FxHashMap<usize, (u64, u32)> = FxHashMap::default();
        for ((node, place), time) in times {
            let most = busiest.entry(node).or_insert((time, place));
            *most = (time, place).max(*most);
        }
        busiest
    }
}
