//! A whole job on one clock, as per-rank columns.

use std::ops::Range;

use rankscope_format::record::ScopeKind;
use rankscope_format::{Class, Function, Members};
use serde::{Deserialize, Serialize};

use crate::causes::Activity;
use crate::clock::ClockReport;
use crate::gates::Gates;
use crate::job::Job;
use crate::matching::Instance;
use crate::names::Place;
use crate::quality::{Anomaly, Quality};
use crate::rank::{Ending, Outline};
use crate::ranks::Ranks;
use crate::regions::Region;
use crate::sampled::Code;
use crate::team::Team;

/// Nanoseconds on the corrected clock, from the first rank's entry into `MPI_Init`.
pub type Ns = u64;

/// A row of a world rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CallRef {
    pub rank: u32,
    pub row: u32,
}

pub struct Run {
    pub job: Job,
    /// By world rank. A rank without a readable file is empty.
    pub ranks: Ranks,
    /// Site 0 is the tracer's own work.
    pub sites: Vec<Site>,
    /// Scope 0 stands for none.
    pub scopes: Vec<Scope>,
    pub places: Vec<Place>,
    pub codes: Vec<Code>,
    pub regions: Vec<Region>,
    pub collectives: Vec<Instance>,
    pub(crate) gates: Gates,
    /// The largest send that is taken to return without its receiver.
    pub eager_bytes: u64,
    pub clock: ClockReport,
    pub quality: Quality,
    /// From the end of the first `MPI_Init` to the start of the last `MPI_Finalize`, or to the last event.
    pub span: Range<Ns>,
    /// The end of the last call.
    pub last_event: Ns,
    /// For how long the whole job was suspended. That time is not on the run's clock.
    pub suspended: Ns,
    /// When reading began; `u64::MAX` if the job is known to have ended.
    pub read_unix_ms: u64,
}

/// An MPI function with its call path, the same on every rank.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub function: Function,
    /// Indexes [`Run::places`]; the caller first, `main` last.
    pub path: Vec<u32>,
}

/// A communicator, window or file.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scope {
    pub kind: ScopeKind,
    /// As the application named it, or empty.
    pub name: String,
    pub members: Members,
    /// The second group of an intercommunicator.
    pub remote: Members,
    /// The site that made it, or 0.
    pub site: u32,
}

impl Run {
    pub fn team(&self) -> &Team {
        &self.ranks.team
    }

    pub fn crosses_hosts(&self, message: &crate::matching::Message) -> bool {
        self.ranks.outline(message.sender).host != self.ranks.outline(message.receiver).host
    }

    #[inline]
    pub fn start(&self, call: CallRef) -> Ns {
        self.ranks[call.rank as usize].start[call.row as usize]
    }

    #[inline]
    pub fn site_of(&self, call: CallRef) -> u32 {
        self.ranks[call.rank as usize].signature_of(call.row).site
    }

    #[inline]
    pub fn function(&self, site: u32) -> Function {
        self.sites[site as usize].function
    }

    #[inline]
    pub fn class(&self, site: u32) -> Class {
        self.function(site).class()
    }

    /// The line of the application that makes a site's calls.
    pub fn caller(&self, site: u32) -> Option<&Place> {
        self.sites[site as usize].path.first().map(|&place| &self.places[place as usize])
    }

    /// As in "MPI_Recv in halo (halo.c:41)".
    pub fn describe_site(&self, site: u32) -> String {
        let name = self.function(site).name();
        self.caller(site).map_or(name.into(), |caller| format!("{name} in {caller}"))
    }

    pub fn describe_activity(&self, activity: Activity) -> String {
        format!(
            "{}{}",
            if activity.is_computation() { "the code before " } else { "" },
            self.describe_site(activity.site())
        )
    }

    /// The scope's name, or else how it was made.
    pub fn describe_scope(&self, scope: u32) -> String {
        match &self.scopes[scope as usize] {
            Scope { name, .. } if !name.is_empty() => name.clone(),
            Scope { site: 0, .. } => format!("unnamed #{scope}"),
            Scope { site, .. } => format!("from {}", self.describe_site(*site)),
        }
    }

    /// Whether every rank ran to its end and every call is counted, if only in totals.
    pub fn is_complete(&self) -> bool {
        let is_whole = |rank: &Outline| {
            rank.ending == Ending::Finalized
                && (rank.unsound.is_none() || rank.is_only_paused || !rank.totals.is_empty())
        };
        self.quality.count(Anomaly::DamagedBlocks) == 0 && self.ranks.outlines().all(is_whole)
    }
}
