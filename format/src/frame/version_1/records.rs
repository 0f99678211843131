//! The records as version 1 stored them. Never change these types: the order of their variants and fields is the
//! format. [`crate::record`] says what they mean.

use std::collections::BTreeMap;

use serde::Deserialize;

#[derive(Deserialize)]
pub enum Record {
    Header(Header),
    Anchor(Anchor),
    Module(Module),
    Site(Site),
    Communicator(Communicator),
    CommunicatorName { comm: u32, name: String },
    PingPong(PingPong),
    Finished { blocks: Vec<u32> },
    Totals(Totals),
    Sampling(SamplingState),
    ThreadStarted { thread: u32, stream: u32 },
    Threads(Vec<ThreadReport>),
    Region(Region),
    Throttled { region: u32 },
}

#[derive(Deserialize)]
pub struct Header {
    pub rank: u32,
    pub ranks: u32,
    pub job: String,
    pub batch_job: String,
    pub host: String,
    pub pid: u32,
    pub clock: String,
    pub mpi: String,
    pub command: Vec<String>,
    pub cpus: Members,
    pub host_cpus: u32,
    pub started_unix_s: u64,
}

#[derive(Deserialize)]
pub struct Anchor {
    pub tick: u64,
    pub monotonic_ns: u64,
}

#[derive(Deserialize)]
pub struct Module {
    pub id: u32,
    pub file: ModuleFile,
}

#[derive(Deserialize)]
pub struct ModuleFile {
    pub path: String,
    pub build_id: String,
}

#[derive(Deserialize)]
pub struct Site {
    pub id: u32,
    pub function: String,
    pub path: Vec<Frame>,
}

#[derive(Deserialize)]
pub enum Frame {
    Code { module: u32, svma: u64 },
    Named { function: String, file: String, line: u32 },
}

#[derive(Deserialize)]
pub enum CommunicatorKind {
    Communicator,
    Window,
    File,
}

#[derive(Deserialize)]
pub struct Communicator {
    pub id: u32,
    pub identity: u64,
    pub kind: CommunicatorKind,
    pub members: Members,
    pub remote: Members,
    pub site: u32,
}

#[derive(Deserialize)]
pub struct PingPong {
    pub partner: u32,
    pub sent: u64,
    pub answered: u64,
    pub received: u64,
}

#[derive(Deserialize)]
pub enum SamplingState {
    On,
    Off,
    Refused(String),
}

#[derive(Deserialize)]
pub struct ThreadReport {
    pub thread: u32,
    pub period_ns: u64,
    pub samples: Vec<Sample>,
    pub scheduling: Vec<Scheduling>,
}

#[derive(Deserialize)]
pub struct Sample {
    pub after: u64,
    pub module: u32,
    pub svma: u64,
}

#[derive(Deserialize)]
pub struct Scheduling {
    pub tick: u64,
    pub running_ns: u64,
    pub queued_ns: u64,
    pub switches: u64,
}

#[derive(Deserialize)]
pub struct Region {
    pub id: u32,
    pub frame: Frame,
}

#[derive(Deserialize)]
pub struct Totals {
    pub by_site: BTreeMap<u32, Total>,
    pub next_block: BTreeMap<u32, u32>,
    pub first_tick: Option<u64>,
    pub last_tick: u64,
}

#[derive(Deserialize)]
pub struct Total {
    pub calls: u64,
    pub ticks: u64,
    pub bytes: u64,
    pub first_end: u64,
    pub last_start: u64,
}

/// Runs, each as its first number, its stride, and the length of the list up to its end.
#[derive(Deserialize)]
pub struct Members(pub Vec<(i32, i32, u32)>);
