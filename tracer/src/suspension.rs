//! Notices that the process was stopped, as by `scontrol suspend`, Ctrl-Z or a debugger. That sends no signal that
//! could be caught, but the watcher oversleeps without having waited for a processor.

use std::time::{Duration, Instant};

use rankscope_clock::Clock;
use rankscope_format::record::Notice;

use crate::background::own_thread_id;
use crate::sampling;

const LEAST_OVERSLEEP: Duration = Duration::from_millis(400);

struct Reading {
    time: Instant,
    tick: u64,
    /// For how long the watcher has run or been ready to.
    awake: Duration,
    /// Of all threads.
    cpu_time: Duration,
}

impl Reading {
    fn now(clock: Clock) -> Self {
        let mut cpu = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `cpu` is writable.
        unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut cpu) };
        let (time, tick) = (Instant::now(), clock.now());
        let awake_ns = sampling::scheduling(own_thread_id(), clock).map_or(0, |own| own.running_ns + own.queued_ns);
        Self {
            time,
            tick,
            awake: Duration::from_nanos(awake_ns),
            cpu_time: Duration::new(cpu.tv_sec as u64, cpu.tv_nsec as u32),
        }
    }
}

/// For the watcher's thread, which sleeps for at most `period` between two looks.
pub struct Suspensions {
    clock: Clock,
    period: Duration,
    last: Reading,
}

impl Suspensions {
    pub fn new(clock: Clock, period: Duration) -> Self {
        Self { clock, period, last: Reading::now(clock) }
    }

    pub fn look(&mut self) -> Option<Notice> {
        let before = std::mem::replace(&mut self.last, Reading::now(self.clock));
        let (now, elapsed) = (&self.last, self.last.time.saturating_duration_since(before.time));
        let asleep = elapsed.saturating_sub(now.awake.saturating_sub(before.awake));
        // A rank that computed or spun was stopped after about this much of the period.
        let cpu_time = now.cpu_time.saturating_sub(before.cpu_time);
        let ticks = now.tick.saturating_sub(before.tick) as f64 * cpu_time.min(self.period).div_duration_f64(elapsed);
        (asleep > self.period + LEAST_OVERSLEEP)
            .then(|| Notice::Suspended { from: before.tick + ticks as u64, until: now.tick })
    }
}
