//! Whole call paths, nearly free: unwind once, then recognise the path by a few words on the stack.

mod finder;
mod modules;
mod trie;
mod unwind;

use std::hash::{DefaultHasher, Hash, Hasher};

use rankscope_format::record::{Frame, Module, Record, Site};
use rustc_hash::FxHashMap;

pub use self::finder::{CodeFinder, WALKING_MODULES};
use self::modules::{Loaded, Owner};
pub use self::trie::PathTrie;
use self::trie::{Fork, Lookup};
use self::unwind::ReturnSlot;
use crate::call::Call;
use crate::process::Process;
use crate::thread::Thread;
use crate::trouble::{self, lock};
use crate::weak_symbols;

const MAX_DEPTH: usize = 128;
/// Recursion can make paths without end. Past this many, new ones keep only their innermost frames.
const MAX_WHOLE_PATHS: usize = 1 << 14;
const SHORT_DEPTH: usize = 4;
/// Stands in the trie for calls that the MPI, or a tool behind us, makes itself.
const NOT_THE_APPLICATION: u32 = 0;

/// The sites and modules that the trace file defines.
#[derive(Default)]
pub struct Sites {
    by_path_hash: FxHashMap<u64, u32>,
    modules: FxHashMap<(std::ffi::CString, usize), u32>,
}

/// The call's site, or `None` if the call is not the application's. Learning a path puts `start` off.
#[inline(always)]
pub fn site_of<const F: usize>(thread: &mut Thread, call: &Call<F>, start: &mut u64) -> Option<u32> {
    match thread.paths.find(call) {
        Lookup::Known(site) => (site != NOT_THE_APPLICATION).then_some(site),
        Lookup::New(fork) => {
            let site = learn_as_pause(thread, call.retyped(), fork);
            *start = thread.clock.now();
            site
        }
    }
}

#[cold]
fn learn_as_pause(thread: &mut Thread, call: Call, fork: Option<Fork>) -> Option<u32> {
    let started = thread.clock.now();
    let site = trouble::unnoticed(|| learn(thread, &call, fork))??;
    thread.record_pause(started);
    Some(site)
}

pub fn learn(thread: &mut Thread, call: &Call, fork: Option<Fork>) -> Option<u32> {
    weak_symbols::clear_unbacked();
    let depth = if lock(&thread.process.sites).by_path_hash.len() < MAX_WHOLE_PATHS { MAX_DEPTH } else { SHORT_DEPTH };
    let slots = unwind::callers(call, depth);
    let addresses = std::iter::once(call.return_address).chain(slots.iter().map(ReturnSlot::code_address));
    let mut modules: Vec<Loaded> = Vec::new();
    let mut frames: Vec<(usize, usize)> = Vec::new();
    for address in addresses {
        let known = modules.iter().position(|module| module.span.contains(&address));
        let index =
            known.or_else(|| Loaded::at(address).map(|module| modules.push(module)).map(|()| modules.len() - 1));
        frames.extend(index.map(|index| (index, address)));
    }
    let owners: Vec<Owner> = modules.iter().map(Loaded::owner).collect();
    let caller = frames.iter().position(|&(module, _)| owners[module] != Owner::Binding);
    let is_applications = caller.is_none_or(|caller| match owners[frames[caller].0] {
        // A callback that ends in an MPI call returns straight to the library, which called it through a pointer.
        Owner::Mpi => !call.export.is_profiling_name() && unwind::follows_call_through_pointer(frames[caller].1),
        owner => owner == Owner::Application,
    });
    if !is_applications {
        thread.paths.insert(call, fork, &slots[..caller.unwrap_or(0).min(slots.len())], NOT_THE_APPLICATION);
        return None;
    }
    // What lies beyond `main` or a thread's first function never differs, so it need not be checked.
    let is_c_library = |&(module, _): &(usize, usize)| modules[module].is_c_library();
    let has_all_frames = frames.len() == slots.len() + 1 && slots.len() < depth;
    let beyond_main = frames.iter().rev().skip(1).take_while(|frame| is_c_library(frame)).count();
    let checked = slots.len().saturating_sub(if has_all_frames && beyond_main > 0 { beyond_main + 1 } else { 0 });
    frames.retain(|&(module, _)| owners[module] == Owner::Application);
    let site = define_site(thread.process, call, &modules, &frames);
    thread.paths.insert(call, fork, &slots[..checked], site);
    Some(site)
}

fn define_site(process: &Process, call: &Call, modules: &[Loaded], frames: &[(usize, usize)]) -> u32 {
    let mut sites = lock(&process.sites);
    // One byte back from a return address is inside the call, and so on its line.
    let path: Vec<Frame> =
        frames.iter().map(|&(module, address)| sites.frame(process, &modules[module], address - 1)).collect();
    let mut hasher = DefaultHasher::new();
    (call.function, &path).hash(&mut hasher);
    let id = sites.by_path_hash.len() as u32 + 1;
    *sites.by_path_hash.entry(hasher.finish()).or_insert_with(|| {
        process.record(&Record::Site(Site { id, function: call.function.name().into(), path }));
        id
    })
}

impl Sites {
    fn frame(&mut self, process: &Process, module: &Loaded, address: usize) -> Frame {
        let id = self.modules.len() as u32;
        let id = *self.modules.entry((module.name.clone(), module.bias)).or_insert_with(|| {
            process.record(&Record::Module(Module { id, file: module.file() }));
            id
        });
        Frame::Code { module: id, svma: address.wrapping_sub(module.bias) as u64 }
    }
}
