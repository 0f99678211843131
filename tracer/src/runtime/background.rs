//! The tracer's own threads. They never call MPI and take no signal.

use std::ffi::CStr;
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use super::guard::{self, BlockedSignals};
use super::trouble::lock;

/// The longest that the choice of a folder, `exit`, `MPI_Abort` and `MPI_Finalize` wait for storage.
pub const STORAGE_TIMEOUT: Duration = Duration::from_secs(30);
const STACK_BYTES: usize = 512 << 10;

pub fn own_thread_id() -> u32 {
    // SAFETY: the call has no arguments and cannot fail.
    unsafe { libc::syscall(libc::SYS_gettid) as u32 }
}

/// Not `std::thread`, whose threads begin by taking the loader's lock. A library's constructor that calls `MPI_Init`
/// holds that lock, and would wait for them for ever.
fn spawn<W: FnOnce() + Send + 'static>(name: &CStr, work: W) -> io::Result<libc::pthread_t> {
    extern "C" fn run<W: FnOnce()>(work: *mut libc::c_void) -> *mut libc::c_void {
        // SAFETY: it is the box made below, and nobody else has it.
        guard::guarded(unsafe { Box::from_raw(work.cast::<W>()) });
        std::ptr::null_mut()
    }
    // A new thread inherits the mask, so there is no moment at which it could take the application's signal.
    let _blocked = BlockedSignals::all();
    // SAFETY: the attributes are initialised before use, and the thread can be joined, so its handle stays valid.
    unsafe {
        let (mut thread, mut attributes) = (0, std::mem::zeroed());
        libc::pthread_attr_init(&raw mut attributes);
        libc::pthread_attr_setstacksize(&raw mut attributes, STACK_BYTES);
        let mut create = |attributes, work| libc::pthread_create(&raw mut thread, attributes, run::<W>, work);
        let work = Box::into_raw(Box::new(work)).cast();
        // The application's thread-local variables come out of the stack too, and may need the default size.
        let error = match create(&raw const attributes, work) {
            libc::EINVAL => create(std::ptr::null(), work),
            error => error,
        };
        if error != 0 {
            return Err(io::Error::from_raw_os_error(error));
        }
        libc::pthread_setname_np(thread, name.as_ptr());
        Ok(thread)
    }
}

/// Runs `work`, which may be left behind on its thread.
pub fn within<T: Send + 'static>(timeout: Duration, work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    let (send, receive) = mpsc::channel();
    let thread = spawn(c"rankscope-start", move || drop(send.send(work())))?;
    let timed_out = |_| io::Error::new(ErrorKind::TimedOut, format!("no answer in {} s", timeout.as_secs()));
    let result = receive.recv_timeout(timeout).map_err(timed_out)?;
    // SAFETY: nobody else joins it. Left alive, it would be taken for a thread of the application.
    unsafe { libc::pthread_join(thread, std::ptr::null_mut()) };
    Ok(result)
}

pub enum Next {
    /// Or sooner, if the thread is woken.
    After(Duration),
    End,
    /// No more rounds, but the thread stays until the process ends.
    Idle,
}

#[derive(Default)]
struct Rounds {
    /// A futex, which is 1 from a wake-up call until the thread has heeded it.
    is_woken: AtomicU32,
    requested: AtomicU64,
    finished: Mutex<u64>,
    has_finished: Condvar,
}

/// Tells whoever waits that no round will follow, even after a panic.
struct EndOfRounds(Arc<Rounds>);

impl Rounds {
    /// Unlike `park_timeout` it reads no clock, which a library such as libfaketime may have set ahead.
    fn sleep(&self, period: Duration) {
        let period = libc::timespec { tv_sec: period.as_secs() as i64, tv_nsec: period.subsec_nanos().into() };
        // SAFETY: both addresses are valid for the length of the call.
        unsafe { libc::syscall(libc::SYS_futex, self.is_woken.as_ptr(), libc::FUTEX_WAIT, 0, &raw const period) };
        self.is_woken.swap(0, Ordering::AcqRel);
    }

    fn wake(&self) {
        if self.is_woken.swap(1, Ordering::AcqRel) == 0 {
            // SAFETY: the address is valid.
            unsafe { libc::syscall(libc::SYS_futex, self.is_woken.as_ptr(), libc::FUTEX_WAKE, 1) };
        }
    }

    fn finish(&self, request: u64) {
        *lock(&self.finished) = request;
        self.has_finished.notify_all();
    }
}

impl Drop for EndOfRounds {
    fn drop(&mut self) {
        self.0.finish(u64::MAX);
    }
}

/// A thread that works in rounds.
pub struct Background {
    pub thread_id: u32,
    rounds: Arc<Rounds>,
    has_timed_out: AtomicBool,
}

impl Background {
    /// `prepare` runs on the new thread and gives the round, which is told whether someone waits for it.
    pub fn start<R: FnMut(bool) -> Next>(
        name: &CStr,
        prepare: impl FnOnce() -> R + Send + 'static,
    ) -> io::Result<Self> {
        let (rounds, (send_id, id)) = (Arc::<Rounds>::default(), mpsc::channel());
        let end = EndOfRounds(rounds.clone());
        spawn(name, move || {
            let (end, mut answered) = (end, 0);
            let _ = send_id.send(own_thread_id());
            let mut round = prepare();
            loop {
                let request = end.0.requested.load(Ordering::Acquire);
                let period = match round(request > answered) {
                    Next::After(period) => period,
                    Next::End => return,
                    Next::Idle => break,
                };
                answered = request;
                end.0.finish(request);
                end.0.sleep(period);
            }
            drop(end);
            loop {
                thread::sleep(Duration::from_secs(3600));
            }
        })?;
        let thread_id = id.recv().map_err(io::Error::other)?;
        Ok(Self { thread_id, rounds, has_timed_out: AtomicBool::new(false) })
    }

    /// Safe in a signal handler.
    pub fn wake(&self) {
        self.rounds.wake();
    }

    /// Waits for a round that begins after now. Returns true if that takes too long, and then never waits again.
    pub fn finish_round_or_time_out(&self) -> bool {
        let request = self.rounds.requested.fetch_add(1, Ordering::AcqRel) + 1;
        self.wake();
        if self.has_timed_out.load(Ordering::Relaxed) {
            return false;
        }
        let finished = lock(&self.rounds.finished);
        let waited = self.rounds.has_finished.wait_timeout_while(finished, STORAGE_TIMEOUT, |done| *done < request);
        let has_timed_out = waited.is_ok_and(|(_, result)| result.timed_out());
        self.has_timed_out.store(has_timed_out, Ordering::Relaxed);
        has_timed_out
    }
}
