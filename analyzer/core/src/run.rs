//! A whole job on one clock, as per-rank columns.

use std::ops::Range;

use rankscope_format::events::{Part, Polls};
use rankscope_format::live::Life;
use rankscope_format::record::{Header, SamplingState, ScopeKind, Total};
use rankscope_format::{Class, Function, LastCall, Members, Signature};
use serde::Serialize;

use crate::causes::Activity;
use crate::clock::ClockReport;
use crate::job::Job;
use crate::matching::{Instance, Operations};
use crate::names::Place;
use crate::needs::{Gates, Need};
use crate::quality::{Anomaly, Quality};
use crate::regions::{Region, Visit};
use crate::sampled::{Code, Sample};
use crate::waits::Wait;

/// Nanoseconds on the corrected clock, from the first rank's entry into `MPI_Init`.
pub type Ns = u64;

/// A row of a world rank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
pub struct CallRef {
    pub rank: u32,
    pub row: u32,
}

pub struct Run {
    pub job: Job,
    /// By world rank. A rank without a readable file is empty.
    pub ranks: Vec<Rank>,
    /// Site 0 is the tracer's own work.
    pub sites: Vec<Site>,
    /// Scope 0 stands for none.
    pub scopes: Vec<Scope>,
    pub places: Vec<Place>,
    pub codes: Vec<Code>,
    pub regions: Vec<Region>,
    pub collectives: Vec<Instance>,
    pub gates: Gates,
    /// The largest send that is taken to return without its receiver.
    pub eager_bytes: u64,
    pub clock: ClockReport,
    pub quality: Quality,
    /// From the end of the first `MPI_Init` to the start of the last `MPI_Finalize`, or to the last event.
    pub span: Range<Ns>,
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
#[derive(Clone, Debug)]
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// There is no readable file.
    #[default]
    Missing,
    Finalized,
    /// Still running, or ended without `MPI_Finalize`.
    Open,
    /// The tracer had to stop, and the rank went on.
    Stopped,
    /// The end of the file is gone.
    Truncated,
}

/// One rank. A row is a call or a run of failed polls. Rows lie thread after thread, each in order of time.
#[derive(Default)]
pub struct Rank {
    pub header: Header,
    /// Indexes [`Job::hosts`].
    pub host: u32,
    /// Equal on ranks that share a clock.
    pub clock: u32,
    pub ending: Ending,

    pub start: Vec<Ns>,
    pub end: Vec<Ns>,
    /// Indexes `signatures`.
    pub signature: Vec<u32>,
    /// Sites and scopes are the run's, and peers are world ranks.
    pub signatures: Vec<Signature>,
    /// The rows of each thread; the one that started MPI comes first.
    pub threads: Vec<Range<u32>>,
    /// Only those that say what a collective received; the rest have become `operations`.
    pub parts: Vec<Part>,
    pub polls: Vec<Polls>,
    /// Each test that ends a spin, with the spin's first row.
    pub spins: Vec<(u32, u32)>,
    /// For a rank that did not finish. A call in progress lasts until the last sign of life.
    pub last_calls: Vec<LastCall>,
    /// For a rank that did not finish, with its tick in nanoseconds.
    pub life: Option<Life>,
    /// By site, in nanoseconds: the calls whose events were not kept.
    pub totals: Vec<(u32, Total)>,
    /// From the end of `MPI_Init` to the start of `MPI_Finalize`, or to the last event.
    pub active: Range<Ns>,
    /// Calls were lost somewhere in this stretch. It ends at `Ns::MAX` if the rank's last calls are unknown.
    pub unsound: Option<Range<Ns>>,

    /// Nothing is lost but what `MPI_Pcontrol` left out.
    pub is_only_paused: bool,
    pub pauses: Vec<Range<Ns>>,
    /// Thread after thread, each in the order begun.
    pub visits: Vec<Visit>,
    pub sampling: Option<SamplingState>,
    /// Of all threads outside MPI calls, in order of time.
    pub samples: Vec<Sample>,
    /// Times, and how long the main thread had waited for a processor by then.
    pub queued: Vec<(Ns, u64)>,
    /// How many threads wanted a processor much of the time.
    pub busy_threads: u32,

    pub operations: Operations,
    /// In order of rows.
    pub needs: Vec<Need>,
    /// In order of rows, then of time.
    pub waits: Vec<Wait>,
}

impl Rank {
    pub fn rows(&self) -> Range<u32> {
        0..self.start.len() as u32
    }

    #[inline]
    pub fn signature_of(&self, row: u32) -> &Signature {
        &self.signatures[self.signature[row as usize] as usize]
    }

    #[inline]
    pub fn times(&self, row: u32) -> Range<Ns> {
        self.start[row as usize]..self.end[row as usize]
    }

    #[inline]
    pub fn thread_of(&self, row: u32) -> usize {
        self.threads.partition_point(|rows| rows.end <= row)
    }

    /// The rows of a thread that touch `times`.
    pub fn rows_touching(&self, thread: usize, times: &Range<Ns>) -> Range<u32> {
        let rows = &self.threads[thread];
        let within = rows.start as usize..rows.end as usize;
        let first = self.end[within.clone()].partition_point(|&end| end < times.start);
        let last = self.start[within].partition_point(|&start| start <= times.end);
        rows.start + first as u32..rows.start + last.max(first) as u32
    }

    pub fn polls_at(&self, row: u32) -> Option<&Polls> {
        self.polls.binary_search_by_key(&row, |polls| polls.call).ok().map(|index| &self.polls[index])
    }

    pub fn is_in_progress(&self, row: u32) -> bool {
        self.last_calls.iter().any(|last| last.in_progress && last.row == row)
    }

    pub fn parts_of(&self, row: u32) -> &[Part] {
        of_rows(&self.parts, row..row + 1, |part| part.call)
    }

    pub fn waits_of(&self, rows: Range<u32>) -> &[Wait] {
        of_rows(&self.waits, rows, |wait| wait.row)
    }
}

/// The items of some rows, from a list in order of rows.
pub fn of_rows<T>(items: &[T], rows: Range<u32>, row_of: impl Fn(&T) -> u32) -> &[T] {
    let from = &items[items.partition_point(|item| row_of(item) < rows.start)..];
    &from[..from.partition_point(|item| row_of(item) < rows.end)]
}

impl Run {
    pub fn crosses_hosts(&self, message: &crate::matching::Message) -> bool {
        self.ranks[message.sender as usize].host != self.ranks[message.receiver as usize].host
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
        let is_whole = |rank: &Rank| {
            rank.ending == Ending::Finalized
                && (rank.unsound.is_none() || rank.is_only_paused || !rank.totals.is_empty())
        };
        self.quality.count(Anomaly::DamagedBlocks) == 0 && self.ranks.iter().all(is_whole)
    }

    /// The end of the last call.
    pub fn last_event(&self) -> Ns {
        let ends = self.ranks.iter().flat_map(|rank| rank.threads.iter().map(|rows| rank.end[rows.end as usize - 1]));
        ends.max().unwrap_or(0)
    }
}
