//! For work inside the handler of a fault.

use std::ffi::c_int;
use std::mem::zeroed;
use std::time::Duration;

use super::system_call::raw;

/// Blocks every signal, the sampler's too. The faulting code may hold a lock for good, and a crash must not become a
/// hang, so it also has the process killed after a while.
pub struct Isolated {
    mask: u64,
    timer: Option<c_int>,
}

impl Isolated {
    pub fn for_at_most(limit: Duration) -> Self {
        let (all, mut mask, mut timer) = (u64::MAX, 0u64, 0 as c_int);
        // SAFETY: all the structures are plain data that outlive the calls.
        unsafe {
            let (mut event, mut schedule): (libc::sigevent, libc::itimerspec) = (zeroed(), zeroed());
            (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, libc::SIGKILL);
            schedule.it_value.tv_sec = limit.as_secs() as _;
            raw(libc::SYS_rt_sigprocmask, [libc::SIG_SETMASK as _, &raw const all as _, &raw mut mask as _, 8]);
            let creation = [libc::CLOCK_MONOTONIC as _, &raw const event as _, &raw mut timer as _, 0];
            let timer = (raw(libc::SYS_timer_create, creation) == 0).then_some(timer);
            timer.map(|timer| raw(libc::SYS_timer_settime, [timer as _, 0, &raw const schedule as _, 0]));
            Self { mask, timer }
        }
    }
}

impl Drop for Isolated {
    fn drop(&mut self) {
        // SAFETY: the timer is ours, and the mask is the one that was replaced.
        unsafe {
            self.timer.map(|timer| raw(libc::SYS_timer_delete, [timer as _, 0, 0, 0]));
            raw(libc::SYS_rt_sigprocmask, [libc::SIG_SETMASK as _, &raw const self.mask as _, 0, 8]);
        }
    }
}
