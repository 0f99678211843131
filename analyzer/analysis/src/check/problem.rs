//! One misuse of MPI, with all the times that it happened.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_format::record::check::Object;
use rankscope_graph::Run;
use rankscope_model::{Rank, SiteId, WorldRank};
use serde::{Deserialize, Serialize};

/// Causes come before their usual consequences.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    BeforeInit,
    CollectiveMismatch,
    RootMismatch,
    TypeMismatch,
    SizeMismatch,
    OperatorMismatch,
    MissingCollective,
    Truncation,
    AccessOutsideEpoch,
    EpochMismatch,
    UnclosedEpoch,
    AccessOutsideWindow,
    ThreadLevel,
    MpiError,
    CrashInMpi,
    Deadlock,
    PotentialDeadlock,
    BufferChanged,
    BufferOverlap,
    AccessConflict,
    UnreceivedMessage,
    UncompletedRequest,
    MissingFinalize,
    AfterFinalize,
    WildcardRace,
    Leak,
}

/// An error is certain, and anything less is a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

/// What a call has or does that bears on a problem.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Fact {
    #[default]
    None,
    Root(WorldRank),
    /// A target, or a member that is absent.
    Rank(WorldRank),
    Bytes(u64),
    /// Of all members of a collective.
    Total {
        bytes: u64,
        is_sent: bool,
    },
    /// The name of a basic type.
    Type(String),
    /// Indexes the predefined ones, or is past them.
    Operator(u32),
    Peer {
        rank: WorldRank,
        tag: i32,
    },
    Object(Object),
    /// In the MPI's words.
    Returned(String),
    EndedJob(Option<String>),
    PartnerFinished,
    /// Another thread was in MPI.
    Concurrent,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub rank: WorldRank,
    pub site: SiteId,
    pub fact: Fact,
}

impl Call {
    pub fn at(rank: WorldRank, site: SiteId) -> Self {
        Self { rank, site, fact: Fact::None }
    }

    pub fn with(self, fact: Fact) -> Self {
        Self { fact, ..self }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Problem {
    pub kind: Kind,
    pub severity: Severity,
    /// Those of its first occurrence, the one to look at first. In a deadlock each waits for the next.
    pub calls: Vec<Call>,
    pub ranks: BTreeSet<WorldRank>,
    pub count: u64,
}

impl Problem {
    pub fn new(kind: Kind, is_certain: bool, calls: impl Into<Vec<Call>>) -> Self {
        let (calls, severity) = (calls.into(), if is_certain { Severity::Error } else { Severity::Warning });
        Self { kind, severity, ranks: calls.iter().map(|call| call.rank).collect(), calls, count: 1 }
    }

    pub fn times(self, count: u64) -> Self {
        Self { count, ..self }
    }
}

/// A function and the line that calls it. Call paths that differ only further out are one problem.
type Line = (u16, Option<u32>);

#[derive(Default, Serialize, Deserialize)]
pub struct Problems(BTreeMap<(Kind, Severity, BTreeSet<Line>), Problem>);

impl Problems {
    /// What `find` gives for each rank.
    pub fn of_ranks(run: &Run, find: impl Fn(&Rank, WorldRank, &mut dyn FnMut(Problem)) + Sync) -> Self {
        let add = |all: &mut Self, rank: &Rank, number| find(rank, number, &mut |problem| all.add(run, problem));
        run.ranks.fold(Self::default, add, |all, more| all.absorb(run, more))
    }

    pub fn add(&mut self, run: &Run, problem: Problem) {
        let line = |call: &Call| (run.function(call.site) as u16, run.sites[call.site].caller);
        let key = (problem.kind, problem.severity, problem.calls.iter().map(line).collect());
        match self.0.get_mut(&key) {
            Some(first) => {
                first.count = first.count.saturating_add(problem.count);
                first.ranks.extend(problem.ranks);
            }
            None => drop(self.0.insert(key, problem)),
        }
    }

    pub fn absorb(&mut self, run: &Run, more: impl IntoIterator<Item = Problem>) {
        more.into_iter().for_each(|problem| self.add(run, problem));
    }
}

impl IntoIterator for Problems {
    type Item = Problem;
    type IntoIter = std::vec::IntoIter<Problem>;

    fn into_iter(self) -> Self::IntoIter {
        Vec::from_iter(self.0.into_values()).into_iter()
    }
}
