//! A whole job as it was recorded, before anything is matched or aligned.

use rankscope_exec::Workers;
use rankscope_format::{Class, Function};

use crate::anomalies::{Anomalies, Anomaly};
use crate::code::{Code, Place, Region, Site};
use crate::comm::{Communicator, PeerGroups};
use crate::ids::{CallRef, SiteId};
use crate::job::Job;
use crate::operations::Message;
use crate::rank::{Ending, RankMetadata};
use crate::ranks::Ranks;
use crate::stacks::Stacks;
use crate::time::Ns;

pub struct Trace {
    pub job: Job,
    /// By world rank. A rank without a readable file is empty.
    pub ranks: Ranks,
    pub sites: Vec<Site>,
    /// Communicator 0 stands for none.
    pub comms: Vec<Communicator>,
    pub places: Vec<Place>,
    pub stacks: Stacks,
    pub codes: Vec<Code>,
    pub regions: Vec<Region>,
    pub clocks: Clocks,
    pub anomalies: Anomalies,
    /// When reading began; `u64::MAX` if the job is known to have ended.
    pub read_unix_ms: u64,
}

/// The clocks that the ranks read. Until they are aligned, each counts from its own first call.
pub struct Clocks {
    pub count: usize,
    /// Each leg of the tracer's round trips, as the clock and time at which it left and arrived.
    pub legs: Vec<[(u32, Ns); 2]>,
}

/// What an importer gives.
pub struct Imported {
    pub trace: Trace,
    /// By rank of this process's share.
    pub handles: Vec<Handles>,
}

/// What it takes to follow a rank's requests from call to call.
#[derive(Default)]
pub struct Handles {
    pub count: usize,
    pub peers: PeerGroups,
    /// The times from which calls were lost.
    pub gaps: Vec<Ns>,
}

impl Trace {
    pub fn workers(&self) -> &Workers {
        &self.ranks.workers
    }

    pub fn crosses_hosts(&self, message: &Message) -> bool {
        self.ranks.metadata(message.sender).host != self.ranks.metadata(message.receiver).host
    }

    #[inline]
    pub fn start(&self, call: CallRef) -> Ns {
        self.ranks[call.rank].start[call.row]
    }

    #[inline]
    pub fn site_of(&self, call: CallRef) -> SiteId {
        self.ranks[call.rank].arguments_of(call.row).site
    }

    #[inline]
    pub fn function(&self, site: SiteId) -> Function {
        self.sites[site].function
    }

    #[inline]
    pub fn class(&self, site: SiteId) -> Class {
        self.function(site).class()
    }

    /// The line of the application that makes a site's calls.
    pub fn caller(&self, site: SiteId) -> Option<&Place> {
        self.call_path(site).next()
    }

    /// From that line to `main`.
    pub fn call_path(&self, site: SiteId) -> impl Iterator<Item = &Place> + Clone {
        self.stacks.places(self.sites[site].stack).map(|place| &self.places[place as usize])
    }

    pub fn sampled_place(&self, code: &Code) -> &Place {
        &self.places[self.stacks.innermost(code.stack).expect("a sample has a place") as usize]
    }

    pub fn spans_job(&self, comm: u32) -> bool {
        self.comms[comm as usize].members.len() == self.ranks.count()
    }

    /// Whether every rank ran to its end and every call is counted, if only in totals.
    pub fn is_complete(&self) -> bool {
        let is_whole = |rank: &RankMetadata| {
            rank.ending == Ending::Finalized
                && (rank.lost_calls.is_none() || rank.is_only_paused || !rank.totals.is_empty())
        };
        self.anomalies.count(Anomaly::DamagedBlocks) == 0 && self.ranks.all_metadata().all(is_whole)
    }
}
