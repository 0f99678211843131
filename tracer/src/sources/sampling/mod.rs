//! What each thread does between MPI calls: its stack, and its state.
//!
//! A running thread is sampled by `timer` or, on older kernels, by `perf`. The watcher collects those samples, and
//! looks at blocked threads itself.

mod blocked;
mod files;
mod perf;
mod queue_log;
mod rate;
pub mod scheduler;
mod speed;
mod table;
mod thread;
mod timer;

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;
use std::{io, mem};

use rankscope_clock::Clock;
use rankscope_format::Ticks;
use rankscope_format::record::samples::{Samples, ThreadState};
use rankscope_format::record::{Notice, Record, SamplingState};
use rustc_hash::FxHashSet;

use self::perf::{Ring, RingSize};
use self::rate::{Rate, SHORTEST_PERIOD_NS};
use self::scheduler::{CpuClock, OWN_THREAD};
use self::table::SampleTable;
use self::thread::{Look, Source, WEIGHT_UNIT_NS, WatchedThread};
use self::timer::Timer;
use crate::runtime::background::own_thread_id;
use crate::runtime::settings::SamplingMode;
use crate::stacks::memory::Fetched;
use crate::stacks::{self, Capture, Modules, python};
use crate::storage::Storage;

/// With more threads, scheduling is read only when writing.
const FEW_THREADS: usize = 8;
/// These bound the memory. Further threads still have states, and stacks while they are blocked.
const MOST_TIMERS: usize = 256;
const MOST_FULL_RINGS: usize = 16;
/// A thread that runs less between two looks is an idle member of a pool.
const RUNS_NS: u64 = 200_000;

#[derive(Clone, Copy, PartialEq)]
enum Method {
    Timer,
    Perf,
    /// Only blocked threads have stacks.
    Neither,
    Off,
}

impl Method {
    /// By the clock that stamps its samples.
    fn kernel_time_ns(self) -> u64 {
        if self == Self::Perf { perf::kernel_time_ns() } else { scheduler::monotonic_ns() }
    }
}

pub struct Sampler {
    clock: Clock,
    storage: &'static Storage,
    method: Method,
    /// The MPI's own threads, and ours.
    ignored: FxHashSet<u32>,
    /// The one that started MPI.
    main_thread: u32,
    threads: BTreeMap<u32, WatchedThread>,
    table: SampleTable,
    /// Made by the watcher, to keep the application's start short.
    capture: Option<Capture>,
    rate: Rate,
    /// The kernel's time and our tick at the last drain, and the rate between them.
    drained: (u64, Ticks),
    ticks_per_ns: f64,
    /// The monotonic time and the watcher's CPU time at the last look.
    looked_ns: (u64, u64),
    /// Since the last write: the time of all busy threads, and the samples that found no room.
    busy_ns: u64,
    lost: u64,
    /// Of the main thread's processor: those since the last beat, and a typical one for each beat since the last write.
    new_probes: Vec<u32>,
    probes: Vec<(Ticks, u32)>,
    /// Each kind of notice is given once.
    told: Vec<mem::Discriminant<Notice>>,
}

impl Sampler {
    /// Starts on the calling thread. `is_in_mpi` is asked in a signal handler, about the thread that runs it.
    pub fn new(
        clock: Clock,
        storage: &'static Storage,
        modules: &'static Mutex<Modules>,
        (mode, is_in_mpi): (SamplingMode, fn() -> bool),
        ignored: FxHashSet<u32>,
    ) -> Self {
        let main_thread = own_thread_id();
        let timer = || timer::install(clock, is_in_mpi).map(|()| Method::Timer);
        let perf = || Ring::open(main_thread, SHORTEST_PERIOD_NS, RingSize::SMALL).map(|_| Method::Perf);
        let (method, state) = match mode {
            SamplingMode::Auto if timer::cuts_no_call_short() => timer().or_else(|_| perf()),
            SamplingMode::Auto | SamplingMode::Perf => perf(),
            SamplingMode::Timer => timer(),
            SamplingMode::Off => Ok(Method::Off),
        }
        .map_or_else(
            |error| (Method::Neither, SamplingState::Refused(error.to_string())),
            |method| (method, if method == Method::Off { SamplingState::Off } else { SamplingState::On }),
        );
        storage.record(&Record::Sampling(state));
        stacks::refresh_unwind_tables();
        let mut sampler = Self {
            clock,
            storage,
            method,
            ignored,
            main_thread,
            threads: BTreeMap::new(),
            table: SampleTable::new(modules),
            capture: None,
            rate: Rate::default(),
            drained: (method.kernel_time_ns(), clock.now()),
            ticks_per_ns: 1.0,
            looked_ns: (scheduler::monotonic_ns(), 0),
            busy_ns: 0,
            lost: 0,
            new_probes: Vec::new(),
            probes: Vec::new(),
            told: Vec::new(),
        };
        sampler.watch_new_threads();
        sampler.start_source(main_thread);
        sampler
    }

    pub fn ignore(&mut self, thread: u32) {
        self.ignored.insert(thread);
    }

    pub fn skip_suspension(&mut self) {
        let now_ns = scheduler::monotonic_ns();
        self.threads.values_mut().for_each(|thread| thread.skip_until(now_ns));
    }

    pub fn forget_addresses(&mut self) {
        self.table.forget_addresses();
    }

    /// Looks at each thread, and returns how long to wait before the next look.
    pub fn look(&mut self) -> Duration {
        if self.method == Method::Off {
            return Duration::MAX;
        }
        self.drain();
        stacks::refresh_unwind_tables();
        let now_ns = scheduler::monotonic_ns();
        let capture = self.capture.get_or_insert_default();
        let mut look = Look { clock: self.clock, now_ns, table: &mut self.table, capture };
        let (mut cpu_ns, mut queued_ns, mut started) = (0, 0, Vec::new());
        for (&id, thread) in &mut self.threads {
            let spent = thread.look(&mut look);
            cpu_ns += spent.cpu_ns;
            queued_ns += if id == self.main_thread { spent.queued_ns } else { 0 };
            started.extend((matches!(thread.source, Source::NotYet) && spent.cpu_ns >= RUNS_NS).then_some(id));
        }
        started.into_iter().for_each(|id| self.start_source(id));
        let own_cpu_ns = CpuClock::Exact.read_ns(OWN_THREAD).unwrap_or(0);
        let before = mem::replace(&mut self.looked_ns, (now_ns, own_cpu_ns));
        let interval_ns = now_ns.saturating_sub(before.0).max(1);
        self.busy_ns += cpu_ns.max(interval_ns);
        self.rate.note_look(own_cpu_ns.saturating_sub(before.1), queued_ns as f64 / interval_ns as f64);
        self.rate.pause().min(if self.method == Method::Perf { perf::LONGEST_PAUSE } else { Duration::MAX })
    }

    /// Returns how many threads the application has.
    pub fn beat(&mut self, writes: bool) -> u64 {
        let alive = self.watch_new_threads();
        if alive.len() > MOST_TIMERS && self.method != Method::Off {
            self.tell_once(Notice::ManyThreads(alive.len() as u32));
        }
        self.probes.extend(speed::take_typical(&mut self.new_probes).map(|ticks| (self.clock.now(), ticks)));
        let writes = writes || alive.len() < self.threads.len();
        if writes || self.threads.len() <= FEW_THREADS {
            self.threads.values_mut().for_each(|thread| thread.read_scheduling(self.clock, writes));
        }
        if writes {
            self.write();
            for id in Vec::from_iter(self.threads.keys().copied().filter(|id| !alive.contains(id))) {
                self.threads.remove(&id);
                python::interpreter().inspect(|interpreter| interpreter.set_state(id, None));
            }
        }
        // At the shortest period it fires on every tick anyway.
        let is_slowed = self.rate.period_ns() > SHORTEST_PERIOD_NS;
        for thread in self.threads.values().filter(|_| writes || (is_slowed && alive.len() <= FEW_THREADS)) {
            if let Source::Timer(timer) = &thread.source {
                timer.set_period(self.rate.period_ns());
            }
        }
        alive.len() as u64
    }

    /// Returns the threads that are alive.
    fn watch_new_threads(&mut self) -> FxHashSet<u32> {
        let alive = &scheduler::thread_ids() - &self.ignored;
        for &id in &alive {
            self.threads.entry(id).or_insert_with(|| WatchedThread::new(id, self.clock));
        }
        alive
    }

    fn start_source(&mut self, id: u32) {
        let is_sampled = |thread: &&WatchedThread| matches!(thread.source, Source::Timer(_) | Source::Perf(_));
        let sampled = self.threads.values().filter(is_sampled).count();
        let ring = |size| Ring::open(id, SHORTEST_PERIOD_NS, size).map(Source::Perf);
        let source = match self.method {
            Method::Neither | Method::Off => Ok(Source::Refused),
            _ if sampled == MOST_TIMERS => Err(io::Error::other(format!("more than {MOST_TIMERS} threads are busy"))),
            Method::Timer => Timer::start(id, self.rate.period_ns()).map(Source::Timer),
            Method::Perf => match (sampled < MOST_FULL_RINGS).then(|| ring(RingSize::FULL)) {
                Some(Ok(source)) => Ok(source),
                _ => ring(RingSize::SMALL).inspect(|_| self.tell_once(Notice::ShortStackCopies)),
            },
        };
        let source = source.unwrap_or_else(|error| {
            // The thread may have ended since it was listed.
            if CpuClock::Exact.read_ns(id).is_some() {
                self.tell_once(Notice::ThreadUnsampled(error.to_string()));
            }
            Source::Refused
        });
        self.threads.entry(id).and_modify(|thread| thread.source = source);
    }

    fn tell_once(&mut self, notice: Notice) {
        if !self.told.contains(&mem::discriminant(&notice)) {
            self.told.push(mem::discriminant(&notice));
            self.storage.notice(notice);
        }
    }

    /// Takes the new samples, and finds their modules while those are loaded.
    pub fn drain(&mut self) {
        let now = (self.method.kernel_time_ns(), self.clock.now());
        let earlier = mem::replace(&mut self.drained, now);
        let ticks_per_ns = now.1.saturating_sub(earlier.1).as_f64() / now.0.saturating_sub(earlier.0).max(1) as f64;
        // After a very short interval that rate is mostly noise.
        let ticks_per_ns = if now.0.saturating_sub(earlier.0) > 1_000_000 { ticks_per_ns } else { self.ticks_per_ns };
        self.ticks_per_ns = ticks_per_ns;
        let tick_at = |time_ns: u64| {
            Ticks(now.1.0.saturating_add_signed(((time_ns as i64 - now.0 as i64) as f64 * ticks_per_ns) as i64))
        };
        if self.method == Method::Perf {
            return self.drain_rings(tick_at);
        }
        self.lost += timer::drain(|sample, frames, file| {
            python::interpreter().inspect(|interpreter| interpreter.set_state(sample.thread, sample.python_state));
            self.new_probes.extend((sample.thread == self.main_thread).then_some(sample.probe_ticks));
            let tick = if self.clock == Clock::Counter { Ticks(sample.time) } else { tick_at(sample.time) };
            if let Some((thread, stack)) = self.threads.get_mut(&sample.thread).zip(self.table.stack(frames)) {
                thread.add(&mut self.table, tick, sample.weight_ns, stack, sample.state, file);
            }
        });
    }

    /// A ring's period is fixed, so the rate is kept by leaving samples out.
    fn drain_rings(&mut self, tick_at: impl Fn(u64) -> Ticks) {
        let period_ns = self.rate.period_ns();
        for thread in self.threads.values_mut() {
            // The watcher reads Python's frames later, and must not join them to these.
            let is_python = thread.python_state().is_some();
            let (Source::Perf(ring), mut taken) = (&mut thread.source, Vec::new()) else { continue };
            self.lost += ring.drain(|time_ns, registers, mut copy| {
                if !is_python && time_ns % period_ns < SHORTEST_PERIOD_NS {
                    let capture = self.capture.get_or_insert_default();
                    let frames = capture.stack(registers, None, &mut copy, &mut Fetched::default());
                    taken.extend(self.table.stack(frames).map(|stack| (tick_at(time_ns), stack)));
                }
            });
            for (tick, stack) in taken {
                thread.add(&mut self.table, tick, period_ns, stack, ThreadState::Computing, String::new());
            }
        }
    }

    fn write(&mut self) {
        let (definitions, are_numbers_void) = self.table.take_definitions();
        let reports = self.threads.values_mut().filter_map(|thread| thread.take_report(are_numbers_void));
        let (threads, counts): (_, Vec<usize>) = reports.unzip();
        let (weight_unit_ns, probes) = (WEIGHT_UNIT_NS as u32, mem::take(&mut self.probes));
        let record = Record::Samples(Samples { weight_unit_ns, threads, probes, ..definitions });
        let bytes = self.storage.record_with_events(&record);
        self.rate.note_write(counts.iter().sum(), bytes, mem::take(&mut self.busy_ns) as f64 / 1e9);

        if let lost @ 1.. = mem::take(&mut self.lost) {
            self.storage.record_with_events(&Record::Notice(Notice::SamplesLost(lost)));
        }
    }
}
