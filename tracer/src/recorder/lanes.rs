//! A lane is one sequence of calls that do not overlap, with all that the hot path needs to record them.
//!
//! A thread has one lane, and more only if coroutines make it enter a call while another is in progress. Whoever
//! writes to a lane must hold it, which keeps out signal handlers, and user-level threads that have moved elsewhere.

use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering, compiler_fence};
use std::sync::{Mutex, OnceLock};

use rankscope_abi::Abi;
use rankscope_clock::Clock;
use rankscope_format::record::Record;
use rankscope_format::stream::Stream;
use rankscope_format::{Arguments, Ticks, limits};

use super::process::Process;
use crate::mpi::communicators::CommunicatorCache;
use crate::mpi::datatypes::TypeSizes;
use crate::runtime::background::own_thread_id;
use crate::runtime::guard::guarded;
use crate::runtime::state;
use crate::runtime::thread_words::{self, FIRST_LANE};
use crate::runtime::trouble::{self, lock};
use crate::sources::regions::LaneRegions;
use crate::stacks::SiteCache;
use crate::storage::OwnedSlot;

pub struct Lane {
    pub clock: Clock,
    pub abi: Abi,
    pub process: &'static Process,
    pub stream: Stream<OwnedSlot>,
    pub paths: SiteCache,
    pub communicators: CommunicatorCache,
    pub type_sizes: TypeSizes,
    pub regions: LaneRegions,
    /// Kept between calls, so that long arrays of requests and statuses need no allocation.
    pub handles: Vec<u64>,
    pub statuses: Vec<u64>,
    pub checked_handles: Vec<usize>,
    /// Slow work of ours followed the real call, and has yet to be recorded as overhead.
    pub has_unrecorded_overhead: bool,
    pub is_in_checked_call: bool,
    unloads_seen: usize,
    number: u32,
}

/// Values of [`LaneLock::state`]. Any other even value is the stack pointer of the call in progress.
/// An odd one is an idle lane: the [`state::word`] for which it is ready, or [`IDLE`].
const HELD_BY_OWNER: usize = 0;
const HELD_BY_OTHER_THREAD: usize = 2;
const IDLE: usize = usize::MAX;

/// Never freed.
pub struct LaneLock {
    state: AtomicUsize,
    /// The same thread's next lane.
    next: OnceLock<&'static LaneLock>,
    lane: UnsafeCell<Lane>,
}

// SAFETY: the lane is reached only through `HeldLane`, of which there is one at a time outside real calls.
unsafe impl Sync for LaneLock {}

static LANES: Mutex<Lanes> = Mutex::new(Lanes { count: 0, unused: Vec::new() });

struct Lanes {
    count: u32,
    /// The first lanes of threads that have ended. New threads continue them, so churn costs no memory.
    unused: Vec<&'static LaneLock>,
}

impl LaneLock {
    #[inline(always)]
    pub fn first_of_thread() -> Option<&'static Self> {
        // SAFETY: the word starts as zero, and holds nothing but a lane.
        unsafe { (thread_words::get::<FIRST_LANE>() as *const Self).as_ref() }
    }

    pub fn and_following(&'static self) -> impl Iterator<Item = &'static Self> {
        std::iter::successors(Some(self), |lane| lane.next.get().copied())
    }

    /// The thread's first lane, if it is idle and nothing has changed since its last call.
    #[inline(always)]
    pub fn hold_if_ready() -> Option<HeldLane> {
        let state = state::word();
        Self::first_of_thread().filter(|lane| lane.state.load(Ordering::Acquire) == state).map(|lane| lane.take(state))
    }

    /// Only the owner takes an idle lane, so a plain store will do.
    #[inline(always)]
    fn take(&'static self, state_after: usize) -> HeldLane {
        self.state.store(HELD_BY_OWNER, Ordering::Relaxed);
        compiler_fence(Ordering::SeqCst);
        HeldLane { lock: self, state_after }
    }

    /// For the lane's own thread. `None` if that is holding it already, and was interrupted.
    #[inline]
    pub fn hold(&'static self) -> Option<HeldLane> {
        loop {
            match self.state.load(Ordering::Acquire) {
                HELD_BY_OWNER => return None,
                HELD_BY_OTHER_THREAD => std::thread::yield_now(),
                idle if idle % 2 == 1 => return Some(self.take(idle)),
                in_call if self.exchange(in_call, HELD_BY_OWNER) => {
                    return Some(HeldLane { lock: self, state_after: in_call });
                }
                _ => {}
            }
        }
    }

    fn exchange(&self, from: usize, to: usize) -> bool {
        self.state.compare_exchange(from, to, Ordering::Acquire, Ordering::Relaxed).is_ok()
    }

    /// The stack pointer of the call in progress.
    pub fn call_in_progress(&self) -> Option<usize> {
        Some(self.state.load(Ordering::Acquire)).filter(|&state| state % 2 == 0 && state > HELD_BY_OTHER_THREAD)
    }

    #[cold]
    fn take_back_slowly(&'static self) {
        let mut own = Self::first_of_thread().into_iter().flat_map(Self::and_following);
        let holder = if own.any(|lane| std::ptr::eq(lane, self)) { HELD_BY_OWNER } else { HELD_BY_OTHER_THREAD };
        loop {
            let state = self.state.load(Ordering::Relaxed);
            if state != HELD_BY_OWNER && state != HELD_BY_OTHER_THREAD && self.exchange(state, holder) {
                return;
            }
            std::thread::yield_now();
        }
    }

    /// Gives the calling thread its first lane. None of its calls may start before `now`.
    pub fn attach(process: &'static Process, now: Ticks, slot: Option<OwnedSlot>) -> Option<&'static Self> {
        let unused = lock(&LANES).unused.pop();
        let first = unused.or_else(|| Self::new(process, now, slot))?;
        thread_words::set::<FIRST_LANE>(std::ptr::from_ref(first) as usize);
        process.storage.record_with_events(&Record::ThreadStarted {
            thread: own_thread_id(),
            stream: first.hold()?.lane().number,
        });
        release_at_thread_exit();
        Some(first)
    }

    /// Gives this lane's thread one more.
    pub fn extend(&'static self, process: &'static Process) -> Option<&'static Self> {
        let new = Self::new(process, process.clock.now(), None)?;
        process.has_coroutines.store(true, Ordering::Relaxed);
        Some(self.and_following().last()?.next.get_or_init(|| new))
    }

    fn new(process: &'static Process, now: Ticks, first_slot: Option<OwnedSlot>) -> Option<&'static Self> {
        let mut lanes = lock(&LANES);
        if lanes.count == limits::THREADS {
            trouble::stop(format_args!("more than {} threads or coroutines call MPI at once", limits::THREADS));
            return None;
        }
        lanes.count += 1;
        let (number, slot) = first_slot.map(|slot| (0, slot)).or_else(|| process.storage.add_slot())?;
        let lane = Lane {
            clock: process.clock,
            abi: process.mpi.abi.clone(),
            process,
            stream: Stream::new(slot, now, process.poll_timing),
            paths: SiteCache::new(&process.sites),
            communicators: CommunicatorCache::new(&process.communicators),
            type_sizes: TypeSizes::new(process.library),
            regions: LaneRegions::default(),
            handles: Vec::new(),
            statuses: Vec::new(),
            checked_handles: Vec::new(),
            has_unrecorded_overhead: false,
            is_in_checked_call: false,
            unloads_seen: state::unloads(),
            number,
        };
        Some(Box::leak(Box::new(Self { state: IDLE.into(), next: OnceLock::new(), lane: lane.into() })))
    }
}

/// Through a POSIX key, whose destructors `exit` does not run: `MPI_Finalize` may come from `atexit`.
fn release_at_thread_exit() {
    extern "C" fn release(_: *mut libc::c_void) {
        let first = LaneLock::first_of_thread();
        thread_words::set::<FIRST_LANE>(0);
        if let Some(first) = first.filter(|_| state::is_recording()) {
            guarded(|| lock(&LANES).unused.push(first));
        }
    }
    static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
    let create = || {
        let mut key = 0;
        // SAFETY: `key` is writable, and `release` lasts as long as the process.
        (unsafe { libc::pthread_key_create(&raw mut key, Some(release)) } == 0).then_some(key)
    };
    if let Some(key) = *KEY.get_or_init(create) {
        // SAFETY: the key was created above. Any value but null has its destructor run.
        unsafe { libc::pthread_setspecific(key, std::ptr::dangling()) };
    }
}

/// Releases its lane when dropped, even as an error handler's exception passes.
pub struct HeldLane {
    lock: &'static LaneLock,
    state_after: usize,
}

impl HeldLane {
    #[inline(always)]
    pub fn lane(&mut self) -> LaneRef<'_> {
        LaneRef(self.lock, PhantomData)
    }

    /// Whether a call is in progress in this lane, as when the holder is a callback.
    pub fn is_in_call(&self) -> bool {
        self.state_after.is_multiple_of(2)
    }

    /// Marks the lane as idle once it is released. While [`state::word`] equals `ready_for`, calls take it unchecked.
    pub fn leave_idle(&mut self, ready_for: Option<usize>) {
        self.state_after = ready_for.unwrap_or(IDLE);
    }
}

impl Drop for HeldLane {
    #[inline(always)]
    fn drop(&mut self) {
        self.lock.state.store(self.state_after, Ordering::Release);
    }
}

/// Like `&mut Lane`, but it can be given up for the length of a real call.
pub struct LaneRef<'a>(&'static LaneLock, PhantomData<&'a mut Lane>);

impl LaneRef<'_> {
    #[inline(always)]
    pub fn reborrow(&mut self) -> LaneRef<'_> {
        LaneRef(self.0, PhantomData)
    }

    /// Lends the lane to callbacks and signal handlers while `call` runs.
    #[inline(always)]
    pub fn during<T>(&mut self, stack_pointer: usize, call: impl FnOnce() -> T) -> T {
        let lock = self.0;
        lock.state.store(stack_pointer, Ordering::Release);
        let result = call();
        if LaneLock::first_of_thread().is_some_and(|first| std::ptr::eq(first, lock)) {
            lock.state.store(HELD_BY_OWNER, Ordering::Relaxed);
        } else {
            lock.take_back_slowly();
        }
        compiler_fence(Ordering::SeqCst);
        result
    }
}

impl Deref for LaneRef<'_> {
    type Target = Lane;

    #[inline(always)]
    fn deref(&self) -> &Lane {
        // SAFETY: the lane is held, and `during` ends all borrows before it lets anyone else hold it.
        unsafe { &*self.0.lane.get() }
    }
}

impl DerefMut for LaneRef<'_> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Lane {
        // SAFETY: as for `deref`.
        unsafe { &mut *self.0.lane.get() }
    }
}

impl Lane {
    /// Other code may come to lie at the addresses of a library that was closed.
    #[inline]
    pub fn forget_unloaded_code(&mut self) {
        let unloads = state::unloads();
        if self.unloads_seen != unloads {
            self.unloads_seen = unloads;
            self.forget_code();
        }
    }

    #[cold]
    fn forget_code(&mut self) {
        guarded(|| {
            self.paths.clear();
            self.regions.functions.clear();
        });
    }

    #[cold]
    pub fn flush(&mut self) {
        let (storage, number) = (self.process.storage, self.number);
        self.stream.flush(|block| {
            guarded(|| storage.block(number, &block));
        });
    }

    /// Between the operands of a call.
    #[inline(always)]
    pub fn flush_if_full(&mut self) {
        if self.stream.is_full() {
            self.flush();
            self.has_unrecorded_overhead = true;
        }
    }

    /// After a call that ended at `end`: flushes a full block, and records any slow work since then as the
    /// tracer's, so that it does not count as the application's.
    #[inline(always)]
    pub fn flush_and_record_overhead(&mut self, end: Ticks) {
        if self.stream.is_full() | self.has_unrecorded_overhead {
            self.record_overhead(end);
        }
    }

    #[cold]
    pub fn record_overhead(&mut self, started: Ticks) {
        self.flush_if_full();
        self.stream.call(Arguments::at(Arguments::TRACER_SITE), None, started, self.clock.now());
        self.has_unrecorded_overhead = false;
        self.flush_if_full();
    }
}
