//! The call paths that the trace defines.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex};

use rankscope_format::Function;
use rankscope_format::record::{self, Frame, Record};
use rustc_hash::FxHashMap;

use super::modules::{LoadedModule, Modules, Owner};
use crate::runtime::trouble::lock;
use crate::storage::Storage;

/// Recursion can make paths without end. Past this many, new ones keep only their innermost frames.
const MAX_WHOLE_PATHS: usize = 1 << 14;
pub const SHORT_FRAMES: usize = 5;

/// A return address with its module and owner; those are `None` for code that was made at run time.
pub type Caller = (usize, Option<(Arc<LoadedModule>, Owner)>);

/// The sites that the trace file defines.
pub struct Sites {
    storage: &'static Storage,
    pub(super) modules: &'static Mutex<Modules>,
    /// By a hash of function and path.
    ids: Mutex<FxHashMap<u64, u32>>,
}

impl Sites {
    pub fn new(storage: &'static Storage, modules: &'static Mutex<Modules>) -> Self {
        Self { storage, modules, ids: Mutex::default() }
    }

    pub(super) fn keeps_whole_paths(&self) -> bool {
        lock(&self.ids).len() < MAX_WHOLE_PATHS
    }

    /// The application's own.
    pub(super) fn frames(&self, callers: &[Caller]) -> Vec<Frame> {
        let mut modules = lock(self.modules);
        let own = callers.iter().filter_map(|(address, module)| match module {
            // One byte back from a return address is inside the call, and so on its line.
            Some((module, Owner::Application)) => Some(modules.frame(module, address - 1)),
            _ => None,
        });
        own.collect()
    }

    pub fn define(&self, function: Function, path: Vec<Frame>) -> u32 {
        let mut hasher = DefaultHasher::new();
        (function, &path).hash(&mut hasher);
        let mut ids = lock(&self.ids);
        let id = ids.len() as u32 + 1;
        *ids.entry(hasher.finish()).or_insert_with(|| {
            self.storage.record(&Record::Site(record::Site { id, function: function.name().into(), path }));
            id
        })
    }
}
