//! What was seen of a rank's threads from outside: samples and scheduling, joined with the threads' calls.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use crate::events::Events;
use crate::limits;
use crate::record::{Scheduling, ThreadReport};
use crate::ticks::Ticks;

/// A thread of the operating system.
#[derive(Default)]
pub struct OsThread {
    /// Indexes [`crate::RankTrace::thread_ends`], if it called MPI.
    pub thread_index: Option<usize>,
    /// Only those taken outside MPI calls, in order.
    pub samples: Vec<TakenSample>,
    pub scheduling: Vec<Scheduling>,
}

#[derive(Clone, Copy)]
pub struct TakenSample {
    pub tick: Ticks,
    /// The CPU time that it stands for.
    pub weight_ns: u32,
    pub module: u32,
    pub svma: u64,
}

#[derive(Default)]
pub(crate) struct Collector {
    threads: BTreeMap<u32, OsThread>,
    /// The stream that each thread wrote.
    pub streams: HashMap<u32, u32>,
}

impl Collector {
    pub fn add(&mut self, report: ThreadReport) {
        let thread = self.threads.entry(report.thread).or_default();
        let (mut tick, weight_ns) = (0u64, report.period_ns.min(u32::MAX.into()) as u32);
        for sample in report.samples {
            tick = tick.wrapping_add(sample.after);
            thread.samples.push(TakenSample {
                tick: Ticks(tick.min(limits::TICK.0)),
                weight_ns,
                module: sample.module,
                svma: sample.svma,
            });
        }
        thread.scheduling.extend(report.scheduling);
    }

    /// `indexes` gives each stream's place among the threads of calls, and its rows.
    pub fn finish(self, events: &Events, indexes: &HashMap<u32, (usize, Range<usize>)>) -> Vec<OsThread> {
        let join = |(id, mut thread): (u32, OsThread)| {
            if let Some((thread_index, rows)) = self.streams.get(&id).and_then(|stream| indexes.get(stream)) {
                let (starts, ends) = (&events.start[rows.clone()], &events.end[rows.clone()]);
                thread.thread_index = Some(*thread_index);
                thread.samples.retain(|sample| {
                    starts.get(ends.partition_point(|&end| end <= sample.tick)).is_none_or(|&start| start > sample.tick)
                });
            }
            thread.samples.sort_by_key(|sample| sample.tick);
            thread.scheduling.sort_by_key(|reading| reading.tick);
            thread
        };
        self.threads.into_iter().map(join).collect()
    }
}
