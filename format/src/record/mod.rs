//! Everything in a rank's file that is not an event block.
//!
//! These types are stored field by field. `frame/version_2.rs` gives each record its kind, and says how one may grow.

pub mod check;
pub mod samples;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::check::CheckRecord;
use self::samples::Samples;
use crate::events::Events;
use crate::members::Members;
use crate::ticks::Ticks;

#[derive(Clone, Debug)]
pub enum Record {
    Header(Header),
    Anchor(Anchor),
    Module(Module),
    Site(Site),
    Communicator(Communicator),
    CommunicatorName {
        comm: u32,
        name: String,
    },
    PingPong(PingPong),
    Totals(Totals),
    Sampling(SamplingState),
    /// From now on this thread of the operating system writes this stream of calls.
    ThreadStarted {
        thread: u32,
        stream: u32,
    },
    Samples(Samples),
    Region(Region),
    /// This instrumented function is too short to be worth recording any further.
    Throttled {
        region: u32,
    },
    Notice(Notice),
    InterpretedFunction(InterpretedFunction),
    Resources(Resources),
    Crash(Crash),
    Check(CheckRecord),
}

/// What happened to the rank or to its recording, apart from its calls. Add new variants at the end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Notice {
    /// The tracer's start-up, which follows the first call, was over at this tick.
    Started { tick: Ticks },
    /// Further calls are only counted in [`Totals`].
    EventsEnded(Shortage),
    /// Not every rank answered in time, so clocks were not measured.
    RollCallFailed,
    /// The rank is alone in its world, although this variable of its launcher gives a larger job.
    StartedAlone { variable: String, launched: u32 },
    /// The process was stopped for most of the time between these ticks.
    Suspended { from: Ticks, until: Ticks },
    /// The kernel had no room for this many samples.
    SamplesLost(u64),
    /// A thread could not be sampled, with the system's reason.
    ThreadUnsampled(String),
    /// The frames of this interpreter cannot be read.
    UnknownInterpreter(String),
    /// `ulimit -l` left room for only the innermost frames of some thread's samples.
    ShortStackCopies,
    /// The rank has so many threads that the blocked ones are looked at less often.
    ManyThreads(u32),
    /// The first derived datatype that this site used has gaps, so the MPI must pack it.
    ScatteredData { site: u32 },
}

/// Why a rank stopped keeping events.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shortage {
    /// `RANKSCOPE_MAX_SIZE`, or its default.
    SizeLimit,
    /// The rank's part of a quarter of the free space.
    ShareOfDisk,
    LowFreeSpace,
    /// A write met a full disk or a quota, and room was given back.
    DiskFull,
    /// The writer's queue was full.
    SlowStorage,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Header {
    pub rank: u32,
    pub ranks: u32,
    /// Equal on all ranks of one job.
    pub job: String,
    /// The batch system's job number, if any.
    pub batch_job: String,
    pub host: String,
    pub pid: u32,
    /// Equal on ranks that read the very same clock.
    pub clock: String,
    pub mpi: String,
    pub command: Vec<String>,
    /// The CPUs that the rank may run on.
    pub cpus: Members,
    /// How many the host has.
    pub host_cpus: u32,
    pub started_unix_s: u64,
}

/// A tick and the host's monotonic time at one instant. Two of them give the length of a tick.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Anchor {
    pub tick: Ticks,
    pub monotonic_ns: u64,
}

/// An executable or shared library.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Module {
    pub id: u32,
    pub file: ModuleFile,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ModuleFile {
    pub path: String,
    /// In hexadecimal; empty if the linker wrote none.
    pub build_id: String,
}

/// An MPI function together with the call path that led to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    pub id: u32,
    pub function: String,
    /// The caller first, `main` last.
    pub path: Vec<Frame>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Frame {
    /// An address inside an instruction, as the module's own file numbers it.
    Code { module: u32, svma: u64 },
    /// Known by name already. The line is 0 and the file empty where unknown.
    Named { function: String, file: String, line: u32 },
    /// A line of an [`InterpretedFunction`].
    Interpreted { function: u32, line: u32 },
    /// Stands for frames that could not be read.
    Cut,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CommunicatorKind {
    Communicator,
    Window,
    File,
}

/// A communicator, window or file, as one of its members sees it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Communicator {
    pub id: u32,
    /// Equal on all members, and on no other communicator.
    pub identity: u64,
    pub kind: CommunicatorKind,
    pub members: Members,
    /// The other group of an intercommunicator; otherwise empty.
    pub remote: Members,
    /// The site that made it, or 0.
    pub site: u32,
}

/// The quickest of several round trips to a rank on another clock.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct PingPong {
    pub partner: u32,
    pub sent: Ticks,
    /// The partner's tick between its receive and its reply.
    pub answered: Ticks,
    pub received: Ticks,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SamplingState {
    /// Version 1 sampled only the running function of a thread that computed.
    LeavesOnly,
    Off,
    /// Blocked threads have stacks, and running ones have none. With the system's reason.
    Refused(String),
    On,
}

/// A function of an interpreter's program.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct InterpretedFunction {
    pub id: u32,
    pub name: String,
    pub file: String,
}

/// The process's memory, and its input and output since the trace began. All are in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Resources {
    pub tick: Ticks,
    pub resident: u64,
    pub peak_resident: u64,
    /// What the host has or, if that is less, what the rank's control group may use. 0 if unknown.
    pub memory_limit: u64,
    pub is_limited_by_cgroup: bool,
    /// What remains of that limit.
    pub memory_available: u64,
    pub read: u64,
    pub written: u64,
}

/// A signal that ends the process, or in whose handler the process ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Crash {
    pub tick: Ticks,
    pub signal: i32,
    /// The faulting instruction first.
    pub stack: Vec<Frame>,
    /// False after a handler of SIGABRT has returned: `abort` then ends the process, but `raise` does not.
    pub is_certain: bool,
}

/// A part of the application that it marks itself: by a name, or by a function's address.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Region {
    pub id: u32,
    pub frame: Frame,
    /// The stack from which a named region was first begun, the innermost first.
    pub begun_at: Vec<Frame>,
}

impl Region {
    /// The time for which `MPI_Pcontrol` has turned recording off.
    pub const PAUSE: u32 = 0;
}

/// Sums over the calls whose events were not kept, for want of room.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    pub by_site: BTreeMap<u32, Total>,
    /// For each thread, the first block that is not yet counted.
    pub next_block: BTreeMap<u32, u32>,
    pub first_tick: Option<Ticks>,
    pub last_tick: Ticks,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Total {
    pub calls: u64,
    pub ticks: Ticks,
    pub bytes: u64,
    pub first_end: Ticks,
    pub last_start: Ticks,
}

impl Totals {
    pub fn add(&mut self, events: &Events) {
        let mut sums = vec![Total::default(); events.argument_sets.len()];
        let mut polls = events.polls.iter().peekable();
        for (row, &arguments) in events.arguments.iter().enumerate() {
            let sum = &mut sums[arguments as usize];
            if sum.calls == 0 {
                sum.first_end = events.end[row];
            }
            sum.calls = sum
                .calls
                .saturating_add(polls.next_if(|polls| polls.call as usize == row).map_or(1, |polls| polls.count));
            sum.ticks += events.end[row] - events.start[row];
            sum.last_start = events.start[row];
        }
        for (arguments, sum) in events.argument_sets.iter().zip(sums).filter(|(_, sum)| sum.calls > 0) {
            self.add_to_site(arguments.site, Total { bytes: arguments.bytes.saturating_mul(sum.calls), ..sum });
        }
        self.cover(events.start.first().copied(), events.end.last().copied().unwrap_or(Ticks::ZERO));
    }

    /// Blocks may come in any order.
    pub fn add_block(&mut self, thread: u32, sequence: u32, block: &[u8]) {
        let mut events = Events::default();
        events.decode(block, Ticks::ZERO);
        self.add(&events);
        self.count_blocks(thread, sequence + 1);
    }

    pub fn absorb(&mut self, other: Self) {
        other.by_site.into_iter().for_each(|(site, total)| self.add_to_site(site, total));
        other.next_block.into_iter().for_each(|(thread, next)| self.count_blocks(thread, next));
        self.cover(other.first_tick, other.last_tick);
    }

    fn add_to_site(&mut self, site: u32, more: Total) {
        let total = self.by_site.entry(site).or_insert(Total { first_end: more.first_end, ..Total::default() });
        total.calls = total.calls.saturating_add(more.calls);
        total.ticks = total.ticks.saturating_add(more.ticks);
        total.bytes = total.bytes.saturating_add(more.bytes);
        total.first_end = total.first_end.min(more.first_end);
        total.last_start = total.last_start.max(more.last_start);
    }

    fn count_blocks(&mut self, thread: u32, until: u32) {
        let next = self.next_block.entry(thread).or_default();
        *next = until.max(*next);
    }

    fn cover(&mut self, first_tick: Option<Ticks>, last_tick: Ticks) {
        self.first_tick = self.first_tick.into_iter().chain(first_tick).min();
        self.last_tick = self.last_tick.max(last_tick);
    }
}
