//! Iterations are the user's steps.

use rankscope_analysis::iterations::Iterations;
use rankscope_format::Function::*;
use rankscope_format::record::Frame;
use rankscope_format::record::samples::ThreadState;
use rankscope_format::synthetic::Job;
use rankscope_present::summary::iterations;

use crate::{load, summarise};

const MS: u64 = 1_000_000;

/// One rank, whose stacks are written as `main/solve`.
struct Script(Job, u64);

impl Script {
    fn new() -> Self {
        Self(Job::new(1), 1)
    }

    fn at(&mut self, stack: &str) -> &mut rankscope_format::synthetic::Rank {
        let frame = |function: &str| Frame::Named { function: function.into(), file: "a.c".into(), line: 1 };
        self.0.rank(0).on_path(stack.rsplit('/').map(frame).collect())
    }

    fn work(&mut self, stack: &str, ms: u64) {
        for tick in (self.1 + MS / 2..self.1 + ms * MS).step_by(MS as usize) {
            self.at(stack).sample(ThreadState::Computing, tick, MS);
        }
        self.1 += ms * MS;
    }

    fn call(&mut self, stack: &str) {
        let now = self.1;
        self.at(stack).call(Barrier, now..now + 100);
        self.1 += 100;
    }

    fn iterations(self) -> Option<Iterations> {
        summarise(&load(self.0.finish(self.1 + 1))).iterations
    }
}

fn loops(found: &Iterations) -> Vec<(&str, usize)> {
    let inner = found.inner.iter().map(|inner| (&inner.function, inner.count));
    [(&found.function, found.count)]
        .into_iter()
        .chain(inner)
        .map(|(name, count)| (name.as_deref().unwrap(), count))
        .collect()
}

#[test]
fn a_solver_of_any_length_is_inside_the_step() {
    let mut script = Script::new();
    (0..30).for_each(|_| script.call("main/read"));
    for length in [40, 31, 35, 22, 28, 19, 25] {
        script.call("main/courant");
        for _ in 0..2 * length {
            script.work("main/solve/multiply", 1);
            script.call("main/solve/dot");
            script.call("main/solve/halo");
        }
    }
    assert_eq!(loops(&script.iterations().unwrap()), [("main", 7), ("solve", 400)]);
}

#[test]
fn samples_show_a_loop_that_makes_no_call_of_its_own() {
    let mut script = Script::new();
    for length in [9, 14, 6, 11, 8] {
        script.work("main/assemble", 30);
        for _ in 0..length {
            script.call("main/solve/dot");
            script.work("main/solve/multiply", 2);
        }
    }
    assert_eq!(loops(&script.iterations().unwrap())[0], ("main", 5));
}

#[test]
fn slow_steps_say_what_else_they_run_and_how_often() {
    let mut script = Script::new();
    for step in 1..=200 {
        script.work("main/run/force", 2);
        if step % 20 == 0 {
            script.work("main/run/rebuild/bin", 6);
        }
        script.call("main/run/halo");
        if step % 50 == 10 {
            script.work("main/run/dump/format", 100);
            script.call("main/run/dump");
        }
    }
    let text = iterations(&script.iterations().unwrap());
    assert!(text.starts_with("200 iterations in run, typically of 2.00 ms; 12 slow"), "{text}");
    assert!(text.ends_with("every 50th also runs dump (a.c:1); every 20th also runs rebuild (a.c:1)"), "{text}");
}

#[test]
fn steps_of_all_shapes_are_counted_by_what_each_of_them_does() {
    let mut script = Script::new();
    for step in 0..60_u64 {
        (0..step * step % 7).for_each(|other| script.call(&format!("main/task{}", (step + other) % 5)));
        script.call("main/log");
        script.work("main/search/expand", 5);
        (0..3).for_each(|_| script.call("main/search/share"));
    }
    assert_eq!(loops(&script.iterations().unwrap())[0], ("main", 60));
}

#[test]
fn a_pause_is_no_slow_iteration() {
    let mut script = Script::new();
    for step in 0..40 {
        script.work("main/relax", 2);
        script.call("main/step");
        if step == 20 {
            script.0.rank(0).pause(false, script.1);
            script.1 += 20 * MS;
            script.0.rank(0).pause(true, script.1);
        }
    }
    let found = script.iterations().unwrap();
    assert_eq!((found.slow_count, found.count), (0, 40));
}
