//! A whole job as it was recorded, before anything is matched or aligned.

use rankscope_exec::Workers;
use rankscope_format::{Class, Function};

use crate::anomalies::{Anomalies, Anomaly};
use crate::calls::Arguments;
use crate::code::{Code, Place, Region, Role, Site, own_places};
use crate::comm::{Communicator, PeerGroups};
use crate::ids::{CallRef, SiteId};
use crate::job::Job;
use crate::operations::Message;
use crate::rank::{Ending, RankMetadata};
use crate::ranks::Ranks;
use crate::stacks::{Stack, Stacks};
use crate::time::Ns;

pub struct Trace {
    pub job: Job,
    /// By world rank. A rank without a readable file is empty.
    pub ranks: Ranks,
    pub sites: Vec<Site>,
    /// Communicator 0 stands for none.
    pub comms: Vec<Communicator>,
    pub places: Vec<Place>,
    /// By place.
    pub roles: Vec<Role>,
    pub stacks: Stacks,
    pub codes: Vec<Code>,
    /// The paths that threads were blocked on, or "pipe" or "socket".
    pub files: Vec<String>,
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

    /// The program's own line that makes a site's calls, perhaps through a library.
    pub fn caller(&self, site: SiteId) -> Option<&Place> {
        self.sites[site].caller.map(|place| &self.places[place as usize])
    }

    /// From the function that calls MPI to `main`.
    pub fn call_path(&self, site: SiteId) -> impl Iterator<Item = &Place> + Clone {
        self.stack(self.sites[site].stack)
    }

    /// The innermost first.
    pub fn stack(&self, stack: Stack) -> impl Iterator<Item = &Place> + Clone {
        self.stacks.places(stack).map(|place| &self.places[place as usize])
    }

    /// See [`own_places`].
    pub fn own_places(&self, stack: Stack) -> impl Iterator<Item = u32> {
        own_places(&self.roles, self.stacks.places(stack))
    }

    /// A number that is equal for the lines of one function.
    #[inline]
    pub fn function_at(&self, place: u32) -> u32 {
        self.roles[place as usize].function
    }

    /// Whether that function is on a sample's stack.
    pub fn is_inside(&self, stack: Stack, function: u32) -> bool {
        self.stacks.places(stack).any(|place| self.function_at(place) == function)
    }

    pub fn file_of(&self, code: &Code) -> Option<&str> {
        code.file.map(|file| self.files[file as usize].as_str())
    }

    pub fn sampled_place(&self, code: &Code) -> &Place {
        &self.places[code.leaf as usize]
    }

    /// Whether two members' calls can be one collective. In an intercommunicator, some members name no root.
    pub fn is_same_collective(&self, one: &Arguments, other: &Arguments) -> bool {
        self.function(one.site).is_same_collective(self.function(other.site))
            && one.peer.rank().zip(other.peer.rank()).is_none_or(|(one, other)| one == other)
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
