//! Time by activity, cheap to clear.

use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::{Cursor, Ns, Rank, Row, Rows, SiteId, overlap};

use crate::activity::Activity;

pub(crate) struct Tally {
    times: Vec<Ns>,
    pub(super) touched: Vec<Activity>,
    /// The sum of all computation.
    pub(super) computing: Ns,
}

impl Tally {
    pub fn new(run: &Run) -> Self {
        Self { times: vec![Ns::ZERO; 2 * run.sites.len()], touched: Vec::new(), computing: Ns::ZERO }
    }

    #[inline]
    pub fn add(&mut self, activity: Activity, time: Ns) {
        if self.times[activity.index()] == Ns::ZERO && time > Ns::ZERO {
            self.touched.push(activity);
        }
        self.times[activity.index()] += time;
        self.computing += if activity.is_computation() { time } else { Ns::ZERO };
    }

    #[inline]
    pub fn get(&self, activity: Activity) -> Ns {
        self.times[activity.index()]
    }

    pub fn clear(&mut self) {
        self.computing = Ns::ZERO;
        self.touched.drain(..).for_each(|activity| self.times[activity.index()] = Ns::ZERO);
    }

    pub fn times(&self) -> Vec<(Activity, Ns)> {
        self.touched.iter().map(|&activity| (activity, self.get(activity))).collect()
    }

    /// Adds what a thread did during `times`, up to its entry into `row`, and reports its waits by index.
    /// `near` is kept for the rank's waits.
    pub fn add_times(
        &mut self,
        rank: &Rank,
        row: Row,
        times: &Range<Ns>,
        near: &mut Cursor,
        mut waited: impl FnMut(usize, Ns),
    ) {
        let first = rank.threads[rank.thread_of(row)].start;
        let mut waits = rank.waits[..near.seek(&rank.waits, |wait| wait.row < row)].iter().enumerate().rev().peekable();
        let mut next_site = rank.arguments_of(row).site;
        for row in Rows::new(first, row).rev() {
            let call = rank.times(row);
            self.add(Activity::before(next_site), overlap(times, call.end..rank.times(row + 1).start));
            if call.end <= times.start {
                break;
            }
            let mut busy = overlap(times, call);
            while let Some((index, wait)) = waits.next_if(|(_, wait)| wait.row == row) {
                let length = overlap(times, wait.times());
                busy -= length;
                waited(index, length);
            }
            let site = rank.arguments_of(row).site;
            self.add(Activity::call(site), busy);
            next_site = if site == SiteId::TRACER { next_site } else { site };
        }
    }
}
