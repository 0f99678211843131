//! The readings of a thread's scheduling that go into the trace. They tell when it waited for a processor.

use rankscope_format::record::samples::Scheduling;

/// A shorter wait is not worth two readings.
const LEAST_QUEUED_NS: u64 = 2_000_000;

pub struct QueueLog {
    kept: Vec<Scheduling>,
    /// `None` if the kernel does not count.
    pub latest: Option<Scheduling>,
}

impl QueueLog {
    pub fn new(first: Option<Scheduling>) -> Self {
        Self { kept: first.into_iter().collect(), latest: first }
    }

    /// Keeps it, and the one before, only where the thread has queued in between, or if `is_wanted`.
    pub fn add(&mut self, reading: Scheduling, is_wanted: bool) {
        let Some(before) = self.latest.replace(reading) else { return };
        let has_queued = reading.queued_ns >= before.queued_ns + LEAST_QUEUED_NS;
        if has_queued && self.kept.last().is_none_or(|last| last.tick != before.tick) {
            self.kept.push(before);
        }
        self.kept.extend((has_queued || is_wanted).then_some(reading));
    }

    pub fn take(&mut self) -> Vec<Scheduling> {
        std::mem::take(&mut self.kept)
    }
}
