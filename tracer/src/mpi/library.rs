//! How the application has started its MPI: as the world, by sessions, or both.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use rankscope_abi::{Handle, Mpi};

use crate::runtime::trouble::lock;

pub struct Library {
    pub mpi: &'static Mpi,
    /// The open sessions, with `None` for `MPI_Init`. Empty once all have been finalized.
    pub sessions: Mutex<Vec<Option<Handle>>>,
    is_concurrent: AtomicBool,
}

impl Library {
    pub fn new(mpi: &'static Mpi) -> Self {
        Self { mpi, sessions: Mutex::default(), is_concurrent: false.into() }
    }

    pub fn add_session(&self, session: Option<Handle>) {
        lock(&self.sessions).push(session);
        if session.is_some() || self.mpi.allows_concurrent_calls() {
            self.is_concurrent.store(true, Ordering::Relaxed);
        }
    }

    /// Whether several threads may be in MPI at once.
    pub fn is_concurrent(&self) -> bool {
        self.is_concurrent.load(Ordering::Relaxed)
    }

    /// Lends out the group of all the job's ranks.
    pub fn with_world_group<T>(&self, using: impl FnOnce(Handle) -> Option<T>) -> Option<T> {
        let session = *lock(&self.sessions).last()?;
        self.mpi.with_world_group(session, using)
    }
}
