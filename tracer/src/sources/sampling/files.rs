//! The file behind a system call's argument.

use std::io::Write;

use rankscope_format::os_text;
use rankscope_format::record::samples::{PIPE, SOCKET};

use crate::runtime::system_call;
use crate::stacks::memory::Memory;

pub const LONGEST_PATH: usize = 512;

/// Safe in a signal handler. Empty if the number is no open descriptor.
pub fn path_of(descriptor: usize, buffer: &mut [u8; LONGEST_PATH]) -> &[u8] {
    let mut link = [0; 32];
    // Such a number is an address.
    if descriptor > i32::MAX as usize || write!(&mut link[..], "/proc/self/fd/{descriptor}").is_err() {
        return &[];
    }
    let arguments = [libc::AT_FDCWD as usize, link.as_ptr() as usize, buffer.as_mut_ptr() as usize, buffer.len()];
    // SAFETY: `link` ends in a zero, and the kernel writes at most the length given.
    let length = unsafe { system_call::raw(libc::SYS_readlinkat, arguments) };
    &buffer[..length.max(0) as usize]
}

/// Pipes and sockets lose their numbers, which mean nothing afterwards.
pub fn readable(path: &[u8]) -> String {
    match os_text::escape(path.strip_suffix(b" (deleted)").unwrap_or(path)) {
        name if name.starts_with("pipe:[") => PIPE.into(),
        name if name.starts_with("socket:[") => SOCKET.into(),
        name if name.starts_with("anon_inode:") => String::new(),
        name => name,
    }
}

pub fn of_descriptor(descriptor: usize) -> String {
    readable(path_of(descriptor, &mut [0; LONGEST_PATH]))
}

/// For a C string in the application's memory.
pub fn at_address(address: usize, memory: &mut impl Memory) -> String {
    let bytes = (0..LONGEST_PATH).map_while(|index| memory.bytes(address.wrapping_add(index)));
    readable(&Vec::from_iter(bytes.map(|[byte]| byte).take_while(|&byte| byte != 0)))
}
