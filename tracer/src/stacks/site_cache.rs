//! Call paths: each is unwound once, and from then on recognised by a few words on the stack.

use std::sync::{Arc, Mutex};

use super::modules::{LoadedModule, Modules, Owner};
use super::python;
use super::python_paths::{NativePath, PythonPaths};
use super::sites::{Caller, SHORT_FRAMES, Sites};
use super::trie::PathTrie;
use super::unwind::{self, MAX_DEPTH, Unwinder};
use crate::linking::invocation::Invocation;
use crate::linking::weak_symbols;
use crate::runtime::guard::guarded;
use crate::runtime::thread_words;
use crate::runtime::trouble::lock;

/// Stands in the trie for calls that the MPI, or a tool behind us, makes itself.
const NOT_THE_APPLICATION: u32 = 0;
const INSIDE_A_CALL: u32 = 1 << 30;
/// The rest of the number is then no site, but a native path of [`PythonPaths`].
const FROM_PYTHON: u32 = 1 << 31;

#[derive(Clone, Copy)]
pub struct Site(u32);

impl Site {
    #[inline(always)]
    pub fn id(self) -> u32 {
        self.0 & !INSIDE_A_CALL
    }

    /// Whether its path leads through another recorded call, as a callback's does.
    pub fn is_inside_a_call(self) -> bool {
        self.0 & INSIDE_A_CALL != 0
    }
}

/// What one lane has learnt of call paths.
pub struct SiteCache {
    sites: &'static Sites,
    trie: PathTrie,
    unwinder: Unwinder,
    python: PythonPaths,
}

impl SiteCache {
    pub fn new(sites: &'static Sites) -> Self {
        Self { sites, trie: PathTrie::default(), unwinder: Unwinder::default(), python: PythonPaths::default() }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.sites);
    }

    /// The call's site, or `None` if the call is not the application's. `on_new_path` is called if the path was new.
    #[inline(always)]
    pub fn site_of<const F: usize>(&mut self, call: &Invocation<F>, mut on_new_path: impl FnMut()) -> Option<Site> {
        // A closure here would not be inlined, and would force the whole call out of registers.
        let site = match self.trie.find(call) {
            Some(site) => site,
            None => {
                on_new_path();
                self.learn_guarded(call.retyped())?
            }
        };
        // One comparison rules out both other cases.
        if site as i32 > 0 {
            return Some(Site(site));
        }
        let (site, is_new) = self.python_site(site)?;
        if is_new {
            on_new_path();
        }
        Some(site)
    }

    /// Also tells whether the path was new.
    #[cold]
    #[inline(never)]
    fn python_site(&mut self, found: u32) -> Option<(Site, bool)> {
        let native = (found != NOT_THE_APPLICATION).then_some(found & !(FROM_PYTHON | INSIDE_A_CALL))?;
        let known = self.python.find(native);
        let site = known.map_or_else(|key| guarded(|| self.python.learn(self.sites, native, key)), Some)?;
        Some((Site(site | found & INSIDE_A_CALL), known.is_err()))
    }

    #[cold]
    #[inline(never)]
    fn learn_guarded(&mut self, call: Invocation) -> Option<u32> {
        guarded(|| self.learn(&call))
    }

    fn learn(&mut self, call: &Invocation) -> u32 {
        weak_symbols::clear_unimplemented_weak_symbols();
        // Looking it up later would count as the call's time.
        call.export.next(call.return_address);
        let walk = self.unwinder.walk(call);
        let frames = CallPath::of(self.sites.modules, &walk.return_addresses);
        let (needed, site) = match frames.foreign_caller(call) {
            Some(caller) => (caller + 1, NOT_THE_APPLICATION),
            None => {
                let addresses = walk.return_addresses.iter().copied();
                let beneath = python::interpreter().and_then(|interpreter| interpreter.frames_beneath(addresses));
                let most = if self.sites.keeps_whole_paths() {
                    usize::MAX
                } else {
                    SHORT_FRAMES.max(beneath.map_or(0, |count| count + 1))
                };
                let (function, kept) = (call.function, most.min(frames.0.len()));
                let whole = self.sites.frames(&frames.0[..kept]);
                let site = match beneath.map(|count| self.sites.frames(&frames.0[..count])) {
                    Some(beneath) => self.python.add(NativePath { function, beneath, whole }) | FROM_PYTHON,
                    None => self.sites.define(function, whole),
                };
                (
                    kept.min(frames.distinguishing_frames()),
                    site | if frames.passes_tracer() { INSIDE_A_CALL } else { 0 },
                )
            }
        };
        self.trie.insert(call, &walk.steps, walk.steps_until[needed - 1], site);
        site
    }
}

/// The innermost first.
struct CallPath(Vec<Caller>);

fn owner(caller: &Caller) -> Option<Owner> {
    caller.1.as_ref().map(|(_, owner)| *owner)
}

impl CallPath {
    fn of(modules: &Mutex<Modules>, return_addresses: &[usize]) -> Self {
        let mut seen: Vec<(Arc<LoadedModule>, Owner)> = Vec::new();
        let caller = |&address: &usize| {
            let known = seen.iter().find(|(module, _)| module.span.contains(&address)).cloned();
            let module = known.or_else(|| {
                let module = lock(modules).at(address)?;
                seen.push((module.clone(), module.owner()));
                seen.last().cloned()
            });
            (address, module)
        };
        Self(return_addresses.iter().map(caller).collect())
    }

    /// The frame that shows the call not to be the application's.
    fn foreign_caller(&self, call: &Invocation) -> Option<usize> {
        let position = self.0.iter().position(|caller| owner(caller) != Some(Owner::Binding))?;
        let is_foreign = match owner(&self.0[position])? {
            // A callback that ends in an MPI call returns straight to the library, which called it through a pointer.
            Owner::Mpi => call.export.is_profiling_name() || !unwind::follows_call_through_pointer(self.0[position].0),
            // So does a fault's handler return to ours.
            Owner::Tracer => thread_words::get::<{ thread_words::HANDLED_FAULT }>() == 0,
            owner => owner != Owner::Application,
        };
        is_foreign.then_some(position)
    }

    fn passes_tracer(&self) -> bool {
        self.0.iter().any(|caller| owner(caller) == Some(Owner::Tracer))
    }

    /// Beyond the C library's call of `main`, or of a thread's first function, nothing ever differs.
    fn distinguishing_frames(&self) -> usize {
        let is_c_library = |caller: &&Caller| caller.1.as_ref().is_some_and(|(module, _)| module.is_c_library);
        let start_up = self.0.iter().rev().skip(1).take_while(is_c_library).count();
        self.0.len() - if self.0.len() <= MAX_DEPTH { start_up } else { 0 }
    }
}
