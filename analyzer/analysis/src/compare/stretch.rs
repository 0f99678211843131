//! The same part of the work in several runs. Equal times would not be: the faster run gets further.

use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::Ns;

use crate::iterations::Iterations;
use crate::window::Window;

#[derive(Debug, thiserror::Error)]
pub enum StretchError {
    #[error("no main loop was found in it")]
    NoLoop,
    #[error("no whole iteration lies between those times")]
    NoIteration,
    #[error("its main loop is another, or has {0} iterations where the first run has {1}")]
    OtherLoop(usize, usize),
}

/// Some iterations of the main loop.
pub struct Stretch {
    function: Option<String>,
    count: usize,
    /// From 0.
    pub iterations: Range<usize>,
    /// Whether it includes what comes before the loop, and what comes after.
    is_open: [bool; 2],
}

fn main_loop(run: &Run) -> Result<Iterations, StretchError> {
    Iterations::of(run, &Window::whole(run)).ok_or(StretchError::NoLoop)
}

impl Stretch {
    /// The iterations between two times, which count from the start of the run.
    pub fn between(run: &Run, from: Option<Ns>, to: Option<Ns>) -> Result<Self, StretchError> {
        let Iterations { function, count, boundaries, .. } = main_loop(run)?;
        let passed = |time: Ns| boundaries.partition_point(|&it| it < run.span.start.saturating_add(time));
        let iterations = from.map_or(0, passed)..to.map_or(count, |to| passed(to).saturating_sub(1));
        let is_open = [from.is_none(), to.is_none()];
        if iterations.is_empty() {
            Err(StretchError::NoIteration)
        } else {
            Ok(Self { function, count, iterations, is_open })
        }
    }

    pub fn times_in(&self, run: &Run) -> Result<Range<Ns>, StretchError> {
        let Iterations { function, count, boundaries, .. } = main_loop(run)?;
        if function != self.function || count != self.count {
            return Err(StretchError::OtherLoop(count, self.count));
        }
        let start = if self.is_open[0] { Ns::ZERO } else { boundaries[self.iterations.start] };
        Ok(start..if self.is_open[1] { Ns::MAX } else { boundaries[self.iterations.end] })
    }
}
