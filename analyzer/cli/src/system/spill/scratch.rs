//! A sparse file without a name, mapped whole. The kernel removes it however the process ends.
//!
//! Blocks are powers of two, since only the pages that are written take room. Nothing here may allocate a page or more.

use std::os::fd::AsRawFd;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{env, mem, ptr};

use memmap2::{MmapRaw, UncheckedAdvice};

pub const PAGE: usize = 4096;
const LARGEST_PAGE: usize = 2 << 20;
/// Within what common file systems allow.
const FILE_BYTES: usize = 1 << 42;
/// Of the disk's free space. The rest is left to others.
const USABLE: f64 = 0.95;
/// Unlike /tmp, this is seldom kept in memory.
const USUAL_FOLDER: &str = "/var/tmp";
const DISK_FULL: &[u8] = b"error: the disk of the scratch file is full. Set TMPDIR to a folder with more room\n";

static SCRATCH: OnceLock<Option<Scratch>> = OnceLock::new();

pub struct Scratch {
    map: MmapRaw,
    blocks: Mutex<Blocks>,
}

struct Blocks {
    /// How many more bytes may be handed out.
    room: usize,
    /// The offset from which no block has been used.
    fresh: usize,
    /// By power of two: the offset of the first free block. Each holds the next one's.
    free: [Option<usize>; usize::BITS as usize],
    /// No free block has been left as it was, because the file system cannot punch holes.
    are_zero: bool,
}

/// How a write to a mapped file fails.
extern "C" fn on_bus_error(_: libc::c_int) {
    // SAFETY: both calls are allowed in a signal handler.
    unsafe {
        libc::write(libc::STDERR_FILENO, DISK_FULL.as_ptr().cast(), DISK_FULL.len());
        libc::_exit(crate::terminal::output::FAILED.into());
    }
}

fn class(size: usize) -> usize {
    size.next_power_of_two().ilog2() as usize
}

impl Scratch {
    #[cold]
    pub fn open() -> Option<&'static Self> {
        let create = || {
            let folder = env::var_os("TMPDIR").filter(|path| (1..PAGE / 4).contains(&path.len()));
            let file = tempfile::tempfile_in(folder.unwrap_or(USUAL_FOLDER.into())).ok()?;
            // SAFETY: both are plain numbers, which the calls fill in.
            let (disk, limit) = unsafe {
                let (mut disk, mut limit): (libc::statvfs, libc::rlimit) = mem::zeroed();
                libc::fstatvfs(file.as_raw_fd(), &raw mut disk);
                libc::getrlimit(libc::RLIMIT_FSIZE, &raw mut limit);
                (disk, limit)
            };
            file.set_len(limit.rlim_cur.min(FILE_BYTES as u64)).ok()?;
            let room = (USABLE * disk.f_bavail as f64 * disk.f_frsize as f64) as usize;
            let blocks = Mutex::new(Blocks { room, fresh: 0, free: [None; _], are_zero: true });
            let map = MmapRaw::map_raw(&file).ok()?;
            // SAFETY: the handler only writes and exits.
            unsafe { libc::signal(libc::SIGBUS, on_bus_error as *const () as libc::sighandler_t) };
            Some(Self { map, blocks })
        };
        SCRATCH.get_or_init(create).as_ref()
    }

    #[inline]
    pub fn holding(block: *mut u8) -> Option<&'static Self> {
        SCRATCH.get()?.as_ref().filter(|scratch| scratch.offset(block) < scratch.map.len())
    }

    fn offset(&self, block: *mut u8) -> usize {
        block.addr().wrapping_sub(self.map.as_ptr().addr())
    }

    fn blocks(&self) -> MutexGuard<'_, Blocks> {
        self.blocks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `None` if there is no room. `size` is at least a page.
    pub fn take(&self, size: usize, is_zeroed: bool) -> Option<*mut u8> {
        let (mut blocks, class) = (self.blocks(), class(size));
        let room = blocks.room.checked_sub(size)?;
        let block = match blocks.free[class] {
            // SAFETY: the block lies in the mapping, is nobody's, and begins with the link that `give_back` wrote.
            Some(offset) => unsafe {
                let block = self.map.as_mut_ptr().add(offset);
                blocks.free[class] = block.cast::<Option<usize>>().read();
                let dirty = if is_zeroed && !blocks.are_zero { size } else { size_of::<Option<usize>>() };
                ptr::write_bytes(block, 0, dirty);
                block
            },
            None => {
                let offset = blocks.fresh.next_multiple_of(LARGEST_PAGE.min(1 << class));
                blocks.fresh = Some(offset + (1 << class)).filter(|&end| end <= self.map.len())?;
                self.map.as_mut_ptr().wrapping_add(offset)
            }
        };
        blocks.room = room;
        Some(block)
    }

    /// Whether a block can take the new size where it is.
    pub fn resize(&self, size: usize, new_size: usize) -> bool {
        let mut blocks = self.blocks();
        let room =
            (blocks.room + size).checked_sub(new_size).filter(|_| new_size >= PAGE && class(new_size) == class(size));
        room.inspect(|&room| blocks.room = room).is_some()
    }

    /// # Safety
    /// The block is from [`Self::take`], has this size, and is not used again.
    pub unsafe fn give_back(&self, block: *mut u8, size: usize) {
        let (offset, class) = (self.offset(block), class(size));
        // SAFETY: nobody reads the block again. The hole spares the disk what would still be written to it.
        let punch = || unsafe { self.map.unchecked_advise_range(UncheckedAdvice::Remove, offset, 1 << class) };
        let is_zero = page_size() <= 1 << class && punch().is_ok();
        let mut blocks = self.blocks();
        // SAFETY: the block is at least a page long, and aligned to one.
        unsafe { block.cast::<Option<usize>>().write(blocks.free[class].replace(offset)) };
        blocks.are_zero &= is_zero;
        blocks.room += size;
    }
}

/// A hole takes whole pages of the system, which may be larger than [`PAGE`] and hold other blocks.
fn page_size() -> usize {
    // SAFETY: `sysconf` only reads a setting.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}
