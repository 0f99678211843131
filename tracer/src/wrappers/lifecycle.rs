//! Start-up and shut-down.
//!
//! Idle → Starting (inside the first `MPI_Init` or `MPI_Session_init`) → Started; a forked child is Forked.
//! Whether a started rank records is a separate matter: after an error it still takes part in the final clock
//! measurement, which the other hosts expect.

use std::ffi::c_int;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use rankscope_abi::{Handle, Mpi, loader};
use rankscope_clock::{Clock, Leaders};
use rankscope_format::function::Role;
use rankscope_format::record::{Anchor, CommunicatorKind, Notice, Record};
use rankscope_format::stream::PollTiming;
use rankscope_format::{Arguments, Class, Function, Members, Ticks};
use rustc_hash::FxHashSet;

use super::recording::Recording;
use super::{requests, untimely};
use crate::checks;
use crate::linking::invocation::Invocation;
use crate::mpi::communicators::{Groups, Origin};
use crate::recorder::lanes::{HeldLane, LaneLock};
use crate::recorder::process::{self, Process};
use crate::recorder::{crash, watcher, wrong_launcher};
use crate::runtime::guard::{self, guarded, guarded_with_signals};
use crate::runtime::settings::{self, Settings};
use crate::runtime::trouble::{self, lock};
use crate::runtime::{job, state};
use crate::sources::sampling::scheduler;
use crate::stacks::python;
use crate::storage::folder::TraceFile;
use crate::storage::{self, OwnedSlot, Storage, roll_call};

const IDLE: u8 = 0;
const STARTING: u8 = 1;
const STARTED: u8 = 2;
const FORKED: u8 = 3;
static PHASE: AtomicU8 = AtomicU8::new(IDLE);

static MPI: OnceLock<Mpi> = OnceLock::new();
static LEADERS: Mutex<Option<(Leaders, Clock)>> = Mutex::new(None);

const SPIN_GAP: Duration = Duration::from_nanos(500);
const LONGEST_POLL_RUN: Duration = Duration::from_millis(1);
/// The first two anchors are at least this far apart.
const SHORTEST_CALIBRATION: Duration = Duration::from_millis(2);

pub(super) fn is_idle() -> bool {
    PHASE.load(Ordering::Acquire) == IDLE
}

/// For a forked child. One that was forked before MPI started may yet be a rank itself.
pub fn leave_to_parent() {
    if PHASE.load(Ordering::Acquire) != IDLE {
        PHASE.store(FORKED, Ordering::Release);
    }
    state::end_recording();
}

/// Handles a call made while nothing is recorded, which includes the first `MPI_Init`.
pub fn unrecorded(call: Invocation) -> c_int {
    let starts = || PHASE.compare_exchange(IDLE, STARTING, Ordering::AcqRel, Ordering::Acquire).is_ok();
    if call.function.class() == Class::Init && starts() {
        return init(call);
    }
    if call.function == Function::Finalize && PHASE.load(Ordering::Acquire) == STARTED {
        measure_clocks_at_end();
    }
    if call.function == Function::Abort {
        flush_before_abort();
    }
    call.forward()
}

fn init(call: Invocation) -> c_int {
    let prepared = guarded(|| {
        trouble::catch_panics();
        untimely::find_library(call.return_address);
        let mpi = Mpi::used_by(call.return_address).inspect_err(|error| {
            if job::seems_first_rank() {
                trouble::say(format_args!("the job runs untraced: {error}"));
            }
        });
        let (mpi, settings) = (mpi.ok()?, Settings::from_environment());
        Some((MPI.get_or_init(|| mpi), scheduler::thread_ids(), settings.clock.anchor(), settings))
    });
    let result = call.forward();
    guarded_with_signals(|| {
        let (mpi, threads_before, entered, settings) = prepared.flatten().filter(|_| result == 0)?;
        let (returned, foreign_threads) = (settings.clock.now(), &scheduler::thread_ids() - &threads_before);
        StartUp { call: &call, mpi, settings: &settings, entered, returned }.run(foreign_threads)
    });
    PHASE.store(STARTED, Ordering::Release);
    result
}

fn session_of(call: &Invocation, mpi: &Mpi) -> Option<Handle> {
    // SAFETY: the argument points to a session handle, which the real call reads or has written.
    call.pointer(Role::session).map(|session| unsafe { mpi.abi.handle_at(session, 0) })
}

/// What follows the first real `MPI_Init` or `MPI_Session_init`.
struct StartUp<'a> {
    call: &'a Invocation,
    mpi: &'static Mpi,
    settings: &'a Settings,
    entered: Anchor,
    returned: Ticks,
}

impl StartUp<'_> {
    fn run(&self, foreign_threads: FxHashSet<u32>) -> Option<()> {
        let (mpi, clock, session) = (self.mpi, self.settings.clock, session_of(self.call, self.mpi));
        let (rank, ranks) = mpi.with_world_group(session, |world| mpi.group_rank_and_size(world))?;
        let (rank, ranks) = (rank as u32, ranks as u32);
        let give_up = |error| {
            let reason = storage::cannot_write(&self.settings.folder, &error);
            trouble::say(format_args!("rank {rank} runs on untraced: {reason}"))
        };
        let header = job::header(mpi, clock, rank, ranks);
        // Starting a session is local, so there is no moment at which all ranks could measure their clocks.
        let mut trace_file = TraceFile::new(&self.settings.folder, &header, session.is_some()).map_err(give_up).ok()?;
        if rank == 0 {
            self.settings.warn(&trace_file.folder);
        }
        let written = trace_file.write_header(header);
        let is_everyone = (session.is_none() && ranks > 1).then(|| roll_call::attend(&trace_file.folder, rank, ranks));
        // Whatever has failed, a rank that answered the roll call takes part in this, and in the barrier below.
        let leads = (is_everyone == Some(true)).then(|| Leaders::start(mpi, clock)).flatten();
        let measured = leads.and_then(|(leaders, measured)| {
            *lock(&LEADERS) = Some((leaders, clock));
            measured
        });

        let sharers = (is_everyone == Some(false)).then(|| trace_file.ranks_on_local_disk()).flatten().unwrap_or(ranks);
        let opened =
            written.and_then(|()| open(mpi, self.settings, self.entered, trace_file, sharers)).map_err(give_up).ok();
        let held = opened.and_then(|(process, slot)| {
            measured.inspect(|&measured| process.storage.record(&Record::PingPong(measured)));
            if is_everyone == Some(false) {
                process.storage.notice(Notice::RollCallFailed);
            }
            self.begin_recording(process, slot, session, ranks, foreign_threads)
        });
        // Otherwise a rank whose start-up took longer would come late to the application's first message.
        if is_everyone == Some(true) {
            mpi.barrier(mpi.abi.comm_world);
        }
        let (mut held, tick) = (held?, clock.now());
        held.lane().stream.call(Arguments::at(Arguments::TRACER_SITE), None, self.returned, tick);
        held.lane().process.storage.notice(Notice::Started { tick });
        Some(())
    }

    fn begin_recording(
        &self,
        process: &'static Process,
        slot: OwnedSlot,
        session: Option<Handle>,
        ranks: u32,
        foreign_threads: FxHashSet<u32>,
    ) -> Option<HeldLane> {
        if ranks == 1 {
            wrong_launcher::check_started_alone(process);
        }
        read_own_code_ahead();
        if let Err(version) = python::find_interpreter() {
            process.storage.notice(Notice::UnknownInterpreter(version));
        }
        python::interpreter().inspect(|interpreter| interpreter.publish_own_state());
        crash::watch_faults();
        add_session(process, session);
        register_predefined(process, ranks);
        // A rank's first use of its parent may be to disconnect, when it is too late to ask for the members.
        if let Some(parent) = session.is_none().then(|| self.mpi.parent()).flatten() {
            process.communicators.name(
                process.communicators.register_unseen((CommunicatorKind::Communicator, parent)),
                "MPI_COMM_PARENT".into(),
            );
        }
        let mut held = LaneLock::attach(process, self.entered.tick, Some(slot))?.hold()?;
        let mut lane = held.lane();
        if let Some(site) = lane.paths.site_of(self.call, || ()) {
            lane.stream.call(Arguments::at(site.id()), None, self.entered.tick, self.returned);
        }
        if settings::is_checking() {
            checks::begin(process, session.is_none());
        }
        state::start_recording();
        watcher::start(process, foreign_threads);
        Some(held)
    }
}

pub(super) fn open(
    mpi: &'static Mpi,
    settings: &Settings,
    entered: Anchor,
    trace_file: TraceFile,
    sharers: u32,
) -> std::io::Result<(&'static Process, OwnedSlot)> {
    let (rank, clock) = (trace_file.rank, settings.clock);
    let (storage, slot) = Storage::open(trace_file, sharers, settings.max_bytes)?;
    let since = |anchor: Anchor| Duration::from_nanos(anchor.monotonic_ns - entered.monotonic_ns);
    std::thread::sleep(SHORTEST_CALIBRATION.saturating_sub(since(clock.anchor())));
    let now = clock.anchor();
    let ticks =
        |duration: Duration| Ticks(((now.tick - entered.tick).as_f64() * duration.div_duration_f64(since(now))) as u64);
    let poll_timing = PollTiming { spin_gap: ticks(SPIN_GAP), longest_run: ticks(LONGEST_POLL_RUN) };
    let process = Process::install(mpi, rank, settings, poll_timing, storage);
    process.storage.record(&Record::Anchor(entered));
    process.storage.record(&Record::Anchor(now));
    Ok((process, slot))
}

/// Pages this library in now. If its file system stalled later, a page fault would stall the application's call.
fn read_own_code_ahead() {
    let own = loader::own_span();
    // SAFETY: the advice changes nothing that can be seen.
    unsafe { libc::madvise(own.start as *mut _, own.len(), libc::MADV_WILLNEED) };
}

fn add_session(process: &Process, session: Option<Handle>) {
    process.library.add_session(session);
    if process.library.is_concurrent() {
        requests::want_statuses();
    }
}

/// The world comes first, which makes it [`Arguments::WORLD`].
fn register_predefined(process: &Process, ranks: u32) {
    let (abi, rank) = (&process.mpi.abi, process.rank);
    for (name, comm, local, own_rank) in [
        ("MPI_COMM_WORLD", abi.comm_world, Members::world(ranks), rank as usize),
        ("MPI_COMM_SELF", abi.comm_self, [rank as i32].into_iter().collect(), 0),
    ] {
        let groups = Groups { local, own_rank, ..Groups::default() };
        let known = process.communicators.register((CommunicatorKind::Communicator, comm), groups, Origin::default());
        process.communicators.name(known.id, name.into());
    }
}

/// A further session, or the world after a session.
pub fn init_again(recording: &mut Recording) -> c_int {
    if recording.forward() {
        let (process, session) = (recording.lane.process, session_of(&recording.call, recording.mpi()));
        recording.as_overhead(|_| {
            add_session(process, session);
            watcher::start(process, FxHashSet::default());
        });
    }
    recording.finish()
}

pub fn finalize(recording: &mut Recording) -> c_int {
    let process = recording.lane.process;
    let session = session_of(&recording.call, process.mpi);
    if session.is_none() {
        recording.arguments.comm = Arguments::WORLD;
    }
    let succeeded = recording.forward_after(|| {
        if session.is_none() {
            measure_clocks_at_end();
        }
    });
    let result = recording.finish();
    guarded_with_signals(|| {
        let mut open = lock(&process.library.sessions);
        open.retain(|&other| !succeeded || other != session);
        if !open.is_empty() {
            return;
        }
        watcher::stop();
        process.storage.record(&Record::Anchor(process.clock.anchor()));
        if settings::is_checking() {
            checks::checker().note_leaks(process);
        }
        // After the last session another may start, so the files stay open until the process ends.
        if session.is_none() {
            state::end_recording();
            // So they do for a call that comes too late.
            if settings::is_checked_process() { process.storage.flush() } else { process.storage.close() }
        }
    });
    result
}

pub fn abort(recording: &mut Recording) -> c_int {
    recording.forward_after(flush_before_abort);
    recording.finish()
}

fn flush_before_abort() {
    crash::note_ending();
    process::recording().map(|process| guarded_with_signals(|| process.storage.flush()));
}

fn measure_clocks_at_end() {
    guarded_with_signals(|| {
        let (mut leaders, clock) = lock(&LEADERS).take()?;
        let measured = leaders.measure(MPI.get()?, clock);
        leaders.free(MPI.get()?);
        process::current().zip(measured).map(|(process, measured)| process.storage.record(&Record::PingPong(measured)))
    });
}

/// For a process that exits without having called `MPI_Finalize`.
pub fn note_exit() {
    let Some(process) = process::recording() else { return };
    crash::note_ending();
    // `exit` may come from a signal handler that interrupted our own work, so nothing here may wait for that.
    let is_interrupted = guard::is_inside();
    guarded_with_signals(|| {
        if !is_interrupted {
            watcher::stop();
        }
        watcher::note_life(process, 1, true);
        let has_ended_its_sessions = process.library.sessions.try_lock().is_ok_and(|open| open.is_empty());
        if has_ended_its_sessions { process.storage.close() } else { process.storage.flush() }
    });
}

/// For `_exit` inside a call, which is how Open MPI ends a rank on an error. Safe in a signal handler.
pub fn note_immediate_exit() {
    let is_in_call = LaneLock::first_of_thread().is_some_and(|lane| lane.call_in_progress().is_some());
    process::recording().filter(|_| is_in_call && crash::is_owner()).inspect(|it| watcher::note_life(it, 1, true));
}
