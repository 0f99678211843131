//! Files that the tracer writes inside another program's process, and the file system that holds them.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::{FileExt, FileTypeExt, MetadataExt};
use std::path::Path;

pub fn file_size_limit() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: `limit` is writable.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit) };
    limit.rlim_cur
}

/// Passing the limit would raise `SIGXFSZ`, which ends the application.
fn check_size(end: u64) -> io::Result<()> {
    if end > file_size_limit() {
        return Err(io::Error::new(ErrorKind::FileTooLarge, "the file-size limit (ulimit -f) is reached"));
    }
    Ok(())
}

/// Its descriptor is never closed: the application may have done so, and have been given the number for another file.
pub struct OwnFile {
    file: &'static File,
    identity: (u64, u64),
}

impl OwnFile {
    pub fn create(path: &Path) -> io::Result<Self> {
        let file = File::create_new(path)?;
        let metadata = file.metadata()?;
        Ok(Self { file: Box::leak(Box::new(file)), identity: (metadata.dev(), metadata.ino()) })
    }

    pub fn descriptor(&self) -> RawFd {
        self.file.as_raw_fd()
    }

    /// Fails if the descriptor no longer leads to this file, or the file has no name any more.
    pub fn check(&self) -> io::Result<()> {
        let metadata = self.file.metadata()?;
        if (metadata.dev(), metadata.ino()) != self.identity {
            return Err(io::Error::other("the application closed the file"));
        }
        if metadata.nlink() == 0 { Err(io::Error::other("it was deleted")) } else { Ok(()) }
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        check_size(offset + bytes.len() as u64)?;
        self.file.write_all_at(bytes, offset)
    }

    pub fn read_at(&self, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.file.read_exact_at(&mut bytes, offset).map(|()| bytes)
    }

    pub fn set_length(&self, length: u64) -> io::Result<()> {
        check_size(length)?;
        self.file.set_len(length)
    }

    /// Allocates the blocks, since a store to a hole on a full disk would raise SIGBUS.
    pub fn reserve(&self, offset: u64, length: usize) -> io::Result<()> {
        self.check()?;
        check_size(offset + length as u64)?;
        // SAFETY: the call takes only numbers.
        succeeded(unsafe { libc::fallocate(self.descriptor(), 0, offset as i64, length as i64) })
    }
}

/// For a file that is written once, during start-up.
pub fn write_small(path: &Path, text: &str) -> io::Result<()> {
    check_size(text.len() as u64)?;
    fs::write(path, text)
}

pub fn succeeded(result: libc::c_int) -> io::Result<()> {
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

pub struct Volume {
    /// ext4, XFS or tmpfs, where a store into reserved blocks of a mapping cannot fail.
    pub is_local: bool,
    /// What an ordinary user may still write; `None` where the file system does not say.
    pub free_bytes: Option<u64>,
}

impl Volume {
    pub fn of(file: &OwnFile) -> io::Result<Self> {
        // SAFETY: the structure is plain data, which the call fills.
        let facts = unsafe {
            let mut facts: libc::statfs = std::mem::zeroed();
            succeeded(libc::fstatfs(file.descriptor(), &raw mut facts))?;
            facts
        };
        Ok(Self {
            is_local: [libc::EXT4_SUPER_MAGIC, libc::XFS_SUPER_MAGIC, libc::TMPFS_MAGIC].contains(&facts.f_type),
            free_bytes: (facts.f_blocks > 0).then(|| facts.f_bavail.saturating_mul(facts.f_frsize as u64)),
        })
    }
}

/// Gives the calling thread a table of descriptors of its own, with only `files`, stderr and devices in it.
///
/// Closing a file of a network file system waits for the server, and each child of the application would close ours.
/// The thread must never end: a driver may take the closing of any copy for the process's end, as XPMEM's does.
pub fn keep_to_this_thread(files: [&OwnFile; 2]) -> io::Result<()> {
    // SAFETY: the call only copies the table.
    succeeded(unsafe { libc::unshare(libc::CLONE_FILES) })?;
    let table = format!("/proc/self/task/{}/fd", crate::runtime::background::own_thread_id());
    let open = fs::read_dir(&table)?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    for descriptor in open.collect::<Vec<RawFd>>() {
        let is_device = fs::metadata(format!("{table}/{descriptor}")).is_ok_and(|it| it.file_type().is_char_device());
        if descriptor != libc::STDERR_FILENO && !is_device && files.iter().all(|file| file.descriptor() != descriptor) {
            // SAFETY: the application keeps the original. The bare system call passes by libraries that track files.
            unsafe { libc::syscall(libc::SYS_close, descriptor) };
        }
    }
    Ok(())
}

/// The other half of [`keep_to_this_thread`], for a thread of the application. The numbers stay taken, because
/// preloaded I/O libraries keep one table for all threads.
pub fn leave_to_other_thread(descriptors: [RawFd; 2]) -> io::Result<()> {
    let placeholder = File::open("/dev/null")?;
    for descriptor in descriptors {
        // SAFETY: the descriptor is ours, and only the other thread uses it from now on.
        unsafe { libc::syscall(libc::SYS_dup3, placeholder.as_raw_fd(), descriptor, libc::O_CLOEXEC) };
    }
    Ok(())
}
