//! Reading memory that may not be there: unwind tables can be wrong, and another thread's data can be freed meanwhile.

use crate::runtime::system_call;

const PAGE_BYTES: usize = 4096;

pub trait Memory {
    fn read(&mut self, address: usize, into: &mut [u8]) -> Option<()>;

    #[inline(always)]
    fn bytes<const N: usize>(&mut self, address: usize) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.read(address, &mut bytes).map(|()| bytes)
    }

    #[inline(always)]
    fn word(&mut self, address: usize) -> Option<usize> {
        self.bytes(address).map(usize::from_ne_bytes)
    }

    #[inline(always)]
    fn int(&mut self, address: usize) -> Option<i32> {
        self.bytes(address).map(i32::from_ne_bytes)
    }
}

/// Reads without any check.
pub struct Trusted(());

impl Trusted {
    /// # Safety
    /// Whatever is read through it must be readable.
    pub unsafe fn new() -> Self {
        Self(())
    }
}

impl Memory for Trusted {
    #[inline(always)]
    fn read(&mut self, address: usize, into: &mut [u8]) -> Option<()> {
        // SAFETY: the promise made to `new`.
        unsafe { std::ptr::copy_nonoverlapping(address as *const u8, into.as_mut_ptr(), into.len()) };
        Some(())
    }
}

/// For what the calling thread itself is using, which nobody unmaps meanwhile. It tries each page first.
#[derive(Default)]
pub struct Probed {
    readable_pages: [usize; 16],
}

impl Probed {
    fn is_readable(&mut self, page: usize) -> bool {
        let known = &mut self.readable_pages[page % 16];
        // The kernel reads the mask before it refuses the request, and every sandbox allows this call.
        // SAFETY: the request is invalid, so the call changes nothing.
        let probe = || unsafe { system_call::raw(libc::SYS_rt_sigprocmask, [usize::MAX, page * PAGE_BYTES, 0, 8]) };
        let is_readable = page != 0 && (*known == page || probe() == -libc::EINVAL as isize);
        if is_readable {
            *known = page;
        }
        is_readable
    }

    /// Lends out so many bytes, if all can be read.
    pub fn visit(&mut self, address: usize, length: usize, using: impl FnOnce(&[u8])) -> Option<()> {
        let mut pages = address / PAGE_BYTES..address.checked_add(length)?.div_ceil(PAGE_BYTES);
        pages.all(|page| self.is_readable(page)).then_some(())?;
        // SAFETY: each page has been read a moment ago.
        using(if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(address as *const u8, length) } });
        Some(())
    }
}

impl Memory for Probed {
    fn read(&mut self, address: usize, into: &mut [u8]) -> Option<()> {
        self.visit(address, into.len(), |bytes| into.copy_from_slice(bytes))
    }
}

/// For what another thread is using. The kernel copies it, a page at a time.
#[derive(Default)]
pub struct Fetched {
    /// Each with its number. Python's frames, code and stacks lie on different pages.
    pages: [(Option<usize>, Vec<u8>); 8],
}

impl Fetched {
    fn page(&mut self, page: usize) -> Option<&[u8]> {
        let (number, bytes) = &mut self.pages[page % 8];
        if number.take() != Some(page) {
            bytes.resize(PAGE_BYTES, 0);
            let [local, remote] = [bytes.as_mut_ptr() as usize, page * PAGE_BYTES]
                .map(|address| libc::iovec { iov_base: address as *mut _, iov_len: PAGE_BYTES });
            // SAFETY: the buffer holds a page, and the kernel checks the other address.
            let copied =
                unsafe { libc::process_vm_readv(libc::getpid(), &raw const local, 1, &raw const remote, 1, 0) };
            (copied == PAGE_BYTES as isize).then_some(())?;
        }
        *number = Some(page);
        Some(bytes)
    }
}

impl Memory for Fetched {
    fn read(&mut self, mut address: usize, mut into: &mut [u8]) -> Option<()> {
        while !into.is_empty() {
            let from = &self.page(address / PAGE_BYTES)?[address % PAGE_BYTES..];
            let part = into.split_off_mut(..from.len().min(into.len()))?;
            part.copy_from_slice(&from[..part.len()]);
            address += part.len();
        }
        Some(())
    }
}

/// The top of a stack, as it was at some moment.
pub struct StackCopy<'a> {
    pub address: usize,
    pub bytes: &'a [u8],
}

impl Memory for StackCopy<'_> {
    fn read(&mut self, address: usize, into: &mut [u8]) -> Option<()> {
        into.copy_from_slice(self.bytes.get(address.checked_sub(self.address)?..)?.get(..into.len())?);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(mut memory: impl Memory) {
        let words: Vec<usize> = (0..2000).collect();
        let mut all = vec![0; 8 * words.len()];
        memory.read(words.as_ptr() as usize, &mut all).unwrap();
        assert_eq!(all, Vec::from_iter(words.iter().flat_map(|word| word.to_ne_bytes())));
        assert_eq!([0, 5000, 1 << 62, usize::MAX - 3].map(|address| memory.word(address)), [None; 4]);
    }

    #[test]
    fn what_is_mapped_is_read_and_the_rest_is_refused() {
        check(Probed::default());
        check(Fetched::default());
    }
}
