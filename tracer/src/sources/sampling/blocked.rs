//! Where a thread is blocked, and on what. `/proc` tells that without a signal and without any privilege.

use std::io;

use libc::*;
use rankscope_format::record::samples::ThreadState;

use super::files;
use crate::stacks::Registers;
use crate::stacks::memory::Memory;

#[derive(PartialEq)]
pub struct Blocked {
    /// -1 outside any system call, as in a page fault.
    number: c_long,
    arguments: Vec<usize>,
    pub registers: Registers,
}

/// What a system call waits for.
enum Subject {
    Descriptor,
    /// In the argument of that index.
    Path(usize),
    /// An array of `pollfd`, and its length.
    Polled,
    /// Sets of descriptors, after their count.
    Selected,
    Other(ThreadState),
}

impl Blocked {
    /// `None` if the thread is running or ready to. It fails in a process that is not dumpable.
    pub fn of(thread: u32) -> io::Result<Option<Self>> {
        Ok(Self::parse(&std::fs::read_to_string(format!("/proc/self/task/{thread}/syscall"))?))
    }

    fn parse(text: &str) -> Option<Self> {
        let mut words = text.split_whitespace();
        let number = words.next()?.parse().ok()?;
        let mut arguments: Vec<usize> =
            words.map(|word| usize::from_str_radix(word.strip_prefix("0x")?, 16).ok()).collect::<Option<_>>()?;
        let (program_counter, stack_pointer) = (arguments.pop()?, arguments.pop()?);
        arguments.resize(6, 0);
        let registers = Registers { program_counter, stack_pointer, frame_and_base: [None; 2], link: None };
        Some(Self { number, arguments, registers })
    }

    /// This one call handles a CPU timer's expiry before it returns, so a signal could cut it short.
    pub fn is_in_io_uring(&self) -> bool {
        self.number == SYS_io_uring_enter
    }

    pub fn state_and_file(&self, memory: &mut impl Memory) -> (ThreadState, String) {
        let [first, second] = [self.arguments[0], self.arguments[1]];
        let file = match subject(self.number) {
            Subject::Descriptor => files::of_descriptor(first),
            Subject::Path(index) => files::at_address(self.arguments[index], memory),
            Subject::Polled if second == 0 => return (ThreadState::Sleep, String::new()),
            Subject::Polled => memory.int(first).map(|it| files::of_descriptor(it as usize)).unwrap_or_default(),
            Subject::Selected if first as c_int == 0 => return (ThreadState::Sleep, String::new()),
            Subject::Selected => String::new(),
            Subject::Other(ThreadState::Lock) if [SYS_flock, SYS_fcntl].contains(&self.number) => {
                return (ThreadState::Lock, files::of_descriptor(first));
            }
            Subject::Other(state) => return (state, String::new()),
        };
        (ThreadState::Io, file)
    }
}

#[allow(non_upper_case_globals)]
fn subject(number: c_long) -> Subject {
    use Subject::*;
    match number {
        SYS_read | SYS_write | SYS_readv | SYS_writev | SYS_pread64 | SYS_pwrite64 | SYS_preadv | SYS_pwritev
        | SYS_preadv2 | SYS_pwritev2 | SYS_fsync | SYS_fdatasync | SYS_syncfs | SYS_fallocate | SYS_ftruncate
        | SYS_fstat | SYS_lseek | SYS_close | SYS_getdents64 | SYS_splice | SYS_copy_file_range | SYS_ioctl
        | SYS_connect | SYS_accept | SYS_accept4 | SYS_sendto | SYS_recvfrom | SYS_sendmsg | SYS_recvmsg => Descriptor,
        SYS_openat | SYS_newfstatat | SYS_statx | SYS_faccessat | SYS_unlinkat | SYS_renameat2 | SYS_mkdirat => Path(1),
        SYS_truncate => Path(0),
        SYS_ppoll => Polled,
        SYS_pselect6 => Selected,
        SYS_sync | SYS_msync | SYS_epoll_pwait | SYS_io_getevents | SYS_io_uring_enter => Other(ThreadState::Io),
        SYS_nanosleep | SYS_clock_nanosleep | SYS_rt_sigsuspend | SYS_rt_sigtimedwait => Other(ThreadState::Sleep),
        SYS_futex | SYS_flock | SYS_fcntl | SYS_semop | SYS_semtimedop => Other(ThreadState::Lock),
        SYS_wait4 | SYS_waitid | SYS_clone | SYS_clone3 => Other(ThreadState::Child),
        _ => older_subject(number).unwrap_or(Other(ThreadState::Kernel)),
    }
}

#[cfg(target_arch = "x86_64")]
#[allow(non_upper_case_globals)]
fn older_subject(number: c_long) -> Option<Subject> {
    use Subject::*;
    Some(match number {
        SYS_sendfile | SYS_sync_file_range => Descriptor,
        SYS_open | SYS_creat | SYS_stat | SYS_lstat | SYS_access | SYS_unlink | SYS_rename | SYS_mkdir => Path(0),
        SYS_renameat => Path(1),
        SYS_poll => Polled,
        SYS_select => Selected,
        SYS_epoll_wait => Other(ThreadState::Io),
        SYS_pause => Other(ThreadState::Sleep),
        SYS_vfork => Other(ThreadState::Child),
        _ => return None,
    })
}

/// The newer architecture lacks the older calls.
#[cfg(target_arch = "aarch64")]
fn older_subject(_: c_long) -> Option<Subject> {
    None
}
