//! Every kind of damage and oddity, in one table. Analysis goes on with what is intact, and warns of these.

use std::collections::BTreeMap;

use rankscope_format::Function;
use rankscope_format::record::Shortage;
use serde::{Deserialize, Serialize};

use crate::ids::{SiteId, WorldRank};
use crate::time::Ns;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Anomaly {
    MissingRanks,
    UnreadableRanks,
    WrongLauncher,
    Unfinished,
    UnwrittenEnd,
    TracingStopped,
    Truncated,
    DamagedBlocks,
    SizeLimit,
    NoRoom,
    SlowStorage,
    Paused,
    Suspended,
    RanksSuspended,
    IncompleteImport,
    #[serde(rename = "unknown_scopes")]
    UnknownCommunicators,
    UnknownWildcards,
    UnmatchedSends,
    UnmatchedReceives,
    UnmatchedCollectives,
    MismatchedCollectives,
    UncompletedRequests,
    OutsideMessages,
    RollCallFailed,
    UnalignedClocks,
    ImpossibleOrder,
    ChangedBinaries,
    MissingBinaries,
    MissedSamples,
    ShortStacks,
    UnknownInterpreter,
    Saturated,
    TracerOverhead,
    Oversubscribed,
    SharedCores,
    OutsideLoad,
    SlowTransfers,
}

/// The first instance of an anomaly, or its extent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Detail {
    /// Why a rank's file could not be read, in the reader's words.
    ReadError(String),
    /// The path of an executable or library.
    Binary(String),
    Shortage(Shortage),
    /// The launcher's variable that gives the job's size.
    Launched {
        variable: String,
        processes: u32,
    },
    Duration(Ns),
    /// Of the run's time.
    Share(f64),
    Function(Function),
    /// Ranks, with the sites that they entered.
    Entered(Vec<(WorldRank, SiteId)>),
    SamplesLost,
    /// Of one rank.
    Threads(u32),
    /// Its name and version.
    Interpreter(String),
    /// Why a thread could not be sampled, in the system's words.
    SamplingRefused(String),
    /// So many ranks, or threads, have so few CPUs on this one of [`crate::Job::hosts`].
    Sharing {
        users: usize,
        are_threads: bool,
        cpus: usize,
        host: u32,
    },
    /// The messages sent at this site took so long, and the machine needs so little.
    Transfers {
        site: SiteId,
        time_s: f64,
        machine_s: f64,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub count: u64,
    /// In no order, and perhaps repeated.
    pub ranks: Vec<WorldRank>,
    pub detail: Option<Detail>,
}

/// Trouble with the measurement or the machine, as opposed to findings about the program.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Anomalies(BTreeMap<Anomaly, Tally>);

impl Anomalies {
    pub fn add(&mut self, anomaly: Anomaly, rank: WorldRank, count: u64) {
        if count > 0 {
            let tally = self.0.entry(anomaly).or_default();
            tally.count += count;
            tally.ranks.extend((tally.ranks.last() != Some(&rank)).then_some(rank));
        }
    }

    /// Keeps the first detail given.
    pub fn explain(&mut self, anomaly: Anomaly, detail: Detail) {
        self.0.entry(anomaly).or_default().detail.get_or_insert(detail);
    }

    pub fn absorb(&mut self, other: Self) {
        for (anomaly, more) in other.0 {
            let tally = self.0.entry(anomaly).or_default();
            tally.count += more.count;
            tally.ranks.extend(more.ranks);
            tally.detail = tally.detail.take().or(more.detail);
        }
    }

    pub fn count(&self, anomaly: Anomaly) -> u64 {
        self.0.get(&anomaly).map_or(0, |tally| tally.count)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (Anomaly, &Tally)> {
        self.0.iter().map(|(&anomaly, tally)| (anomaly, tally))
    }

    pub fn details_mut(&mut self) -> impl Iterator<Item = &mut Option<Detail>> {
        self.0.values_mut().map(|tally| &mut tally.detail)
    }
}
