//! The tracer's own threads. They never call MPI, take no signal, and nobody waits for them without a deadline.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::thread::{self, Thread};
use std::time::Duration;

use crate::guard::{self, BlockedSignals};
use crate::trouble::lock;

/// The longest that start-up, `exit`, `MPI_Abort` and `MPI_Finalize` wait for storage.
pub const STORAGE_PATIENCE: Duration = Duration::from_secs(30);
const STACK_BYTES: usize = 512 << 10;

pub fn own_thread_id() -> u32 {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<thread::JoinHandle<Option<()>>> {
    // A new thread inherits the mask, so there is no moment at which it could take the application's signal.
    let _blocked = BlockedSignals::all();
    thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(|| guard::guarded(work))
}

/// Runs `work`, which may be left behind on its thread.
pub fn within<T: Send + 'static>(patience: Duration, work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    let (send, receive) = mpsc::channel();
    let thread = spawn("rankscope-start", move || drop(send.send(work())))?;
    let timed_out = |_| io::Error::new(ErrorKind::TimedOut, format!("no answer in {} s", patience.as_secs()));
    receive.recv_timeout(patience).map_err(timed_out).inspect(|_| drop(thread.join()))
}

pub enum Next {
    /// Or sooner, if the thread is woken.
    After(Duration),
    End,
}

#[derive(Default)]
struct Rounds {
    requested: AtomicU64,
    finished: Mutex<u64>,
    has_finished: Condvar,
}

/// Tells whoever waits that the thread is gone, even after a panic.
struct Farewell(Arc<Rounds>);

impl Rounds {
    fn finish(&self, request: u64) {
        *lock(&self.finished) = request;
        self.has_finished.notify_all();
    }
}

impl Drop for Farewell {
    fn drop(&mut self) {
        self.0.finish(u64::MAX);
    }
}

/// A thread that works in rounds.
pub struct Background {
    thread: Thread,
    pub thread_id: u32,
    rounds: Arc<Rounds>,
    has_timed_out: AtomicBool,
}

impl Background {
    /// `prepare` runs on the new thread and gives the round, which is told whether someone waits for it.
    pub fn start<R: FnMut(bool) -> Next>(name: &str, prepare: impl FnOnce() -> R + Send + 'static) -> io::Result<Self> {
        let (rounds, (send_id, id)) = (Arc::<Rounds>::default(), mpsc::channel());
        let farewell = Farewell(rounds.clone());
        let thread = spawn(name, move || {
            let (farewell, mut answered) = (farewell, 0);
            let _ = send_id.send(own_thread_id());
            let mut round = prepare();
            loop {
                let request = farewell.0.requested.load(Ordering::Acquire);
                let Next::After(period) = round(request > answered) else { return };
                answered = request;
                farewell.0.finish(request);
                thread::park_timeout(period);
            }
        })?;
        let thread_id = id.recv().map_err(io::Error::other)?;
        Ok(Self { thread: thread.thread().clone(), thread_id, rounds, has_timed_out: AtomicBool::new(false) })
    }

    /// Safe in a signal handler.
    pub fn wake(&self) {
        self.thread.unpark();
    }

    /// Waits for a round that begins after now. Once that has taken too long, it never waits again.
    pub fn finish_round(&self) {
        let request = self.rounds.requested.fetch_add(1, Ordering::AcqRel) + 1;
        self.wake();
        if !self.has_timed_out.load(Ordering::Relaxed) {
            let finished = lock(&self.rounds.finished);
            let waited =
                self.rounds.has_finished.wait_timeout_while(finished, STORAGE_PATIENCE, |done| *done < request);
            self.has_timed_out.store(waited.is_ok_and(|(_, result)| result.timed_out()), Ordering::Relaxed);
        }
    }
}
