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

use std::ops::Range;
use std::sync::Mutex;

use rankscope_abi::loader;
use rankscope_format::record::Frame;

pub use self::capture::{Capture, MOST_FRAMES, RawFrame};
use self::memory::Probed;
pub use self::modules::Modules;
use self::modules::Owner;
pub use self::registers::Registers;
pub use self::site_cache::SiteCache;
pub use self::sites::Sites;
pub use self::unwind_tables::refresh as refresh_unwind_tables;
use crate::runtime::trouble::lock;

fn raw_stack(capture: &mut Capture, registers: Registers) -> &[RawFrame] {
    let python_state = python::interpreter().and_then(python::Interpreter::own_state);
    capture.stack(registers, python_state, &mut Probed::default(), &mut Probed::default())
}

/// The calling thread's stack as of `registers`, without the tracer's frames.
pub fn own_stack(capture: &mut Capture, registers: Registers, modules: &Mutex<Modules>) -> Vec<Frame> {
    let tracer = loader::own_span();
    let frames = raw_stack(capture, registers).iter();
    let foreign = frames.filter(|frame| !matches!(frame, RawFrame::Code(address) if tracer.contains(address)));
    foreign.map(|&frame| lock(modules).frame_of(frame)).collect()
}

/// The same, from the frame that has called MPI.
pub fn application_stack(capture: &mut Capture, registers: Registers, modules: &Mutex<Modules>) -> Vec<Frame> {
    let is_beneath = |frame: &RawFrame| {
        let RawFrame::Code(address) = *frame else { return false };
        let module = lock(modules).at(address);
        module.is_some_and(|module| module.owner() != Owner::Application)
    };
    let frames = raw_stack(capture, registers);
    let first = frames.iter().rposition(is_beneath).map_or(0, |last| last + 1);
    frames[first..].iter().map(|&frame| lock(modules).frame_of(frame)).collect()
}

/// Whether the calling thread is inside code at these addresses.
pub fn is_called_from(span: &Range<usize>) -> bool {
    refresh_unwind_tables();
    let mut capture = Capture::default();
    raw_stack(&mut capture, Registers::here())
        .iter()
        .any(|frame| matches!(frame, RawFrame::Code(it) if span.contains(it)))
}
