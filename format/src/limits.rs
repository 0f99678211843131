//! Bounds on what a reader accepts, each well above real use.

use crate::ticks::Ticks;

/// Ranks in one job.
pub const RANKS: u32 = 1 << 22;
/// Ranks whose file may be absent. Each still costs memory, and nothing on disk vouches for it.
pub const MISSING_RANKS: usize = 1 << 18;
/// Threads of one rank that can be in MPI at once.
pub const THREADS: u32 = 1 << 12;
/// CPUs that one rank may run on. Linux supports 8,192.
pub const CPUS: usize = 1 << 14;
/// Calls, operands or argument sets of one rank.
pub const ROWS: usize = (1 << 32) - (1 << 20);
/// Frames of one sampled stack. The tracer keeps a quarter of that.
pub const STACK_DEPTH: usize = 1 << 10;
/// Bytes of one frame.
pub const FRAME_BYTES: usize = 1 << 26;
/// Bytes of a rank's trace file in a pack.
pub const PACKED_TRACE_BYTES: u64 = 1 << 36;
/// Bytes of any other file in a pack.
pub const PACKED_OTHER_BYTES: u64 = 1 << 30;
/// The latest tick, so that sums of times cannot overflow.
pub const TICK: Ticks = Ticks(1 << 62);
