//! All time by stack, inside MPI and outside it, and the call trees that it makes.

use std::collections::BTreeMap;

use rankscope_format::{Class, Function};
use rankscope_graph::Run;
use rankscope_model::{Ns, Owner, Place, Rank, SiteId, Stack, ThreadState};
use serde::Serialize;

use super::{Hot, in_window};
use crate::location::Location;
use crate::profile::Profile;
use crate::window::Window;

/// Of all the time. Smaller branches are left out, so a level has at most 200.
const LEAST_SHARE: f64 = 0.005;

/// What a thread is doing at the end of a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Doing {
    State(ThreadState),
    Call(Function),
}

pub struct TimedStack {
    pub stack: Stack,
    pub doing: Doing,
    /// Summed over threads and ranks.
    pub time: Ns,
}

/// Start-up and shut-down lie outside the run.
pub fn is_in_trees(call: Function) -> bool {
    !matches!(call.class(), Class::Tracer | Class::Init | Class::Finalize)
}

pub fn timed_stacks(run: &Run, window: &Window, profile: &Profile) -> Vec<TimedStack> {
    let of_rank = |rank: &Rank, _| Hot::of_all_states(in_window(rank, window));
    let mut sampled = Hot::default();
    run.ranks.map(of_rank).iter().for_each(|hot| sampled.absorb(hot));
    let outside = sampled.0.into_iter().map(|(code, time)| {
        let code = &run.codes[code as usize];
        TimedStack { stack: code.stack, doing: Doing::State(code.state), time: Ns::from_f64(time) }
    });

    let inside =
        SiteId::up_to(run.sites.len()).filter(|&site| is_in_trees(run.function(site))).map(|site| TimedStack {
            stack: run.sites[site].stack,
            doing: Doing::Call(run.function(site)),
            time: profile.by_site[site].time,
        });
    outside.chain(inside).filter(|timed| timed.time > Ns::ZERO).collect()
}

/// A function on one path from the tree's root. Rows come depth first, and the longest first.
#[derive(Clone, Debug, Serialize)]
pub struct TreeRow {
    pub depth: usize,
    /// With its busiest line on this path.
    #[serde(flatten)]
    pub at: Location,
    /// It is the application's, and no library's.
    pub is_own: bool,
    /// With all that it calls.
    pub time_s: f64,
    /// The part that is in no function beyond it.
    pub self_s: f64,
    /// What most of the time is spent on: a thread's state, or `None` inside MPI.
    #[serde(serialize_with = "crate::location::state_or_mpi")]
    pub state: Option<ThreadState>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CallTrees {
    pub total_s: f64,
    /// From `main` to what it calls.
    pub top_down: Vec<TreeRow>,
    /// From the running functions to their callers.
    pub bottom_up: Vec<TreeRow>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Frame {
    Place(u32),
    Call(Function),
}

struct Path {
    frames: Vec<Frame>,
    state: Option<ThreadState>,
    time_s: f64,
}

impl CallTrees {
    pub fn of(run: &Run, window: &Window, profile: &Profile) -> Self {
        let path = |TimedStack { stack, doing, time }| {
            let (call, state) = match doing {
                Doing::Call(function) => (Some(Frame::Call(function)), None),
                Doing::State(state) => (None, Some(state)),
            };
            let frames = call.into_iter().chain(run.stacks.places(stack).map(Frame::Place)).collect();
            Path { frames, state, time_s: time.as_f64() / 1e9 }
        };
        let mut paths: Vec<Path> = timed_stacks(run, window, profile).into_iter().map(path).collect();
        let total_s = paths.iter().map(|path| path.time_s).sum();
        let tree = |paths: &[Path]| {
            let mut rows = Vec::new();
            add_level(run, paths.iter().collect(), 0, LEAST_SHARE * total_s, &mut rows);
            rows
        };
        let bottom_up = tree(&paths);
        paths.iter_mut().for_each(|path| path.frames.reverse());
        Self { total_s, top_down: tree(&paths), bottom_up }
    }
}

/// `paths` agree in their first `depth` functions.
fn add_level(run: &Run, paths: Vec<&Path>, depth: usize, least_s: f64, rows: &mut Vec<TreeRow>) {
    let mut by_function: BTreeMap<Frame, (f64, Vec<&Path>)> = BTreeMap::new();
    for (path, &frame) in paths.into_iter().filter_map(|path| Some((path, path.frames.get(depth)?))) {
        let function = if let Frame::Place(place) = frame { Frame::Place(run.function_at(place)) } else { frame };
        let (time_s, same) = by_function.entry(function).or_default();
        *time_s += path.time_s;
        same.push(path);
    }
    let mut branches: Vec<_> = by_function.into_values().filter(|(time_s, _)| *time_s >= least_s).collect();
    branches.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (time_s, same) in branches {
        let busiest = super::heaviest(same.iter().map(|path| (path.frames[depth], path.time_s)));
        let is_own = matches!(busiest, Some(Frame::Place(place)) if run.roles[place as usize].owner >= Owner::Program);
        let at = match busiest {
            Some(Frame::Place(place)) => Location::from(&run.places[place as usize]),
            Some(Frame::Call(call)) => Location::from(&Place { function: call.name().into(), ..Place::default() }),
            None => Location::default(),
        };
        let self_s = same.iter().filter(|path| path.frames.len() == depth + 1).fold(0.0, |sum, path| sum + path.time_s);
        let state = super::heaviest(same.iter().map(|path| (path.state, path.time_s))).flatten();
        rows.push(TreeRow { depth, at, is_own, time_s, self_s, state });
        // Deeper than any tracer's stacks, and not deep enough to overflow ours.
        if depth < rankscope_format::limits::STACK_DEPTH / 2 {
            add_level(run, same, depth + 1, least_s, rows);
        }
    }
}
