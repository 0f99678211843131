//! Builds traces through the real encoder, with no MPI. A tick is a nanosecond.
//!
//! ```
//! use rankscope_format::{Function, synthetic::Job};
//!
//! let mut job = Job::new(2);
//! job.rank(0).at("produce", "app.c", 10).call(Function::Send, 500..510).peer(1).bytes(8);
//! job.rank(1).at("consume", "app.c", 20).call(Function::Recv, 100..520).peer(0);
//! let files = job.finish(600);
//! assert_eq!(rankscope_format::read_rank(&files[1]).unwrap().events.start, [0, 100, 600].map(rankscope_format::Ticks));
//! ```

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::path::Path;

use indexmap::IndexSet;

use crate::function::Function;
use crate::index::IndexWriter;
use crate::item::{Arguments, CommRank};
use crate::live::{HeapSlot, Life, Slot};
use crate::members::Members;
use crate::reader::RankFiles;
use crate::record::samples::{Sample, SampledCode, Samples, StackNode, ThreadReport, ThreadState};
use crate::record::{Anchor, Communicator, CommunicatorKind, Frame, Header, Record, Region, SamplingState, Site};
use crate::stream::{PollTiming, Stream};
use crate::ticks::Ticks;
use crate::{folder, frame};

const POLL_TIMING: PollTiming = PollTiming { spin_gap: Ticks(500), longest_run: Ticks(1_000_000) };

/// A job whose ranks share a clock and spend their first nanosecond in `MPI_Init`.
pub struct Job {
    ranks: Vec<Rank>,
    comms: u32,
}

impl Job {
    pub fn new(ranks: u32) -> Self {
        let initialised = |rank| {
            let mut rank = Rank::new(Header { rank, ranks, host: "host".into(), ..Header::default() });
            rank.call(Function::Init, 0..1);
            rank
        };
        Self::of((0..ranks).map(initialised).collect())
    }

    pub fn of(ranks: Vec<Rank>) -> Self {
        Self { ranks, comms: Arguments::WORLD }
    }

    pub fn rank(&mut self, rank: u32) -> &mut Rank {
        &mut self.ranks[rank as usize]
    }

    /// Defines a communicator, window or file on all its members, for [`Call::comm`].
    pub fn comm(&mut self, kind: CommunicatorKind, members: &[i32], remote: &[i32]) -> u32 {
        self.comms += 1;
        let id = self.comms;
        for (own, other) in [(members, remote), (remote, members)] {
            let (members, remote) = (own.iter().copied().collect(), other.iter().copied().collect());
            let comm = Record::Communicator(Communicator { id, identity: id.into(), kind, members, remote, site: 0 });
            own.iter().filter(|&&rank| rank >= 0).for_each(|&rank| self.rank(rank as u32).record(&comm));
        }
        id
    }

    /// Has every rank enter `MPI_Finalize` at `tick`.
    pub fn finish(mut self, tick: u64) -> Vec<RankFiles> {
        for rank in &mut self.ranks {
            rank.call(Function::Finalize, tick..tick + 1);
        }
        self.close()
    }

    pub fn close(self) -> Vec<RankFiles> {
        self.ranks.into_iter().map(Rank::close).collect()
    }

    /// Leaves the files as SIGKILL would.
    pub fn kill(self) -> Vec<RankFiles> {
        self.ranks.into_iter().map(Rank::kill).collect()
    }
}

/// Writes one rank's files into an existing folder.
pub fn write(folder: &Path, rank: u32, files: &RankFiles) -> io::Result<()> {
    if !files.live.is_empty() {
        std::fs::write(folder::live_file(folder, rank), &files.live)?;
    }
    std::fs::write(folder::trace_file(folder, rank), &files.trace)
}

/// One rank's file. Give each thread's calls in the order of time.
pub struct Rank {
    file: Vec<u8>,
    threads: Vec<Stream<HeapSlot>>,
    thread: usize,
    path: Vec<Frame>,
    sites: HashMap<Vec<Frame>, HashMap<Function, u32>>,
    site_count: u32,
    regions: HashMap<String, u32>,
    nodes: IndexSet<StackNode>,
    codes: IndexSet<SampledCode>,
    samples: Vec<Sample>,
    probes: Vec<(Ticks, u32)>,
}

impl Rank {
    pub fn new(header: Header) -> Self {
        let mut rank = Self {
            file: Vec::new(),
            threads: Vec::new(),
            thread: 0,
            path: Vec::new(),
            sites: HashMap::new(),
            site_count: 0,
            regions: HashMap::new(),
            nodes: IndexSet::new(),
            codes: IndexSet::new(),
            samples: Vec::new(),
            probes: Vec::new(),
        };
        let (id, members) = (Arguments::WORLD, Members::world(header.ranks));
        frame::put_file_start(&mut rank.file);
        rank.record(&Record::Header(header));
        for tick in [0, 1_000_000_000] {
            rank.record(&Record::Anchor(Anchor { tick: Ticks(tick), monotonic_ns: tick }));
        }
        let (kind, remote) = (CommunicatorKind::Communicator, Members::default());
        rank.record(&Record::Communicator(Communicator { id, identity: id.into(), kind, members, remote, site: 0 }));
        rank.record(&Record::CommunicatorName { comm: id, name: "MPI_COMM_WORLD".into() });
        rank.thread(0);
        rank
    }

    pub fn record(&mut self, record: &Record) {
        frame::put_record(&mut self.file, record);
    }

    /// Sets the thread of the calls that follow.
    pub fn thread(&mut self, thread: usize) -> &mut Self {
        while self.threads.len() <= thread {
            self.threads.push(Stream::new(HeapSlot::default(), Ticks::ZERO, POLL_TIMING));
        }
        self.thread = thread;
        self
    }

    /// Sets the place of the calls that follow.
    pub fn at(&mut self, function: &str, file: &str, line: u32) -> &mut Self {
        self.on_path(vec![Frame::Named { function: function.into(), file: file.into(), line }])
    }

    pub fn on_path(&mut self, path: Vec<Frame>) -> &mut Self {
        self.path = path;
        self
    }

    fn site(&mut self, function: Function) -> u32 {
        if let Some(&site) = self.sites.get(&self.path).and_then(|sites| sites.get(&function)) {
            return site;
        }
        self.site_count += 1;
        let id = self.site_count;
        self.sites.entry(self.path.clone()).or_default().insert(function, id);
        self.record(&Record::Site(Site { id, function: function.name().into(), path: self.path.clone() }));
        id
    }

    /// A call on the world, written when the returned value is dropped.
    pub fn call(&mut self, function: Function, ticks: Range<u64>) -> Call<'_> {
        let arguments = Arguments { comm: Arguments::WORLD, ..Arguments::at(self.site(function)) };
        Call { rank: self, arguments, handle: None, ticks, awaited: None }
    }

    /// A call that never returns, waiting for these requests if it takes any.
    pub fn enter(&mut self, function: Function, tick: u64, awaited: &[u64]) -> Call<'_> {
        let mut call = self.call(function, tick..tick);
        call.awaited = Some(awaited.to_vec());
        call
    }

    /// The beginning or end of a region, in the order of time with the thread's calls.
    pub fn mark(&mut self, name: &str, is_end: bool, tick: u64) {
        let id = self.regions.get(name).copied().unwrap_or(self.regions.len() as u32 + 1);
        if self.regions.insert(name.into(), id).is_none() {
            self.record(&Record::Region(Region {
                id,
                frame: Frame::Named { function: name.into(), file: String::new(), line: 0 },
                begun_at: Vec::new(),
            }));
        }
        self.write(|stream| stream.mark(id, is_end, Ticks(tick)));
    }

    /// A sample of the first thread at the current place. It stands for the `weight` of time up to `tick`.
    pub fn sample(&mut self, state: ThreadState, tick: u64, weight: u64) {
        let node =
            |caller, frame: &Frame| self.nodes.insert_full(StackNode { caller, frame: frame.clone() }).0 as u32 + 1;
        let stack = self.path.iter().rev().fold(0, node);
        let code = self.codes.insert_full(SampledCode { stack, state, file: String::new() }).0 as u32;
        self.samples.push(Sample { tick: Ticks(tick), weight, code });
    }

    /// The tracer's fixed piece of work took `ticks` up to `tick`.
    pub fn probe_speed(&mut self, tick: u64, ticks: u32) {
        self.probes.push((Ticks(tick), ticks));
    }

    fn write_samples(&mut self) {
        const THREAD: u32 = 1;
        let threads = vec![ThreadReport::new(THREAD, std::mem::take(&mut self.samples), Vec::new())];
        let (nodes, codes) = (self.nodes.drain(..).collect(), self.codes.drain(..).collect());
        self.record(&Record::Sampling(SamplingState::On));
        self.record(&Record::ThreadStarted { thread: THREAD, stream: 0 });
        let probes = std::mem::take(&mut self.probes);
        self.record(&Record::Samples(Samples {
            nodes,
            codes,
            weight_unit_ns: 1,
            threads,
            probes,
            ..Samples::default()
        }));
    }

    /// Polls that fail, starting every `period` and each lasting `inside`.
    pub fn poll(&mut self, function: Function, ticks: Range<u64>, period: usize, inside: u64) {
        let site = self.site(function);
        for start in ticks.step_by(period) {
            self.write(|stream| stream.failed_poll(site, Arguments::NO_COMM, Ticks(start), Ticks(start + inside)));
        }
    }

    /// Polls that fail, as one row.
    pub fn run_of_polls(&mut self, function: Function, ticks: Range<u64>, count: u64, spinning: bool) {
        let site = self.site(function);
        self.write(|stream| stream.run_of_polls(site, Ticks(ticks.start), Ticks(ticks.end), count, spinning));
    }

    /// Time that the tracer took for itself.
    pub fn tracer_work(&mut self, ticks: Range<u64>) {
        self.write(|stream| {
            stream.call(Arguments::at(Arguments::TRACER_SITE), None, Ticks(ticks.start), Ticks(ticks.end))
        });
    }

    /// Recording stops, or resumes.
    pub fn pause(&mut self, is_end: bool, tick: u64) {
        self.write(|stream| stream.mark(Region::PAUSE, is_end, Ticks(tick)));
    }

    fn write(&mut self, item: impl FnOnce(&mut Stream<HeapSlot>)) {
        item(&mut self.threads[self.thread]);
        if self.threads[self.thread].is_full() {
            self.end_block();
        }
    }

    /// Ends the current thread's block and returns the place of its frame in the file.
    pub fn end_block(&mut self) -> Range<usize> {
        let at = self.file.len();
        self.threads[self.thread].flush(|block| frame::put_block(&mut self.file, self.thread as u32, &block));
        at..self.file.len()
    }

    pub fn close(mut self) -> RankFiles {
        if !self.samples.is_empty() {
            self.write_samples();
        }
        for thread in 0..self.threads.len() {
            self.thread(thread).end_block();
        }
        let mut index = IndexWriter::default();
        index.note_appended(frame::FILE_START_BYTES as u64, &self.file[frame::FILE_START_BYTES..]);
        index.put_end(&mut self.file, 0, &self.threads.iter().map(Stream::blocks_written).collect::<Vec<_>>());
        RankFiles { trace: self.file, ..RankFiles::default() }
    }

    /// Notes that the rank is still alive.
    pub fn live_until(&mut self, life: Life) {
        self.threads[0].slot().header().note_life(life);
    }

    pub fn kill(self) -> RankFiles {
        let live = self.threads.iter().flat_map(|stream| stream.slot().to_bytes()).collect();
        RankFiles { trace: self.file, live, ..RankFiles::default() }
    }
}

pub struct Call<'a> {
    rank: &'a mut Rank,
    arguments: Arguments,
    handle: Option<u64>,
    ticks: Range<u64>,
    awaited: Option<Vec<u64>>,
}

impl Call<'_> {
    pub fn comm(&mut self, comm: u32) -> &mut Self {
        self.arguments.comm = comm;
        self
    }

    pub fn peer(&mut self, peer: impl Into<CommRank>) -> &mut Self {
        self.arguments.peer = peer.into();
        self
    }

    pub fn tag(&mut self, tag: i32) -> &mut Self {
        self.arguments.tag = tag;
        self
    }

    pub fn bytes(&mut self, bytes: u64) -> &mut Self {
        self.arguments.bytes = bytes;
        self
    }

    /// The request or message that the call makes.
    pub fn handle(&mut self, handle: u64) -> &mut Self {
        self.handle = Some(handle);
        self
    }

    /// A request or message that the call starts, completes, frees or cancels.
    pub fn on(&mut self, handle: u64) -> &mut Self {
        self.operand(Arguments::operand(), Some(handle))
    }

    /// A request that the call completes, with its status.
    pub fn on_with_status(&mut self, handle: u64, peer: impl Into<CommRank>, tag: i32) -> &mut Self {
        self.operand(Arguments { peer: peer.into(), tag, ..Arguments::operand() }, Some(handle))
    }

    /// What a send-receive or a collective receives, or a member of a one-sided group. Set the communicator first.
    pub fn from(&mut self, peer: impl Into<CommRank>, tag: i32, bytes: u64) -> &mut Self {
        self.operand(
            Arguments { comm: self.arguments.comm, peer: peer.into(), tag, bytes, ..Arguments::operand() },
            None,
        )
    }

    /// An operation that the call starts, spelled out as if `function` had started it. Without a handle, the call
    /// also completes it. This is for traces that do not say which earlier call prepared the operation.
    pub fn starts(&mut self, function: Function, operation: Arguments, handle: Option<u64>) -> &mut Self {
        let site = self.rank.site(function);
        self.operand(Arguments { site, ..operation }, handle)
    }

    fn operand(&mut self, operand: Arguments, handle: Option<u64>) -> &mut Self {
        self.rank.write(|stream| stream.operand(operand, handle));
        self
    }
}

impl Drop for Call<'_> {
    fn drop(&mut self) {
        self.rank.write(|stream| match &self.awaited {
            Some(awaited) => {
                stream.awaiting(awaited);
                stream.enter(self.arguments, Ticks(self.ticks.start));
            }
            None => stream.call(self.arguments, self.handle, Ticks(self.ticks.start), Ticks(self.ticks.end)),
        });
    }
}
