//! A whole job on one clock, with its waits: what every analysis starts from.

use std::ops::Deref;

use rankscope_format::Form;
use rankscope_model::{CallRef, Instance, Ns, Prerequisite, Rank, seconds};
use serde::Serialize;

use crate::aligned::{Accuracy, Aligned};
use crate::{timed_dependencies, waits};

pub struct Run {
    aligned: Aligned,
    /// The largest send that is taken to return without its receiver.
    pub eager_bytes: u64,
    pub clock: ClockReport,
    /// The communicator and time of each blocking collective that no member left before all had entered.
    pub synchronisations: Vec<(u32, Ns)>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ClockReport {
    /// How many different clocks the ranks read.
    pub clocks: usize,
    /// No two ranks' times differ from the truth by more. `None` if some clock could not be measured.
    pub error_bound_s: Option<f64>,
    /// Calls that seemed to return before something that they needed had begun.
    pub violations_before_repair: u64,
    pub violations_after_repair: u64,
    pub largest_repair_s: f64,
    /// The time in waits that were shorter than the error, and are counted nowhere else.
    pub uncertain_wait_s: f64,
}

impl Deref for Run {
    type Target = Aligned;

    #[inline]
    fn deref(&self) -> &Aligned {
        &self.aligned
    }
}

impl Run {
    pub(crate) fn with_waits(mut aligned: Aligned) -> Self {
        let eager_bytes = timed_dependencies::eager_limit(&aligned);
        timed_dependencies::settle(&mut aligned, eager_bytes);
        let uncertain_wait_s = waits::find(&mut aligned);
        let accuracy @ &Accuracy { violations_before_repair, violations_after_repair, largest_repair, .. } =
            &aligned.accuracy;
        let clock = ClockReport {
            clocks: aligned.clocks.count,
            error_bound_s: accuracy.worst_error().map(|error| seconds(error.saturating_add(largest_repair))),
            violations_before_repair,
            violations_after_repair,
            largest_repair_s: seconds(largest_repair),
            uncertain_wait_s,
        };
        Self { synchronisations: synchronisations(&aligned), aligned, eager_bytes, clock }
    }
}

fn synchronisations(run: &Aligned) -> Vec<(u32, Ns)> {
    let left = |rank: &Rank, call: CallRef| rank.end[call.row];
    let first_left = run.over_arrivals(Ns::MAX, left, |first, more| *first = more.min(*first));
    let synchronisation = |((instance, first_left), join): ((&Instance, Ns), u32)| {
        let last_entered = run.entered(Prerequisite::of_join(join));
        let is_blocking = instance.function.info().form == Form::Blocking;
        (instance.is_whole && is_blocking && first_left >= last_entered).then_some((instance.comm, last_entered))
    };
    run.collectives.iter().zip(first_left).zip(0..).filter_map(synchronisation).collect()
}
