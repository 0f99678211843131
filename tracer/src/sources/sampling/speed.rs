//! How fast the processor is just now. The same code can take nearly twice as long on a core whose other hardware
//! thread is busy, or whose clock is lower, and that looks exactly like more work.

use rankscope_clock::Clock;

/// About a microsecond.
const ROUNDS: u64 = 2000;

/// The ticks that a fixed piece of work takes, or 0 if the clock cannot be read in a signal handler.
///
/// Its operations are independent, so that it needs the whole core.
#[inline(never)]
pub fn probe(clock: Clock) -> u32 {
    if clock != Clock::Counter {
        return 0;
    }
    let (started, mut sums) = (clock.now_ordered(), [0_u64; 6]);
    for round in 0..ROUNDS {
        for sum in &mut sums {
            *sum ^= round;
            // SAFETY: it is empty, and only keeps the compiler from leaving the work out.
            unsafe { std::arch::asm!("/* {} */", inout(reg) * sum, options(nomem, nostack, preserves_flags)) };
        }
    }
    clock.now_ordered().saturating_sub(started).0.try_into().unwrap_or(0)
}

/// Empties `probes`. The median leaves out those that an interrupt has hit.
pub fn take_typical(probes: &mut Vec<u32>) -> Option<u32> {
    probes.retain(|&ticks| ticks > 0);
    probes.sort_unstable();
    let all = std::mem::take(probes);
    all.get(all.len() / 2).copied()
}
