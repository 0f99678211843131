//! Accounts for each nanosecond of one thread: on a processor, waiting for one, or blocked.
//!
//! The kernel's counts say how long each was. Samples and looks say only where, so missing a short block loses no time.

use rankscope_clock::Clock;
use rankscope_format::Ticks;
use rankscope_format::record::samples::{Sample, ThreadReport, ThreadState};

use super::blocked::Blocked;
use super::perf::Ring;
use super::queue_log::QueueLog;
use super::scheduler::{self, CpuClock};
use super::table::SampleTable;
use super::timer::Timer;
use crate::stacks::memory::Fetched;
use crate::stacks::{Capture, python};

pub const WEIGHT_UNIT_NS: u64 = 1 << 16;
/// Less time than this is carried over to a later look.
const LEAST_NS: i64 = 2_000_000;
/// One look may stand for this many intervals. Three times as much that no look explains is unknown.
const REACH: i64 = 3;

/// A block is over before a look can read it.
const BRIEF_NS: u64 = 150_000;
const USUAL_INTERVAL_NS: i64 = 10_000_000;

/// What gives stacks to a thread's time on a processor.
#[derive(Default)]
pub enum Source {
    /// It has hardly run so far.
    #[default]
    NotYet,
    Timer(Timer),
    Perf(Ring),
    Refused,
}

/// What a look at all threads shares.
pub struct Look<'a> {
    pub clock: Clock,
    pub now_ns: u64,
    pub table: &'a mut SampleTable,
    pub capture: &'a mut Capture,
}

/// The system call that most samples have found since no time was unclaimed, by Boyer and Moore's majority vote.
#[derive(Default)]
struct UsualCall {
    stack: u32,
    file: String,
    lead: u32,
}

/// Where the last look found a thread.
#[derive(Clone, Copy, Default, PartialEq)]
enum Found {
    #[default]
    Running,
    BlockedInMpi,
    /// With its code.
    Blocked(u32),
}

/// Since the wait for a processor was last shared out.
#[derive(Default)]
struct Running {
    cpu_ns: u64,
    /// The part of that which samples found outside MPI, and the tick and stack of the latest.
    sampled_ns: u64,
    latest: (Ticks, u32),
    queued_ns: u64,
}

pub struct WatchedThread {
    id: u32,
    pub source: Source,
    looked_ns: u64,
    cpu_ns: u64,
    kernel_ns: u64,
    queued_ns: u64,
    switches: u64,
    /// Time on a processor, and off it, that no sample stands for yet.
    unclaimed_cpu_ns: i64,
    unclaimed_off_ns: i64,
    found: Found,
    running: Running,
    usual_call: UsualCall,
    /// With weights in nanoseconds.
    samples: Vec<Sample>,
    queue_log: QueueLog,
}

/// How a thread spent the time since the look before.
#[derive(Default)]
pub struct Spent {
    pub cpu_ns: u64,
    pub queued_ns: u64,
}

impl WatchedThread {
    pub fn new(id: u32, clock: Clock) -> Self {
        let reading = scheduler::scheduling(id, clock);
        Self {
            id,
            source: Source::NotYet,
            looked_ns: scheduler::monotonic_ns(),
            cpu_ns: CpuClock::Exact.read_ns(id).unwrap_or(0),
            kernel_ns: scheduler::user_and_kernel_ns(id)[1],
            queued_ns: reading.map_or(0, |reading| reading.queued_ns),
            switches: reading.map_or(0, |reading| reading.switches),
            unclaimed_cpu_ns: 0,
            unclaimed_off_ns: 0,
            found: Found::Running,
            running: Running::default(),
            usual_call: Default::default(),
            samples: Vec::new(),
            queue_log: QueueLog::new(reading),
        }
    }

    pub fn add(
        &mut self,
        table: &mut SampleTable,
        tick: Ticks,
        weight: u64,
        stack: u32,
        state: ThreadState,
        file: String,
    ) {
        if state.uses_processor() {
            (self.running.sampled_ns, self.running.latest) = (self.running.sampled_ns + weight, (tick, stack));
        }
        if state == ThreadState::Kernel && stack != 0 {
            match &mut self.usual_call {
                usual if usual.stack == stack => usual.lead += 1,
                usual if usual.lead > 0 => usual.lead -= 1,
                usual => *usual = UsualCall { stack, file: file.clone(), lead: 1 },
            }
        }
        self.samples.push(Sample { tick, weight, code: table.code(stack, state, file) });
    }

    /// For time in which the whole process was stopped.
    pub fn skip_until(&mut self, now_ns: u64) {
        self.looked_ns = now_ns;
    }

    pub fn python_state(&self) -> Option<usize> {
        python::interpreter()?.state_of(self.id)
    }

    pub fn look(&mut self, look: &mut Look) -> Spent {
        let Some(cpu_ns) = CpuClock::Exact.read_ns(self.id) else { return Spent::default() };
        let ran = cpu_ns.saturating_sub(std::mem::replace(&mut self.cpu_ns, cpu_ns));
        let interval = look.now_ns.saturating_sub(std::mem::replace(&mut self.looked_ns, look.now_ns));
        if ran == 0 && self.found != Found::Running {
            if let Found::Blocked(code) = self.found {
                self.stay_blocked(code, look.clock.now(), interval);
            }
            return Spent::default();
        }
        self.found = Found::Running;
        self.claim_cpu_time(look, ran);
        self.unclaimed_off_ns = (self.unclaimed_off_ns + interval as i64 - ran as i64).max(-2 * LEAST_NS);
        let switches_before = self.switches;
        let queued_ns = if self.unclaimed_off_ns >= LEAST_NS { self.claim_queued_time(look) } else { 0 };
        self.share_out_queued_time(look, ran, queued_ns);
        let are_blocks_brief = interval.saturating_sub(ran) < BRIEF_NS * self.switches.saturating_sub(switches_before);
        let reach = REACH * (interval as i64).max(USUAL_INTERVAL_NS);
        if self.unclaimed_off_ns >= LEAST_NS {
            self.claim_blocked_time(look, if ran == 0 { i64::MAX } else { reach });
        }
        // A thread that has not run may be queuing, which the kernel counts only afterwards.
        if ran > 0 {
            self.claim_unseen_time(look, reach, are_blocks_brief);
        }
        Spent { cpu_ns: ran, queued_ns }
    }

    /// Looks miss blocks of microseconds. Those add up only in a call that is made so often that samples find it.
    fn claim_unseen_time(&mut self, look: &mut Look, reach: i64, are_blocks_brief: bool) {
        let (stack, file, kept) = match &self.usual_call {
            _ if self.unclaimed_off_ns < LEAST_NS => return self.usual_call = Default::default(),
            UsualCall { stack, file, lead: 2.. } if are_blocks_brief && self.unclaimed_off_ns > reach / 3 => {
                (*stack, file.clone(), LEAST_NS)
            }
            _ if self.unclaimed_off_ns > 3 * reach => (0, String::new(), 2 * reach),
            _ => return,
        };
        let unseen = std::mem::replace(&mut self.unclaimed_off_ns, kept) - kept;
        self.usual_call.lead = self.usual_call.lead.min(1);
        self.add(look.table, look.clock.now(), unseen as u64, stack, ThreadState::Unknown, file);
    }

    fn stay_blocked(&mut self, code: u32, tick: Ticks, interval: u64) {
        let before = self.samples.pop_if(|last| last.code == code).map_or(0, |last| last.weight);
        self.samples.push(Sample { tick, weight: before + interval, code });
    }

    /// For what the thread's source does not see.
    fn claim_cpu_time(&mut self, look: &mut Look, ran: u64) {
        let python_state = match self.source {
            Source::Timer(_) => return,
            _ if ran == 0 => return,
            _ => self.python_state(),
        };
        self.unclaimed_cpu_ns += ran as i64;
        if self.unclaimed_cpu_ns < LEAST_NS {
            return;
        }
        let (all, tick, kernel_ns) = (
            std::mem::take(&mut self.unclaimed_cpu_ns) as u64,
            look.clock.now(),
            scheduler::user_and_kernel_ns(self.id)[1],
        );
        let in_kernel = kernel_ns.saturating_sub(self.kernel_ns).min(all);
        self.kernel_ns += in_kernel;
        let frames = python_state.map_or(&[][..], |state| look.capture.python_stack(state, &mut Fetched::default()));
        let stack = look.table.stack(frames).unwrap_or(0);
        let in_user =
            if matches!(self.source, Source::Perf(_)) && python_state.is_none() { 0 } else { all - in_kernel };
        for (state, weight) in [(ThreadState::Kernel, in_kernel), (ThreadState::Computing, in_user)] {
            if weight > 0 {
                self.add(look.table, tick, weight, stack, state, String::new());
            }
        }
    }

    fn claim_queued_time(&mut self, look: &mut Look) -> u64 {
        let Some(reading) = scheduler::scheduling(self.id, look.clock) else { return 0 };
        self.switches = reading.switches;
        let queued = reading.queued_ns.saturating_sub(self.queued_ns);
        if queued < LEAST_NS as u64 / 2 {
            return 0;
        }
        (self.queued_ns, self.unclaimed_off_ns) = (reading.queued_ns, self.unclaimed_off_ns - queued as i64);
        queued
    }

    /// The kernel takes the processor away wherever the thread runs, so the wait is shared like the CPU time: between
    /// MPI, and the code that samples have found.
    fn share_out_queued_time(&mut self, look: &mut Look, ran: u64, queued: u64) {
        (self.running.cpu_ns, self.running.queued_ns) = (self.running.cpu_ns + ran, self.running.queued_ns + queued);
        if self.running.cpu_ns >= USUAL_INTERVAL_NS as u64 {
            let Running { cpu_ns, sampled_ns, latest: (tick, stack), queued_ns } = std::mem::take(&mut self.running);
            let weight = (queued_ns as f64 * (sampled_ns as f64 / cpu_ns as f64).min(2.0)) as u64;
            if weight > 0 {
                self.add(look.table, tick, weight, stack, ThreadState::Queued, String::new());
            }
        }
    }

    fn claim_blocked_time(&mut self, look: &mut Look, most_ns: i64) {
        let (cpu_before, tick) = (CpuClock::Exact.read_ns(self.id), look.clock.now());
        let found = Blocked::of(self.id);
        let (frames, state, file) = match &found {
            Ok(None) => return,
            Ok(Some(blocked)) => {
                if blocked.is_in_io_uring() && matches!(self.source, Source::Timer(_) | Source::NotYet) {
                    self.source = Source::Refused;
                }
                let (mut stack, mut other) = (Fetched::default(), Fetched::default());
                let (state, file) = blocked.state_and_file(&mut other);
                (look.capture.stack(blocked.registers, self.python_state(), &mut stack, &mut other), state, file)
            }
            Err(_) => (&[][..], ThreadState::Unknown, String::new()),
        };
        // What was read holds together if the thread has not run meanwhile, or is in the very same call again.
        let has_run = CpuClock::Exact.read_ns(self.id) != cpu_before;
        if cpu_before.is_none() || (has_run && Blocked::of(self.id).ok() != found.ok()) {
            return;
        }
        let weight = self.unclaimed_off_ns.min(most_ns);
        self.unclaimed_off_ns -= weight;
        let code = look.table.stack(frames).map(|stack| look.table.code(stack, state, file));
        self.samples.extend(code.map(|code| Sample { tick, weight: weight as u64, code }));
        if !has_run && cpu_before == Some(self.cpu_ns) {
            self.found = code.map_or(Found::BlockedInMpi, Found::Blocked);
        }
    }

    /// A thread that has not run since the last reading has nothing new to say.
    pub fn read_scheduling(&mut self, clock: Clock, is_wanted: bool) {
        let has_run = self.queue_log.latest.is_some_and(|latest| latest.running_ns < self.cpu_ns);
        if has_run || (is_wanted && self.found == Found::Running) {
            scheduler::scheduling(self.id, clock).into_iter().for_each(|it| self.queue_log.add(it, is_wanted));
        }
    }

    /// `None` if there is nothing to say. Also gives the number of samples.
    pub fn take_report(&mut self, are_numbers_void: bool) -> Option<(ThreadReport, usize)> {
        if are_numbers_void {
            (self.found, self.running, self.usual_call) = Default::default();
        }
        let (mut samples, scheduling) = (std::mem::take(&mut self.samples), self.queue_log.take());
        samples.iter_mut().for_each(|sample| sample.weight = (sample.weight + WEIGHT_UNIT_NS / 2) / WEIGHT_UNIT_NS);
        let count = samples.len();
        (count > 0 || !scheduling.is_empty()).then(|| (ThreadReport::new(self.id, samples, scheduling), count))
    }
}
