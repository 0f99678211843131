//! Stacks. `site_cache` recognises the path of an MPI call in nanoseconds, and `capture` unwinds a thread that was
//! stopped anywhere. Both follow the modules' unwind tables, and both read Python's frames.

mod capture;
#[cfg(target_arch = "x86_64")]
mod epilogue;
mod frame_rule;
mod interpreted;
pub mod memory;
mod modules;
pub mod python;
mod python_paths;
mod registers;
mod site_cache;
mod sites;
mod trie;
mod unwind;
mod unwind_tables;

use std::sync::Mutex;

use rankscope_abi::loader;
use rankscope_format::record::Frame;

pub use self::capture::{Capture, MOST_FRAMES, RawFrame};
use self::memory::Probed;
pub use self::modules::Modules;
pub use self::registers::Registers;
pub use self::site_cache::SiteCache;
pub use self::sites::Sites;
pub use self::unwind_tables::refresh as refresh_unwind_tables;
use crate::runtime::trouble::lock;

/// The calling thread's stack as of `registers`, without the tracer's frames.
pub fn own_stack(capture: &mut Capture, registers: Registers, modules: &Mutex<Modules>) -> Vec<Frame> {
    let (tracer, python_state) = (loader::own_span(), python::interpreter().and_then(python::Interpreter::own_state));
    let frames = capture.stack(registers, python_state, &mut Probed::default(), &mut Probed::default());
    let foreign = frames.iter().filter(|frame| !matches!(frame, RawFrame::Code(address) if tracer.contains(address)));
    foreign.map(|&frame| lock(modules).frame_of(frame)).collect()
}
