//! How often to sample, within budgets for the trace's size and for the watcher's own CPU time.

use std::time::Duration;

/// Of CPU time. Timers fire only on the kernel's tick, which is commonly about this long. It is not a round number, so
/// that it does not fall into step with the application's own rhythm.
pub const SHORTEST_PERIOD_NS: u64 = 3_947_000;
const SHORTEST_PAUSE_S: f64 = 0.0097;
/// For each busy thread.
const BYTES_A_SECOND: f64 = 1700.0;
/// New stacks take most at the start, and a short run needs every sample.
const FIRST_CREDIT_BYTES: f64 = 3000.0;
/// A shorter time says little about the rate.
const LEAST_BUSY_S: f64 = 0.5;
const MOST_SLOWDOWN: f64 = 8.0;
/// Each time that a rank has kept this many more samples, it takes half as many from then on.
const THINNING_STEP: u64 = 1 << 15;
const MOST_THINNING: u64 = 64;
/// Of one processor.
const WATCHERS_SHARE: f64 = 0.005;
/// Where ranks queue for processors, all their watchers come out of the same few.
const PAUSE_WHEN_ALWAYS_QUEUED_S: f64 = 0.15;

pub struct Rate {
    kept: u64,
    /// What may yet be written beyond the steady allowance.
    spare_bytes: f64,
    slowdown: f64,
    look_s: f64,
    queued_share: f64,
}

impl Default for Rate {
    fn default() -> Self {
        Self { kept: 0, spare_bytes: FIRST_CREDIT_BYTES, slowdown: 1.0, look_s: 0.0, queued_share: 0.0 }
    }
}

impl Rate {
    fn factor(&self) -> f64 {
        self.slowdown.max((1u64 << (self.kept / THINNING_STEP).min(32)).min(MOST_THINNING) as f64)
    }

    pub fn period_ns(&self) -> u64 {
        (SHORTEST_PERIOD_NS as f64 * self.factor()) as u64
    }

    /// Until the watcher's next look at the threads.
    pub fn pause(&self) -> Duration {
        let crowded_s = PAUSE_WHEN_ALWAYS_QUEUED_S * self.queued_share.powi(2);
        Duration::from_secs_f64((SHORTEST_PAUSE_S * self.factor()).max(self.look_s / WATCHERS_SHARE).max(crowded_s))
    }

    /// With the watcher's CPU time since the look before, and the share of that interval in which the rank queued.
    pub fn note_look(&mut self, cpu_ns: u64, queued_share: f64) {
        const MEMORY: f64 = 0.9;
        // One slow look, as when libraries are first met, must not blind the next ones.
        let look_s = (cpu_ns as f64 / 1e9).min(2.0 * self.look_s.max(SHORTEST_PAUSE_S * WATCHERS_SHARE));
        self.look_s = MEMORY * self.look_s + (1.0 - MEMORY) * look_s;
        self.queued_share = MEMORY * self.queued_share + (1.0 - MEMORY) * queued_share.min(1.0);
    }

    pub fn note_write(&mut self, samples: usize, bytes: usize, busy_thread_s: f64) {
        let allowance = BYTES_A_SECOND * busy_thread_s;
        self.kept += samples as u64;
        self.spare_bytes = self.spare_bytes.min(allowance.max(FIRST_CREDIT_BYTES)) + allowance - bytes as f64;
        if busy_thread_s < LEAST_BUSY_S && self.spare_bytes > -FIRST_CREDIT_BYTES {
            return;
        }
        // Most bytes shrink with the rate, and a debt is paid off over a few seconds.
        let affordable = allowance + self.spare_bytes * (busy_thread_s / 4.0).min(0.25);
        let excess = bytes as f64 / affordable.max(allowance / 2.0).max(1.0);
        self.slowdown =
            (self.slowdown * excess.min(if self.spare_bytes > 0.0 { 1.0 } else { 2.0 })).clamp(1.0, MOST_SLOWDOWN);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_trace_keeps_to_its_budget_whatever_a_sample_takes() {
        for bytes_a_sample in [6.0, 15.0, 40.0] {
            let (mut rate, mut written) = (Rate::default(), 0.0);
            for _ in 0..60 {
                let samples = 1e9 / rate.period_ns() as f64;
                written += samples * bytes_a_sample;
                rate.note_write(samples as usize, (samples * bytes_a_sample) as usize, 1.0);
            }
            assert!((1400.0..1900.0).contains(&(written / 60.0)), "{written} for {bytes_a_sample}");
        }
    }
}
