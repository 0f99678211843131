//! What a machine's MPI can do, as `trace-analyze bench` measured it. Serialised, it is `machine.json`.

mod progress;
mod read;

use rankscope_format::Collective;
use serde::{Deserialize, Serialize};

pub use self::progress::{Overlap, Phases, Polling, Progress};
pub use self::read::MachineProfileError;
use crate::distributions::Spread;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MachineProfile {
    pub version: u32,
    pub mpi: String,
    pub ranks: usize,
    pub hosts: Vec<String>,
    pub buffers: String,
    /// Some host had more ranks than processors.
    pub oversubscribed: bool,
    /// Bounds the error of one-way times between hosts.
    pub clock_error_s: f64,
    pub on_host: Option<Link>,
    pub between_hosts: Option<Link>,
    pub slow_pairs: Vec<SlowLink>,
    pub collectives: Vec<CollectiveTimes>,
    pub iallreduce_overlap: Vec<Overlap>,
    pub ialltoall_overlap: Vec<Overlap>,
}

/// One kind of connection between two ranks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Link {
    /// The largest send that completes before its receive is posted. The largest size, if all did.
    pub eager_limit_bytes: u64,
    /// Smallest first.
    pub sizes: Vec<Transfer>,
    pub overlap: Vec<Overlap>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Transfer {
    pub bytes: u64,
    /// Half a round trip, from a loop that is timed as a whole.
    pub loop_average_s: f64,
    /// Whether that settled in the time allowed.
    pub steady: bool,
    /// A loop's average for `MPI_Sendrecv`, with all pairs at once.
    pub exchange_s: f64,
    /// Inside `MPI_Send`, with the receiver waiting.
    pub send_s: f64,
    /// Inside `MPI_Recv`, with the send long since begun.
    pub receive_s: f64,
    /// From the send's entry to the receive's return, with one pair alone.
    pub one_way: Spread,
    /// The same, with all pairs talking both ways at once.
    pub all_pairs: Spread,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SlowLink {
    pub ranks: [usize; 2],
    pub hosts: [String; 2],
    pub bytes: u64,
    /// Over the median of the pairs of its kind.
    pub slowdown: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Operation {
    Barrier,
    Bcast,
    Reduce,
    Allreduce,
    Allgather,
    Alltoall,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CollectiveTimes {
    pub operation: Operation,
    /// Smallest first.
    pub sizes: Vec<CollectiveSize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CollectiveSize {
    /// For each peer.
    pub bytes: u64,
    /// Of calls back to back, on the slowest rank.
    pub loop_average_s: f64,
    /// The median from the agreed start to the last rank's return. `None` if the ranks never all began on time.
    pub last_rank_s: Option<f64>,
    /// Every rank's calls, in the windows that all began on time.
    pub calls: Spread,
}

/// Linear between the measured sizes, and at the largest one's rate beyond it.
fn interpolate<T>(sizes: &[T], bytes: u64, point: impl Fn(&T) -> (u64, f64)) -> f64 {
    let after = sizes.partition_point(|size| point(size).0 < bytes);
    match (sizes[..after].last().map(&point), sizes.get(after).map(&point)) {
        (Some((b0, t0)), Some((b1, t1))) => t0 + (t1 - t0) * (bytes - b0) as f64 / (b1 - b0) as f64,
        (Some((largest, time)), None) if largest > 0 => time * bytes as f64 / largest as f64,
        (before, after) => before.or(after).map_or(0.0, |point| point.1),
    }
}

impl Link {
    /// One of a [`Transfer`]'s times, at any size.
    pub fn seconds(&self, bytes: u64, time: impl Fn(&Transfer) -> f64) -> f64 {
        interpolate(&self.sizes, bytes, |size| (size.bytes, time(size)))
    }
}

impl MachineProfile {
    pub const VERSION: u32 = 1;

    pub fn link(&self, crosses_hosts: bool) -> Option<&Link> {
        if crosses_hosts { self.between_hosts.as_ref() } else { self.on_host.as_ref() }
    }

    /// `None` unless it was measured with as many members. `bytes` is the larger of what one sends and receives.
    pub(crate) fn collective_s(&self, kind: Collective, members: usize, bytes: u64) -> Option<f64> {
        let (operation, peers) = match kind {
            _ if members != self.ranks => return None,
            Collective::Barrier => (Operation::Barrier, 1),
            Collective::Broadcast => (Operation::Bcast, 1),
            Collective::Reduce => (Operation::Reduce, 1),
            Collective::Allreduce => (Operation::Allreduce, 1),
            Collective::Allgather => (Operation::Allgather, members),
            Collective::Alltoall => (Operation::Alltoall, members),
            _ => return None,
        };
        let times = self.collectives.iter().find(|times| times.operation == operation)?;
        let point = |size: &CollectiveSize| (size.bytes, size.last_rank_s.unwrap_or(size.loop_average_s));
        Some(interpolate(&times.sizes, bytes / peers as u64, point))
    }
}
