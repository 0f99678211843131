//! What is measured, and the targets that it should meet.

/// A program in `tests/benchmarks/` that runs on one rank and reports through `benchmark.h`.
pub struct Workload {
    pub name: &'static str,
    pub description: &'static str,
    pub source: &'static str,
    pub targets: &'static [(Metric, Limit)],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Metric {
    CallNs,
    AddedNs,
    BytesPerCall,
    SummaryMs,
    ReportMs,
    /// Added to the peak memory of a run ten times as long.
    AddedMib,
}

/// The most that Rankscope's figure may be.
#[derive(Clone, Copy)]
pub enum Limit {
    Absolute(f64),
    /// A multiple of EZTrace's figure.
    TimesEztrace(f64),
    /// A multiple of the first workload's figure, from runs interleaved with this one's.
    TimesPlain(f64),
}

const MEMORY: (Metric, Limit) = (Metric::AddedMib, Limit::Absolute(8.0));
const LIKE_PLAIN: &[(Metric, Limit)] = &[(Metric::AddedNs, Limit::TimesPlain(2.0)), MEMORY];

const fn variant(name: &'static str, source: &'static str, description: &'static str) -> Workload {
    Workload { name, description, source, targets: LIKE_PLAIN }
}

const fn many_call_paths(name: &'static str, source: &'static str, description: &'static str) -> Workload {
    Workload { name, description, source, targets: &[(Metric::AddedNs, Limit::TimesPlain(5.0)), MEMORY] }
}

pub const WORKLOADS: &[Workload] = &[
    Workload {
        name: "self-message",
        description: "one rank, MPI_Irecv + MPI_Send + MPI_Wait to itself",
        source: "self_message.c",
        targets: &[
            (Metric::AddedNs, Limit::TimesEztrace(0.2)),
            (Metric::BytesPerCall, Limit::Absolute(6.0)),
            (Metric::SummaryMs, Limit::TimesEztrace(1.0)),
            (Metric::ReportMs, Limit::TimesEztrace(2.0)),
            MEMORY,
        ],
    },
    Workload {
        name: "failed-poll",
        description: "one rank, MPI_Test on a receive that is not ready",
        source: "failed_poll.c",
        targets: &[(Metric::AddedNs, Limit::TimesEztrace(0.2)), MEMORY],
    },
    variant("fortran", "self_message.f90", "self-message through `use mpi_f08`"),
    variant("helper", "helper.c", "self-message in a helper that is called from eight places"),
    variant("threads", "threads.c", "four threads at once, in CPU time"),
    variant("waitall", "waitall.c", "MPI_Waitall on 1,000 requests, per operation"),
    variant("new-tags", "new_tags.c", "self-message with a tag that never repeats"),
    many_call_paths("variable-frames", "variable_frames.c", "self-message under two frames of 20,000 sizes"),
    many_call_paths("recursion", "recursion.c", "self-message at each of 600 levels of a recursion"),
    many_call_paths("bisection", "bisection.c", "self-message at the 1,024 leaves of a binary recursion"),
];

impl Workload {
    /// Whether it is compared with the first workload, and not with EZTrace.
    pub fn is_variant(&self) -> bool {
        self.targets.iter().any(|(_, limit)| matches!(limit, Limit::TimesPlain(_)))
    }
}
