//! Samples as they are stored. Each stack is defined once, as a node of a prefix tree, and a sample is three numbers.

use serde::{Deserialize, Serialize};

use crate::record::Frame;
use crate::ticks::Ticks;
use crate::{limits, varint};

/// What a thread does outside MPI. Add new variants at the end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThreadState {
    #[default]
    Computing,
    /// Blocked on a file, a pipe or the network.
    Io,
    Sleep,
    /// Blocked on a mutex, a condition, another thread or a file's lock.
    Lock,
    /// Waiting for a child process.
    Child,
    /// In a page fault, or running a system call such as a buffered write.
    Kernel,
    /// Ready to run, and waiting for a processor.
    Queued,
    Unknown,
}

impl ThreadState {
    pub const ALL: [Self; 8] =
        [Self::Computing, Self::Io, Self::Sleep, Self::Lock, Self::Child, Self::Kernel, Self::Queued, Self::Unknown];

    /// As in JSON and SQL.
    pub fn name(self) -> &'static str {
        ["computing", "io", "sleep", "lock", "child", "kernel", "queued", "unknown"][self as usize]
    }

    pub fn uses_processor(self) -> bool {
        matches!(self, Self::Computing | Self::Kernel)
    }
}

/// What a rank's threads did since the last such record.
///
/// Nodes and codes are numbered on from the records before, within one generation. A writer bounds its memory by
/// starting a new one.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Samples {
    pub generation: u32,
    /// How many nodes came before `nodes`. They are numbered from 1, and 0 is the empty stack.
    pub earlier_nodes: u32,
    pub nodes: Vec<StackNode>,
    /// The same for `codes`, which are numbered from 0.
    pub earlier_codes: u32,
    pub codes: Vec<SampledCode>,
    /// What a sample's weight counts.
    pub weight_unit_ns: u32,
    pub threads: Vec<ThreadReport>,
    /// Ticks, and how many ticks a fixed piece of work typically took the first thread since the entry before.
    pub probes: Vec<(Ticks, u32)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StackNode {
    /// An earlier node, or 0.
    pub caller: u32,
    pub frame: Frame,
}

/// These stand in the place of a file's path.
pub const PIPE: &str = "pipe";
pub const SOCKET: &str = "socket";

pub fn is_path(file: &str) -> bool {
    ![PIPE, SOCKET].contains(&file)
}

/// What a sample found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SampledCode {
    pub stack: u32,
    pub state: ThreadState,
    /// What the thread was blocked on. In the kernel and in an unknown state, what the first argument of its system
    /// call would name as a descriptor, whichever call it was. Otherwise empty.
    pub file: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ThreadReport {
    pub thread: u32,
    first_tick: Ticks,
    /// For each sample three varints: ticks since the one before, weight and code.
    samples: Vec<u8>,
    pub scheduling: Vec<Scheduling>,
}

/// It stands for the `weight` of time that ends at `tick`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub tick: Ticks,
    pub weight: u64,
    pub code: u32,
}

/// The scheduler's counts since the thread began.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Scheduling {
    pub tick: Ticks,
    pub running_ns: u64,
    /// Ready to run, and waiting for a processor.
    pub queued_ns: u64,
    pub switches: u64,
}

impl ThreadReport {
    pub fn new(thread: u32, mut samples: Vec<Sample>, scheduling: Vec<Scheduling>) -> Self {
        samples.sort_by_key(|sample| sample.tick);
        let first_tick = samples.first().map_or(Ticks::ZERO, |sample| sample.tick);
        let (mut bytes, mut length, mut previous) = (vec![0; 24 * samples.len()], 0, first_tick);
        for Sample { tick, weight, code } in samples {
            for number in [(tick - std::mem::replace(&mut previous, tick)).0, weight, code.into()] {
                length = varint::put(&mut bytes, length, number);
            }
        }
        bytes.truncate(length);
        Self { thread, first_tick, samples: bytes, scheduling }
    }

    pub fn samples(&self) -> impl Iterator<Item = Sample> {
        let (mut bytes, mut tick) = (&self.samples[..], self.first_tick);
        std::iter::from_fn(move || {
            tick = tick.saturating_add(Ticks(varint::take(&mut bytes)?)).min(limits::TICK);
            Some(Sample { tick, weight: varint::take(&mut bytes)?, code: varint::take(&mut bytes)?.try_into().ok()? })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_read_back_in_order_of_time_in_six_bytes_each() {
        let sample =
            |index: u64| Sample { tick: Ticks((1 << 60) + 12_000_000 * index), weight: 62, code: index as u32 };
        let report = ThreadReport::new(7, (0..100).rev().map(sample).collect(), Vec::new());
        assert!(report.samples().eq((0..100).map(sample)));
        assert!(report.samples.len() <= 600);
    }
}
