//! What each thread does between MPI calls: its program counter, and how much of a processor it gets.
//!
//! The watcher's thread collects them. The application's threads only take the kernel's timer interrupt.

mod perf;
mod timer;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;
use std::{fs, io, mem};

use rankscope_clock::Clock;
use rankscope_format::Ticks;
use rankscope_format::record::{Frame, Notice, Record, Sample, SamplingState, Scheduling, ThreadReport};
use rustc_hash::FxHashSet;

use self::perf::Ring;
use self::timer::Timer;
use crate::runtime::background::own_thread_id;
use crate::runtime::settings::SamplingMode;
use crate::runtime::trouble::lock;
use crate::stacks::Modules;
use crate::storage::Storage;

/// Every so many beats, and at the first few, the reports are written.
const BEATS_PER_WRITE: u64 = 10;
/// With more threads, scheduling is read only when writing.
const FEW_THREADS: usize = 8;
/// Each time that a rank has kept this many more samples, it keeps half as many from then on.
const THINNING_STEP: u64 = 1 << 15;
const MOST_THINNING: u64 = 64;

pub fn thread_ids() -> FxHashSet<u32> {
    let entries = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

/// The scheduler's counts for a thread of this process.
pub fn scheduling(thread: u32, clock: Clock) -> Option<Scheduling> {
    let text = fs::read_to_string(format!("/proc/self/task/{thread}/schedstat")).ok()?;
    let mut numbers = text.split_whitespace().map_while(|word| word.parse().ok());
    Some(Scheduling {
        tick: clock.now(),
        running_ns: numbers.next()?,
        queued_ns: numbers.next()?,
        switches: numbers.next()?,
    })
}

#[derive(Default)]
struct SampledThread {
    ring: Option<Ring>,
    _timer: Option<Timer>,
    /// Samples taken, kept or not.
    taken: u64,
    samples: Vec<Sample>,
    /// The tick of the last of those.
    last_sampled: Ticks,
    scheduling: Vec<Scheduling>,
}

pub struct Sampler {
    clock: Clock,
    storage: &'static Storage,
    modules: &'static Mutex<Modules>,
    mode: SamplingMode,
    /// The MPI's own threads.
    ignored: FxHashSet<u32>,
    threads: BTreeMap<u32, SampledThread>,
    /// The kernel's time and our tick at the last beat, which place a sample between them.
    last_reading: (u64, Ticks),
    kept: u64,
    /// Since the last report.
    lost: u64,
    has_told_unsampled: bool,
}

impl Sampler {
    /// Starts on the threads that exist.
    pub fn new(
        clock: Clock,
        storage: &'static Storage,
        modules: &'static Mutex<Modules>,
        mode: SamplingMode,
        ignored: FxHashSet<u32>,
    ) -> Self {
        let refusal = match mode {
            SamplingMode::Auto => {
                Ring::open(own_thread_id()).err().map(|error| SamplingState::Refused(error.to_string()))
            }
            SamplingMode::Timer => timer::install(clock).err().map(|error| SamplingState::Refused(error.to_string())),
            SamplingMode::Off => Some(SamplingState::Off),
        };
        let mode = if refusal.is_some() { SamplingMode::Off } else { mode };
        storage.record(&Record::Sampling(refusal.unwrap_or(SamplingState::On)));
        let last_reading = (perf::kernel_time_ns(), clock.now());
        let mut sampler = Self {
            clock,
            storage,
            modules,
            mode,
            ignored,
            threads: BTreeMap::new(),
            last_reading,
            kept: 0,
            lost: 0,
            has_told_unsampled: false,
        };
        sampler.watch_new_threads();
        sampler.read_scheduling();
        sampler
    }

    pub fn ignore(&mut self, thread: u32) {
        self.ignored.insert(thread);
    }

    /// Returns how many threads the application has.
    pub fn beat(&mut self, beat: u64, is_last: bool) -> u64 {
        self.drain();
        let alive = self.watch_new_threads();
        let writes = is_last
            || beat.is_power_of_two()
            || beat.is_multiple_of(BEATS_PER_WRITE)
            || alive.len() < self.threads.len();
        if writes || self.threads.len() <= FEW_THREADS {
            self.read_scheduling();
        }
        if writes {
            self.write();
            self.threads.retain(|thread, _| alive.contains(thread));
        }
        alive.len() as u64
    }

    /// Returns the threads that are alive.
    fn watch_new_threads(&mut self) -> FxHashSet<u32> {
        let alive: FxHashSet<u32> = thread_ids().difference(&self.ignored).copied().collect();
        for &thread in &alive {
            if !self.threads.contains_key(&thread) {
                let watched = self.start_sampling(thread).unwrap_or_else(|error| {
                    // The thread may have ended since it was listed.
                    let is_alive = Path::new(&format!("/proc/self/task/{thread}")).exists();
                    if is_alive
                        && error.raw_os_error() != Some(libc::ESRCH)
                        && !mem::replace(&mut self.has_told_unsampled, true)
                    {
                        self.storage.notice(Notice::ThreadUnsampled(error.to_string()));
                    }
                    SampledThread::default()
                });
                self.threads.insert(thread, watched);
            }
        }
        alive
    }

    fn start_sampling(&self, thread: u32) -> io::Result<SampledThread> {
        Ok(SampledThread {
            ring: (self.mode == SamplingMode::Auto).then(|| Ring::open(thread)).transpose()?,
            _timer: (self.mode == SamplingMode::Timer).then(|| Timer::start(thread)).transpose()?,
            ..SampledThread::default()
        })
    }

    fn thinning(&self) -> u64 {
        (1 << (self.kept / THINNING_STEP).min(32)).min(MOST_THINNING)
    }

    /// Takes the new samples, and finds their modules while those are loaded.
    pub fn drain(&mut self) {
        let (earlier, now) = (self.last_reading, (perf::kernel_time_ns(), self.clock.now()));
        self.last_reading = now;
        let ticks_per_ns = now.1.saturating_sub(earlier.1).as_f64() / now.0.saturating_sub(earlier.0).max(1) as f64;
        let thinning = self.thinning();
        let keep = |watched: &mut SampledThread, tick: Ticks, address| {
            watched.taken += 1;
            if watched.taken.is_multiple_of(thinning)
                && let Some(Frame::Code { module, svma }) = lock(self.modules).frame_at(address)
            {
                let after = tick.0.wrapping_sub(mem::replace(&mut watched.last_sampled, tick).0);
                watched.samples.push(Sample { after, module, svma });
            }
        };
        for watched in self.threads.values_mut() {
            let (samples, lost) = watched.ring.as_mut().map(Ring::drain).unwrap_or_default();
            self.lost += lost;
            for (time_ns, address) in samples {
                let tick = Ticks(
                    now.1.0.saturating_add_signed(((time_ns as i64 - now.0 as i64) as f64 * ticks_per_ns) as i64),
                );
                keep(watched, tick, address);
            }
        }
        self.lost += timer::drain(|thread, tick, address| {
            self.threads.get_mut(&thread).into_iter().for_each(|watched| keep(watched, tick, address))
        });
    }

    fn read_scheduling(&mut self) {
        for (&thread, watched) in &mut self.threads {
            watched.scheduling.extend(scheduling(thread, self.clock));
        }
    }

    fn write(&mut self) {
        let period_ns =
            self.thinning() * if self.mode == SamplingMode::Timer { timer::PERIOD_NS } else { perf::PERIOD_NS };
        let mut reports = Vec::new();
        for (&thread, watched) in &mut self.threads {
            let (samples, scheduling) = (mem::take(&mut watched.samples), mem::take(&mut watched.scheduling));
            self.kept += samples.len() as u64;
            watched.last_sampled = Ticks::ZERO;
            reports.push(ThreadReport { thread, period_ns, samples, scheduling });
        }
        self.storage.record_with_events(&Record::Threads(reports));
        if let lost @ 1.. = mem::take(&mut self.lost) {
            self.storage.record_with_events(&Record::Notice(Notice::SamplesLost(lost)));
        }
    }
}
