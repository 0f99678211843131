//! Communicators, windows and files: maps their handles, which MPI reuses, to numbers that are never reused.
//!
//! Members agree on a communicator's identity without a message. It is a hash of the parent's identity, the members,
//! and how many children with those members the parent has had, all of which every member knows.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use rankscope_abi::{Handle, Neighbours};
use rankscope_format::record::{self, CommunicatorKind, Record};
use rankscope_format::{Arguments, Members};
use rustc_hash::FxHashMap;

use super::library::Library;
use crate::runtime::guard::guarded;
use crate::runtime::trouble::lock;
use crate::storage::Storage;

/// Changes whenever a handle changes its meaning, which empties every thread's cache.
static EPOCH: AtomicU32 = AtomicU32::new(1);

pub type Key = (CommunicatorKind, Handle);

#[derive(Clone, Default)]
pub struct Groups {
    pub local: Members,
    pub remote: Members,
    pub own_rank: usize,
}

impl Groups {
    pub fn of(library: &Library, comm: Handle) -> Option<Self> {
        let (local, remote) = library.with_world_group(|world| library.mpi.members(comm, world))?;
        let own_rank = library.mpi.rank_and_size(comm)?.0 as usize;
        Some(Self { local: world_ranks(local).collect(), remote: world_ranks(remote).collect(), own_rank })
    }
}

pub fn world_ranks(translated: Vec<i32>) -> impl Iterator<Item = i32> {
    translated.into_iter().map(|rank| if rank < 0 { Members::OUTSIDE } else { rank })
}

/// Also a window or a file, each of which has the group of the communicator that it was made from.
pub struct Communicator {
    pub id: u32,
    pub groups: Groups,
    pub neighbours: OnceLock<Neighbours>,
    identity: u64,
    children: Mutex<FxHashMap<u64, u32>>,
}

/// How a new communicator was created.
#[derive(Default)]
pub struct Origin<'a> {
    pub parent: Option<&'a Communicator>,
    /// The tag that tells apart concurrent creations without a parent.
    pub tag: String,
    pub site: u32,
}

pub struct Communicators {
    library: &'static Library,
    storage: &'static Storage,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    by_handle: FxHashMap<Key, Arc<Communicator>>,
    without_parent: FxHashMap<u64, u32>,
    count: u32,
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Communicators {
    pub fn new(library: &'static Library, storage: &'static Storage) -> Self {
        Self { library, storage, table: Mutex::default() }
    }

    pub fn register(&self, key: Key, groups: Groups, origin: Origin) -> Arc<Communicator> {
        let mut table = lock(&self.table);
        let (local, remote) = (&groups.local, &groups.remote);
        let sibling_key = hash((key.0, local.min(remote), local.max(remote), &origin.tag));
        let next =
            |counts: &mut FxHashMap<u64, u32>| *counts.entry(sibling_key).and_modify(|count| *count += 1).or_default();
        let identity = match origin.parent {
            Some(parent) => hash((parent.identity, sibling_key, next(&mut lock(&parent.children)))),
            None => hash((sibling_key, next(&mut table.without_parent))),
        };
        table.count += 1;
        let id = table.count;
        if self.storage.keeps_events() || id == Arguments::WORLD {
            let (members, remote) = (local.clone(), remote.clone());
            self.storage.record(&Record::Communicator(record::Communicator {
                id,
                identity,
                kind: key.0,
                members,
                remote,
                site: origin.site,
            }));
        }
        let known =
            Arc::new(Communicator { id, groups, neighbours: OnceLock::new(), identity, children: Mutex::default() });
        table.by_handle.insert(key, known.clone());
        EPOCH.fetch_add(1, Ordering::Release);
        known
    }

    pub fn id(&self, key: Key) -> Option<u32> {
        lock(&self.table).by_handle.get(&key).map(|known| known.id)
    }

    pub fn name(&self, comm: u32, name: String) {
        self.storage.record_with_events(&Record::CommunicatorName { comm, name });
    }

    /// Another thread may have been given the freed handle already.
    pub fn forget(&self, key: Key, id: u32) {
        let mut table = lock(&self.table);
        if table.by_handle.get(&key).is_some_and(|known| known.id == id) {
            table.by_handle.remove(&key);
            EPOCH.fetch_add(1, Ordering::Release);
        }
    }

    /// Registers a valid communicator whose creation was not seen, such as a spawned job's parent.
    #[cold]
    pub fn register_unseen(&self, key: Key) -> u32 {
        let registered = guarded(|| {
            let groups = (key.0 == CommunicatorKind::Communicator).then(|| Groups::of(self.library, key.1))??;
            Some(self.register(key, groups, Origin::default()).id)
        });
        registered.flatten().unwrap_or(Arguments::NO_COMM)
    }
}

const CACHE_ENTRIES: usize = 32;

#[derive(Default)]
#[repr(align(32))]
struct Cached {
    handle: Handle,
    epoch: u32,
    id: u32,
    known: Option<Arc<Communicator>>,
}

/// One lane's direct-mapped cache, which spares the hot path a lock.
pub struct CommunicatorCache {
    all: &'static Communicators,
    entries: [[Cached; CACHE_ENTRIES]; 3],
}

impl CommunicatorCache {
    pub fn new(all: &'static Communicators) -> Self {
        Self { all, entries: Default::default() }
    }

    #[inline(always)]
    fn entry(&mut self, (kind, handle): Key) -> &mut Cached {
        let index = super::cache_index(handle, CACHE_ENTRIES);
        let entry = &mut self.entries[kind as usize][index];
        if entry.handle != handle || entry.epoch != EPOCH.load(Ordering::Acquire) {
            entry.refill(self.all, (kind, handle));
        }
        entry
    }

    /// Safe for any handle, valid or not: it asks MPI nothing.
    #[inline(always)]
    pub fn id(&mut self, key: Key) -> u32 {
        self.entry(key).id
    }

    #[inline]
    pub fn known(&mut self, key: Key) -> &mut Option<Arc<Communicator>> {
        &mut self.entry(key).known
    }
}

impl Cached {
    #[cold]
    fn refill(&mut self, all: &Communicators, key: Key) {
        let epoch = EPOCH.load(Ordering::Acquire);
        guarded(|| {
            let known = lock(&all.table).by_handle.get(&key).cloned();
            *self =
                Self { handle: key.1, epoch, id: known.as_ref().map_or(Arguments::NO_COMM, |known| known.id), known };
        });
    }
}
