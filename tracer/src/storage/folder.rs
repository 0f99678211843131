//! How the ranks of a job agree, outside MPI, on a folder of their own.

use std::ffi::CString;
use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rankscope_format::record::{Header, Record};
use rankscope_format::{folder, frame};

use super::file::{self, OwnFile, Volume};
use super::roll_call;
use crate::runtime::background::{self, STORAGE_TIMEOUT};

/// A rank's trace file, with its header.
pub struct TraceFile {
    pub folder: PathBuf,
    pub rank: u32,
    pub(super) trace: OwnFile,
    pub(super) length: u64,
}

impl TraceFile {
    /// Creates this rank's file in the first folder that is free or this job's.
    ///
    /// The file is also the rank's answer to the roll call. From here on it must attend, unless it has declined.
    pub fn new(wanted: &Path, header: &Header, declines_roll_call: bool) -> io::Result<Self> {
        loop {
            // Only this step can be given up, since nobody counts on the rank yet.
            let (wanted, own) = (wanted.to_owned(), header.clone());
            let folder = background::within(STORAGE_TIMEOUT, move || choose(&wanted, &own))??;
            if declines_roll_call {
                roll_call::decline(&folder)?;
            }
            match OwnFile::create(&folder::trace_file(&folder, header.rank)) {
                // Jobs without a launcher have the same name, and another was quicker.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => return Ok(Self { folder, rank: header.rank, trace: created?, length: 0 }),
            }
        }
    }

    pub fn write_header(&mut self, header: Header) -> io::Result<()> {
        let mut bytes = Vec::new();
        frame::put_file_start(&mut bytes);
        frame::put_record(&mut bytes, &Record::Header(header));
        self.length = bytes.len() as u64;
        self.trace.write_at(&bytes, 0)
    }

    /// How many ranks write to this folder, if it is on a disk of this host alone.
    pub fn ranks_on_local_disk(&self) -> Option<u32> {
        Volume::of(&self.trace).ok().filter(|volume| volume.is_local)?;
        Some(folder::ranks_in(&self.folder).ok()?.len().max(1) as u32)
    }
}

fn choose(wanted: &Path, header: &Header) -> io::Result<PathBuf> {
    let ours = format!("{}\n", header.job);
    for (folder, number) in folder::alternatives(wanted).zip(1..) {
        let mark = folder.join(folder::JOB);
        // The others leave it to rank 0 at first, or thousands would write a draft.
        let read = fs::read(&mark).or_else(|_| {
            std::thread::sleep(if header.rank == 0 { Duration::ZERO } else { roll_call::first_delay(header.ranks) });
            read_afresh(&mark)
        });
        let owner = match read {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                fs::create_dir_all(&folder)?;
                // A trace copied without its small files still owns its folder, and so does another `run` that waits
                // for its job.
                let is_reserved = number > 1 && folder.join(folder::COMMAND).exists();
                if (is_reserved || !folder::ranks_in(&folder)?.is_empty()) && !mark.exists() {
                    continue;
                }
                publish(&mark, &ours, header.rank)?;
                read_afresh(&mark)?
            }
            read => read?,
        };
        if owner == ours.as_bytes() && fs::symlink_metadata(folder::trace_file(&folder, header.rank)).is_err() {
            return Ok(folder);
        }
    }
    Err(ErrorKind::AlreadyExists.into())
}

/// Gives `path` its name and its content in one step, unless it exists. Read it to learn whose text it holds.
pub(super) fn publish(path: &Path, text: &str, rank: u32) -> io::Result<()> {
    let draft = path.with_extension(format!("draft-{}-{}-{rank}", rankscope_clock::host_name(), std::process::id()));
    let published = file::write_small(&draft, text).and_then(|()| match fs::hard_link(&draft, path) {
        Err(error) if matches!(error.raw_os_error(), Some(libc::EPERM | libc::EOPNOTSUPP | libc::ENOSYS)) => {
            rename_unless_taken(&draft, path)
        }
        linked => linked,
    });
    let _ = fs::remove_file(draft);
    published.or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

/// For file systems without hard links. NFS has those, and lacks this.
fn rename_unless_taken(from: &Path, to: &Path) -> io::Result<()> {
    let [from, to] = [from, to].map(|path| CString::new(path.as_os_str().as_bytes()).unwrap_or_default());
    let here = libc::AT_FDCWD;
    // SAFETY: both are C strings.
    let result =
        unsafe { libc::syscall(libc::SYS_renameat2, here, from.as_ptr(), here, to.as_ptr(), libc::RENAME_NOREPLACE) };
    file::succeeded(result as libc::c_int)
}

/// Opening its folder makes an NFS client forget that a file was absent.
pub(super) fn read_afresh(path: &Path) -> io::Result<Vec<u8>> {
    fs::File::open(path.parent().unwrap_or(path)).and_then(|_| fs::read(path))
}
