//! One rank, as columns.

use std::ops::{Deref, DerefMut, Range};

use rankscope_format::record::check::Annotation;
use rankscope_format::record::{Header, Notice, SamplingState};
use serde::{Deserialize, Serialize};

use crate::calls::{Arguments, LastCall, Operand, Polls, Total};
use crate::checked::{Checked, Wildcards};
use crate::cursor::partition_near;
use crate::dependencies::{Arrival, Dependency};
use crate::ids::{Row, Rows, SiteId};
use crate::operations::{Operation, Operations};
use crate::resources::Resources;
use crate::samples::Sample;
use crate::time::Ns;
use crate::tracks::{Slice, Track};
use crate::waits::Wait;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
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

/// What is known of a rank apart from its calls. It is small, and every process has that of every rank.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct RankMetadata {
    pub header: Header,
    /// Indexes [`crate::Job::hosts`].
    pub host: u32,
    /// Equal on ranks that share a clock.
    pub clock: u32,
    pub ending: Ending,
    /// The rows of each thread; the one that started MPI comes first.
    pub threads: Vec<Rows>,
    /// For a rank that did not finish.
    pub life: Option<Life>,
    /// By site: the calls whose events were not kept.
    pub totals: Vec<(SiteId, Total)>,
    /// From the end of `MPI_Init` and the tracer's start-up to the start of `MPI_Finalize`, or to the last event.
    pub active: Range<Ns>,
    /// Calls were lost somewhere in this stretch. It ends at `Ns::MAX` if the rank's last calls are unknown.
    pub lost_calls: Option<Range<Ns>>,
    /// Nothing is lost but what `MPI_Pcontrol` left out.
    pub is_only_paused: bool,
    pub pauses: Vec<Range<Ns>>,
    pub resumed: Resumed,
    /// When the rank was stopped while others were not, in order.
    pub suspensions: Vec<Range<Ns>>,
    /// The end of the tracer's start-up.
    pub started: Option<Ns>,
    /// Its latest calls may not have reached its files.
    pub is_behind: bool,
    pub notices: Vec<Notice>,
    /// Their datatypes have gaps.
    pub scattered_sites: Vec<SiteId>,
    pub sampling: Option<SamplingState>,
    /// How many threads wanted a processor much of the time.
    pub busy_threads: u32,
    pub crash: Option<Crash>,
    /// `None` unless it ran under `--check`.
    pub checked: Option<Checked>,
}

/// The fault by which a rank ended.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Crash {
    pub time: Ns,
    pub signal: i32,
    /// False if the process may have lived on.
    pub is_certain: bool,
    /// Indexes [`crate::Trace::codes`].
    pub code: u32,
}

/// The latest sign that a rank was alive.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Life {
    pub time: Ns,
    pub unix_ms: u64,
    /// How many threads could be in MPI at once.
    pub callers: u64,
    /// The process has called `exit`.
    pub is_exiting: bool,
}

/// How a rank came out of `MPI_Pcontrol`'s pauses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Resumed {
    /// At the same point of the program as the others, as far as is known.
    #[default]
    InStep,
    /// So, but it then completed a request from before that moment.
    WithOpenRequest,
    OutOfStep,
}

/// `start`, `end` and `arguments` have an entry for each [`Row`].
#[derive(Default, Serialize, Deserialize)]
pub struct Rank {
    pub metadata: RankMetadata,

    pub start: Vec<Ns>,
    pub end: Vec<Ns>,
    /// Indexes `argument_sets`.
    pub arguments: Vec<u32>,
    pub argument_sets: Vec<Arguments>,
    /// Only those that say what a collective received; the rest have become `operations`.
    pub operands: Vec<Operand>,
    pub polls: Vec<Polls>,
    /// The blocking calls whose arguments give a source or tag that they had left open.
    pub wildcards: Vec<(Row, Wildcards)>,
    pub annotations: Vec<(Row, Annotation)>,
    /// Each test that ends a spin, with the spin's first row.
    pub spins: Vec<(Row, Row)>,
    /// For a rank that did not finish. A call in progress lasts until the last sign of life.
    pub last_calls: Vec<LastCall>,

    pub tracks: Vec<Track>,
    /// Of all threads outside MPI calls, in order of time.
    pub samples: Vec<Sample>,
    /// Times, and how long the main thread had waited for a processor by then.
    pub queued: Vec<(Ns, Ns)>,
    /// Times, and how long a fixed piece of work took the main thread before then.
    pub probes: Vec<(Ns, Ns)>,
    /// In order of time.
    pub resources: Vec<Resources>,

    pub operations: Operations,
    /// In order of rows, as are the next two.
    pub arrivals: Vec<Arrival>,
    pub dependencies: Vec<Dependency>,
    pub waits: Vec<Wait>,
}

impl Deref for Rank {
    type Target = RankMetadata;

    #[inline]
    fn deref(&self) -> &RankMetadata {
        &self.metadata
    }
}

impl DerefMut for Rank {
    fn deref_mut(&mut self) -> &mut RankMetadata {
        &mut self.metadata
    }
}

impl RankMetadata {
    /// It went on with totals only, or untraced.
    pub fn has_stopped_events(&self) -> bool {
        !self.totals.is_empty() || self.ending == Ending::Stopped
    }

    /// Whether its samples tell what it did while it had no processor, too.
    pub fn has_thread_states(&self) -> bool {
        matches!(self.sampling, Some(SamplingState::On | SamplingState::Refused(_)))
    }

    /// It has ended MPI, and the trace has every call.
    pub fn is_over_and_whole(&self) -> bool {
        self.ending == Ending::Finalized && self.lost_calls.is_none()
    }

    pub fn has_recorded_its_end(&self) -> bool {
        self.ending == Ending::Finalized && self.lost_calls.as_ref().is_none_or(|lost_calls| lost_calls.end != Ns::MAX)
    }

    #[inline]
    pub fn thread_of(&self, row: Row) -> usize {
        self.threads.partition_point(|rows| rows.end <= row)
    }
}

impl Rank {
    pub fn rows(&self) -> Rows {
        Rows::new(Row(0), Row(self.start.len() as u32))
    }

    #[inline]
    pub fn arguments_of(&self, row: Row) -> &Arguments {
        &self.argument_sets[self.arguments[row] as usize]
    }

    /// Whether a row is the tracer's own work, and no call of the application.
    #[inline]
    pub fn is_tracer_work(&self, row: Row) -> bool {
        self.arguments_of(row).site == SiteId::TRACER
    }

    #[inline]
    pub fn times(&self, row: Row) -> Range<Ns> {
        self.start[row]..self.end[row]
    }

    /// The rows of a thread that touch `times`.
    pub fn rows_touching(&self, thread: usize, times: &Range<Ns>) -> Rows {
        self.touching(self.threads[thread].clone(), times)
    }

    /// The same among some rows of one thread.
    #[inline]
    pub fn touching(&self, rows: Rows, times: &Range<Ns>) -> Rows {
        let within = rows.indices();
        let first = self.end[within.clone()].partition_point(|&end| end < times.start);
        let last = self.start[within].partition_point(|&start| start <= times.end);
        Rows::new(rows.start + first as u32, rows.start + last.max(first) as u32)
    }

    /// The end of the last call.
    pub fn last_event(&self) -> Ns {
        self.threads.iter().map(|rows| self.end[rows.end - 1]).max().unwrap_or(Ns::ZERO)
    }

    pub fn polls_at(&self, row: Row) -> Option<&Polls> {
        self.polls.binary_search_by_key(&row, |polls| polls.call).ok().map(|index| &self.polls[index])
    }

    pub fn is_in_progress(&self, row: Row) -> bool {
        self.last_calls.iter().any(|last| last.in_progress && last.row == row)
    }

    pub fn operands_of(&self, row: Row) -> &[Operand] {
        of_rows(&self.operands, Rows::only(row), |operand| operand.call)
    }

    #[inline]
    pub fn annotations_of(&self, row: Row) -> impl Iterator<Item = Annotation> {
        of_rows(&self.annotations, Rows::only(row), |annotation| annotation.0).iter().map(|annotation| annotation.1)
    }

    #[inline]
    pub fn arguments_for(&self, operation: &Operation) -> &Arguments {
        &self.argument_sets[operation.arguments as usize]
    }

    /// Each with its instance.
    pub fn matched_collectives(&self) -> impl Iterator<Item = (&Operation, u32)> {
        self.operations.collectives.iter().filter_map(|operation| Some((operation, operation.matched()?)))
    }

    pub fn samples_in(&self, times: &Range<Ns>) -> &[Sample] {
        let from = &self.samples[self.samples.partition_point(|sample| sample.time < times.start)..];
        &from[..from.partition_point(|sample| sample.time < times.end)]
    }

    /// The row and time at which a call began to wait: for a test that succeeds, those of the spin before it.
    #[inline]
    pub fn waiting_from(&self, row: Row) -> (Row, Ns) {
        let first = self.spins.binary_search_by_key(&row, |spin| spin.0).map_or(row, |index| self.spins[index].1);
        (first, self.start[first])
    }

    #[inline]
    pub fn spin_rows(&self, rows: Rows) -> impl Iterator<Item = Row> {
        let runs = if rows.is_empty() { &[] } else { of_rows(&self.polls, rows, |polls| polls.call) };
        runs.iter().filter(|polls| polls.spinning).map(|polls| polls.call)
    }

    /// Keeps them in order of rows.
    pub fn add_dependencies(&mut self, mut more: Vec<Dependency>) {
        if more.len() > self.dependencies.len() {
            std::mem::swap(&mut more, &mut self.dependencies);
        }
        self.dependencies.reserve_exact(more.len());
        self.dependencies.extend(more);
        self.dependencies.sort_by_key(|dependency| dependency.row);
    }

    /// Of all tracks.
    pub fn slices(&self) -> impl Iterator<Item = &Slice> {
        self.tracks.iter().flat_map(|track| &track.slices)
    }

    pub fn waits_of(&self, rows: Rows) -> &[Wait] {
        of_rows(&self.waits, rows, |wait| wait.row)
    }
}

/// The items of some rows, from a list in order of rows.
pub fn of_rows<T>(items: &[T], rows: Rows, row_of: impl Fn(&T) -> Row) -> &[T] {
    let from = &items[items.partition_point(|item| row_of(item) < rows.start)..];
    &from[..partition_near(from, 0, |item| row_of(item) < rows.end)]
}
