//! Notices that the process was stopped, as by `scontrol suspend`, Ctrl-Z or a debugger. That sends no signal that
//! could be caught, but the watcher oversleeps, while neither it nor the main thread runs or waits for a processor.

use std::time::{Duration, Instant};

use rankscope_clock::Clock;
use rankscope_format::Ticks;
use rankscope_format::record::Notice;

use super::sampling::scheduler;
use crate::runtime::background::own_thread_id;

const LEAST_OVERSLEEP: Duration = Duration::from_millis(400);

struct Reading {
    time: Instant,
    tick: Ticks,
    /// For how long the watcher and the main thread have each run or been ready to.
    awake: [Duration; 2],
}

impl Reading {
    /// `None` on a kernel that does not count, where a busy machine could not be told from a stop.
    fn now(clock: Clock) -> Option<Self> {
        let (time, tick) = (Instant::now(), clock.now());
        let awake =
            |thread| scheduler::scheduling(thread, clock).map(|it| Duration::from_nanos(it.running_ns + it.queued_ns));
        Some(Self { time, tick, awake: [awake(own_thread_id())?, awake(std::process::id())?] })
    }
}

/// For the watcher's thread, which sleeps for at most `period` between two looks.
pub struct Suspensions {
    clock: Clock,
    period: Duration,
    last: Option<Reading>,
}

impl Suspensions {
    pub fn new(clock: Clock, period: Duration) -> Self {
        Self { clock, period, last: Reading::now(clock) }
    }

    pub fn look(&mut self) -> Option<Notice> {
        let before = std::mem::replace(&mut self.last, Reading::now(self.clock))?;
        let now = self.last.as_ref()?;
        let elapsed = now.time.saturating_duration_since(before.time);
        let [watcher, main] = [0, 1].map(|thread| now.awake[thread].saturating_sub(before.awake[thread]));
        let asleep = elapsed.saturating_sub(watcher.max(main));
        // A rank that computed or spun was stopped after about this much of the period.
        let ticks = now.tick.saturating_sub(before.tick).as_f64() * main.min(self.period).div_duration_f64(elapsed);
        (asleep > self.period + LEAST_OVERSLEEP)
            .then(|| Notice::Suspended { from: before.tick + Ticks(ticks as u64), until: now.tick })
    }
}
