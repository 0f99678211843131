//! Stacks as flame-graph tools read them.

use std::collections::BTreeMap;
use std::fmt::Display;

use rankscope_analysis::sampled::{Doing, TimedStack};
use rankscope_model::{Ns, Place, ThreadState, Trace};

use crate::describe;
use crate::terminal::{Written, plain};

/// A line for each stack: its functions from the outermost, separated by semicolons, and its microseconds.
pub fn folded(trace: &Trace, stacks: &[TimedStack]) -> impl Display {
    let mut lines: BTreeMap<String, Ns> = BTreeMap::new();
    for &TimedStack { stack, doing, time } in stacks {
        let last = match doing {
            Doing::Call(function) => Some(function.name().into()),
            Doing::State(ThreadState::Computing) => None,
            Doing::State(state) => Some(format!("[{}]", describe::state(state))),
        };
        let name = |place: &Place| plain(&place.function).replace(';', ":");
        let mut names: Vec<String> = last.into_iter().chain(trace.stack(stack).map(name)).collect();
        names.reverse();
        let sum = lines.entry(names.join(";")).or_default();
        *sum = sum.saturating_add(time);
    }
    Written(move |out: &mut std::fmt::Formatter| {
        let mut shown = lines.iter().map(|(line, time)| (line, time.0 / 1000)).filter(|&(_, time)| time > 0);
        shown.try_for_each(|(line, microseconds)| writeln!(out, "{line} {microseconds}"))
    })
}
