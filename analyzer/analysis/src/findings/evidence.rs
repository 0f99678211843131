//! The numbers and places that a finding rests on.

use rankscope_format::record::SamplingState;
use rankscope_model::{SiteId, WorldRank};

use crate::activity::Activity;
use crate::replay::Prediction;
use crate::sampled::{CodeKind, Spot};

#[derive(Clone, Debug)]
pub enum Evidence {
    Delay(Delay),
    CostlyCalls(CostlyCalls),
    IdleThreads(IdleThreads),
    SerialSection(SerialSection),
    BoundThreads(BoundThreads),
    /// Ranks are blocked there, or do something else than compute.
    OutsideMpi(Spot),
}

/// Code that only the finding's ranks run.
#[derive(Clone, Debug)]
pub struct SerialSection {
    pub spot: Spot,
    /// A place in the outermost such function. The predictions are about all of that, or about that line alone.
    pub root: u32,
    pub is_line: bool,
    pub kind: CodeKind,
    /// On each of those ranks.
    pub time_s: f64,
    pub divided: Prediction,
    pub removed: Prediction,
    pub felt: Felt,
}

/// On the first of the finding's ranks.
#[derive(Clone, Copy, Debug)]
pub struct BoundThreads {
    pub threads: u32,
    pub cpus: u32,
    /// How many CPUs of the host the threads could use.
    pub usable: u32,
}

/// Ranks wait for others that are late.
#[derive(Clone, Debug)]
pub struct Delay {
    pub code: LateCode,
    /// That code's time on the late ranks over its time on the others.
    pub ratio: f64,
    /// Most ranks are late at some time.
    pub moves_between_ranks: bool,
    /// Why there are no samples to name the function, if that is the reason.
    pub sampling: Option<SamplingState>,
    pub felt: Felt,
}

/// What the late ranks were doing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LateCode {
    /// The function at the finding's `cause`, known from samples.
    Sampled(Spot),
    /// The computation between the calls of two sites.
    Between {
        after: SiteId,
        before: SiteId,
    },
    Activity(Activity),
}

/// Time inside MPI that is not waiting. The numbers are those of the site that is most to blame.
#[derive(Clone, Debug)]
pub struct CostlyCalls {
    pub site: SiteId,
    pub calls: u64,
    pub bytes: u64,
    pub bytes_per_call: u64,
    /// On one rank.
    pub bytes_per_s: f64,
    /// How many entries of MPI's queues a match passes. Only worked out where that could be the cause.
    pub search_length: f64,
    pub felt: Felt,
}

/// One thread of each rank runs the function at the finding's `cause`, and the others have no work.
#[derive(Clone, Debug)]
pub struct IdleThreads {
    /// On the rank that has most.
    pub threads: u32,
    /// Shares of the threads' time outside MPI.
    pub busy: f64,
    pub spinning: f64,
}

/// Where the time is lost.
#[derive(Clone, Debug)]
pub struct Felt {
    pub site: SiteId,
    pub ranks: Vec<WorldRank>,
}
