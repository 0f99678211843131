//! What was seen of a rank's threads from outside: samples and scheduling, joined with the threads' calls.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use indexmap::IndexSet;

use crate::events::Events;
use crate::limits;
use crate::record::samples::{SampledCode, Samples, Scheduling, StackNode};
use crate::ticks::Ticks;

/// The numbers in here are the reader's own, whatever generations the writer had.
#[derive(Default)]
pub struct SampledThreads {
    /// Node `n` is at index `n - 1`, after its caller.
    pub nodes: IndexSet<StackNode>,
    pub codes: IndexSet<SampledCode>,
    pub threads: Vec<OsThread>,
    /// As [`Samples::probes`].
    pub probes: Vec<(Ticks, u32)>,
}

/// A thread of the operating system.
#[derive(Default)]
pub struct OsThread {
    /// Indexes [`crate::RankTrace::thread_ends`], if it called MPI.
    pub thread_index: Option<usize>,
    /// Only those taken outside MPI calls, in order.
    pub samples: Vec<TakenSample>,
    pub scheduling: Vec<Scheduling>,
}

/// It stands for the `weight_ns` that end at `tick`.
#[derive(Clone, Copy)]
pub struct TakenSample {
    pub tick: Ticks,
    pub weight_ns: u64,
    /// Indexes [`SampledThreads::codes`].
    pub code: u32,
}

#[derive(Default)]
pub(crate) struct Collector {
    all: SampledThreads,
    threads: BTreeMap<u32, OsThread>,
    generation: u32,
    /// By the writer's number: the reader's, with the node's depth.
    nodes: HashMap<u32, (u32, usize)>,
    codes: HashMap<u32, u32>,
    /// The stream that each thread wrote.
    pub streams: HashMap<u32, u32>,
}

impl Collector {
    /// Whatever refers to a definition that was lost is left out.
    pub fn add(&mut self, record: Samples) {
        if std::mem::replace(&mut self.generation, record.generation) != record.generation {
            (self.nodes, self.codes) = Default::default();
        }
        self.nodes.insert(0, (0, 0));
        for (number, node) in (record.earlier_nodes..u32::MAX).zip(record.nodes) {
            if let Some(&(caller, depth @ ..limits::STACK_DEPTH)) = self.nodes.get(&node.caller) {
                let (index, _) = self.all.nodes.insert_full(StackNode { caller, ..node });
                self.nodes.insert(number + 1, (index as u32 + 1, depth + 1));
            }
        }
        for (number, code) in (record.earlier_codes..u32::MAX).zip(record.codes) {
            if let Some(&(stack, _)) = self.nodes.get(&code.stack) {
                self.codes.insert(number, self.all.codes.insert_full(SampledCode { stack, ..code }).0 as u32);
            }
        }
        self.all.probes.extend(record.probes);
        for report in record.threads {
            let thread = self.threads.entry(report.thread).or_default();
            thread.samples.extend(report.samples().filter_map(|sample| {
                let weight_ns = sample.weight.saturating_mul(record.weight_unit_ns.into());
                Some(TakenSample { tick: sample.tick, weight_ns, code: *self.codes.get(&sample.code)? })
            }));
            thread.scheduling.extend(report.scheduling);
        }
    }

    /// `indexes` gives each stream's index among the threads of calls, and its rows.
    pub fn finish(self, events: &Events, indexes: &HashMap<u32, (usize, Range<usize>)>) -> SampledThreads {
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
        SampledThreads { threads: self.threads.into_iter().map(join).collect(), ..self.all }
    }
}
