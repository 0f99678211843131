//! Call paths: each is unwound once, and from then on recognised by a few words on the stack.

mod frame_rule;
mod modules;
mod trie;
mod unwind;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use rankscope_format::record::{self, Frame, Record};
use rustc_hash::FxHashMap;

pub use self::modules::Modules;
use self::modules::{LoadedModule, Owner};
use self::trie::PathTrie;
use self::unwind::{MAX_DEPTH, Unwinder};
use crate::linking::invocation::Invocation;
use crate::linking::weak_symbols;
use crate::runtime::guard::guarded;
use crate::runtime::trouble::lock;
use crate::storage::Storage;

/// Recursion can make paths without end. Past this many, new ones keep only their innermost frames.
const MAX_WHOLE_PATHS: usize = 1 << 14;
const SHORT_FRAMES: usize = 5;
/// Stands in the trie for calls that the MPI, or a tool behind us, makes itself.
const NOT_THE_APPLICATION: u32 = 0;
const INSIDE_A_CALL: u32 = 1 << 31;

/// The sites that the trace file defines.
pub struct Sites {
    storage: &'static Storage,
    modules: &'static Mutex<Modules>,
    /// By a hash of function and path.
    ids: Mutex<FxHashMap<u64, u32>>,
}

impl Sites {
    pub fn new(storage: &'static Storage, modules: &'static Mutex<Modules>) -> Self {
        Self { storage, modules, ids: Mutex::default() }
    }

    fn define(&self, call: &Invocation, callers: &[Caller]) -> u32 {
        let mut modules = lock(self.modules);
        let own = callers.iter().filter_map(|(address, module)| match module {
            // One byte back from a return address is inside the call, and so on its line.
            Some((module, Owner::Application)) => Some(modules.frame(module, address - 1)),
            _ => None,
        });
        let mut path: Vec<Frame> = Vec::with_capacity(callers.len());
        path.extend(own);
        drop(modules);
        let mut hasher = DefaultHasher::new();
        (call.function, &path).hash(&mut hasher);
        let mut ids = lock(&self.ids);
        let id = ids.len() as u32 + 1;
        *ids.entry(hasher.finish()).or_insert_with(|| {
            self.storage.record(&Record::Site(record::Site { id, function: call.function.name().into(), path }));
            id
        })
    }
}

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
}

impl SiteCache {
    pub fn new(sites: &'static Sites) -> Self {
        Self { sites, trie: PathTrie::default(), unwinder: Unwinder::default() }
    }

    pub fn clear(&mut self) {
        *self = Self::new(self.sites);
    }

    /// The call's site, or `None` if the call is not the application's. `on_new_path` is called if the path was new.
    #[inline(always)]
    pub fn site_of<const F: usize>(&mut self, call: &Invocation<F>, on_new_path: impl FnOnce()) -> Option<Site> {
        // A closure here would not be inlined, and would force the whole call out of registers.
        let site = match self.trie.find(call) {
            Some(site) => site,
            None => {
                on_new_path();
                self.learn_guarded(call.retyped())?
            }
        };
        (site != NOT_THE_APPLICATION).then_some(Site(site))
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
                let is_short = lock(&self.sites.ids).len() >= MAX_WHOLE_PATHS;
                let kept = if is_short { SHORT_FRAMES.min(frames.0.len()) } else { frames.0.len() };
                let site = self.sites.define(call, &frames.0[..kept]);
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

/// A return address with its module and owner; those are `None` for code that was made at run time.
type Caller = (usize, Option<(Arc<LoadedModule>, Owner)>);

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
