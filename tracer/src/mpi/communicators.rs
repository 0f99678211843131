//! Communicators, windows and files: from reusable handles to numbers that mean one thing.
//!
//! Members agree on a scope's identity without a message. It is a hash of the parent's identity, the members,
//! and how many such scopes the parent has had, all of which every member knows.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rankscope_abi::{Handle, Neighbours};
use rankscope_format::record::{Record, Scope, ScopeKind};
use rankscope_format::{Members, Signature, peer};
use rustc_hash::FxHashMap;

use crate::recorder::process::Process;
use crate::runtime::guard::guarded;
use crate::runtime::trouble::lock;

/// Changes whenever a handle changes its meaning, which empties every thread's cache.
static EPOCH: AtomicU32 = AtomicU32::new(1);

pub type Key = (ScopeKind, Handle);

#[derive(Clone, Default)]
pub struct Groups {
    pub local: Members,
    pub remote: Members,
    pub own_rank: usize,
}

impl Groups {
    pub fn of(process: &Process, comm: Handle) -> Option<Self> {
        let (local, remote) = process.with_world_group(|world| process.mpi.members(comm, world))?;
        let own_rank = process.mpi.rank_and_size(comm)?.0 as usize;
        Some(Self { local: world_ranks(local).collect(), remote: world_ranks(remote).collect(), own_rank })
    }
}

pub fn world_ranks(translated: Vec<i32>) -> impl Iterator<Item = i32> {
    translated.into_iter().map(|rank| if rank < 0 { peer::OUTSIDE } else { rank })
}

pub struct Known {
    pub id: u32,
    pub groups: Groups,
    pub neighbours: OnceLock<Neighbours>,
    identity: u64,
    children: Mutex<FxHashMap<u64, u32>>,
}

/// How a new scope came to be.
#[derive(Default)]
pub struct Origin<'a> {
    pub parent: Option<&'a Known>,
    /// The tag that tells apart concurrent creations without a parent.
    pub tag: String,
    pub site: u32,
}

#[derive(Default)]
pub struct Scopes {
    by_handle: FxHashMap<Key, Arc<Known>>,
    without_parent: FxHashMap<u64, u32>,
    count: u32,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn register(process: &Process, key: Key, groups: Groups, origin: Origin) -> Arc<Known> {
    let mut scopes = lock(&process.scopes);
    let (local, remote) = (&groups.local, &groups.remote);
    let likeness = hash((key.0, local.min(remote), local.max(remote), &origin.tag));
    let next = |counts: &mut FxHashMap<u64, u32>| *counts.entry(likeness).and_modify(|count| *count += 1).or_default();
    let identity = match origin.parent {
        Some(parent) => hash((parent.identity, likeness, next(&mut lock(&parent.children)))),
        None => hash((likeness, next(&mut scopes.without_parent))),
    };
    scopes.count += 1;
    let id = scopes.count;
    if process.storage.keeps_events() || id == Signature::WORLD {
        let (members, remote) = (local.clone(), remote.clone());
        process.record(&Record::Scope(Scope { id, identity, kind: key.0, members, remote, site: origin.site }));
    }
    let known = Arc::new(Known { id, groups, neighbours: OnceLock::new(), identity, children: Mutex::default() });
    scopes.by_handle.insert(key, known.clone());
    EPOCH.fetch_add(1, Ordering::Release);
    known
}

pub fn name(process: &Process, scope: u32, name: String) {
    process.storage.record_with_events(&Record::ScopeName { scope, name });
}

/// Another thread may have been given the freed handle already.
pub fn forget(process: &Process, key: Key, id: u32) {
    let mut scopes = lock(&process.scopes);
    if scopes.by_handle.get(&key).is_some_and(|known| known.id == id) {
        scopes.by_handle.remove(&key);
        EPOCH.fetch_add(1, Ordering::Release);
    }
}

/// Registers a valid communicator whose creation was not seen, such as a spawned job's parent.
#[cold]
pub fn adopt(process: &Process, key: Key) -> u32 {
    let adopted = guarded(|| {
        let groups = (key.0 == ScopeKind::Communicator).then(|| Groups::of(process, key.1))??;
        Some(register(process, key, groups, Origin::default()).id)
    });
    adopted.flatten().unwrap_or(Signature::NO_SCOPE)
}

const CACHE_ENTRIES: usize = 32;

#[derive(Default)]
#[repr(align(32))]
struct Cached {
    handle: Handle,
    epoch: u32,
    id: u32,
    known: Option<Arc<Known>>,
}

#[derive(Default)]
pub struct ScopeCache([[Cached; CACHE_ENTRIES]; 3]);

impl ScopeCache {
    #[inline(always)]
    fn entry(&mut self, process: &Process, (kind, handle): Key) -> &mut Cached {
        let index = handle.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - CACHE_ENTRIES.ilog2());
        let entry = &mut self.0[kind as usize][index];
        if entry.handle != handle || entry.epoch != EPOCH.load(Ordering::Acquire) {
            entry.refill(process, (kind, handle));
        }
        entry
    }

    /// Safe for any handle, valid or not: it asks MPI nothing.
    #[inline(always)]
    pub fn id(&mut self, process: &Process, key: Key) -> u32 {
        self.entry(process, key).id
    }

    #[inline]
    pub fn known(&mut self, process: &Process, key: Key) -> &mut Option<Arc<Known>> {
        &mut self.entry(process, key).known
    }
}

impl Cached {
    #[cold]
    fn refill(&mut self, process: &Process, key: Key) {
        let epoch = EPOCH.load(Ordering::Acquire);
        guarded(|| {
            let known = lock(&process.scopes).by_handle.get(&key).cloned();
            *self =
                Self { handle: key.1, epoch, id: known.as_ref().map_or(Signature::NO_SCOPE, |known| known.id), known };
        });
    }
}
