//! The files of a trace that belong to no rank.

use std::path::PathBuf;

use rankscope_format::folder;
use rankscope_format::store::Store;

use crate::error::LoadError;

/// Each is empty where the trace does not have it.
#[derive(Default)]
pub struct JobFiles {
    pub command: String,
    pub programs: String,
    pub names: Vec<u8>,
    pub ended_unix_ms: Option<u64>,
    /// The folder that holds the trace, which is usually the job's working directory.
    pub parent: Option<PathBuf>,
    /// Where new names can be kept. A pack never changes.
    pub folder: Option<PathBuf>,
}

impl JobFiles {
    /// A folder's trace can be analysed without them, but a pack is whole or refused.
    pub fn read(store: &Store) -> Result<Self, LoadError> {
        Self::read_forgiving(store, store.folder().is_some())
    }

    /// Fails if one is there and cannot be read.
    pub fn read_all(store: &Store) -> Result<Self, LoadError> {
        Self::read_forgiving(store, false)
    }

    fn read_forgiving(store: &Store, is_forgiving: bool) -> Result<Self, LoadError> {
        let folder = store.folder().map(PathBuf::from);
        let read = |name| match store.read_optional(name) {
            Err(error) if !is_forgiving => Err(LoadError::of_store(store.path(), error)),
            bytes => Ok(bytes.unwrap_or_default()),
        };
        let text = |name| read(name).map(|bytes| String::from_utf8(bytes).unwrap_or_default());
        Ok(Self {
            command: text(folder::COMMAND)?,
            programs: text(folder::PROGRAMS)?,
            names: read(folder::NAMES)?,
            ended_unix_ms: text(folder::ENDED)?.parse().ok(),
            parent: Some(folder.as_ref().map_or_else(|| store.path().with_file_name("."), |folder| folder.join(".."))),
            folder,
        })
    }
}
