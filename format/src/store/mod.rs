//! A trace's files, whether they lie in a folder or in a pack.

mod error;
mod pack;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub use self::error::StoreError;
use self::pack::Pack;
pub use self::pack::PackWriter;
use crate::frame::Version;
use crate::read_at::ReadAt;
use crate::reader::RankFiles;
use crate::{folder, journal};

/// The usual ending of a pack's name. A pack is recognised by its content.
pub const PACK_EXTENSION: &str = "rankscope";

pub struct Store {
    path: PathBuf,
    pack: Option<Pack>,
}

impl Store {
    /// A path that leads nowhere counts as a folder, whose files then cannot be read.
    pub fn open(path: &Path) -> Result<Self, StoreError> {
        let pack = match fs::metadata(path) {
            Ok(kind) if kind.is_file() => Some(Pack::open(rawzip::FileReader::from(File::open(path)?), kind.len())?),
            Ok(kind) if !kind.is_dir() => return Err(StoreError::Foreign),
            _ => None,
        };
        Ok(Self { path: path.into(), pack })
    }

    /// A pack that is in memory.
    pub fn of_pack(bytes: Vec<u8>) -> Result<Self, StoreError> {
        let size = bytes.len() as u64;
        Ok(Self { path: PathBuf::new(), pack: Some(Pack::open(bytes, size)?) })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Where files can be added. A pack never changes.
    pub fn folder(&self) -> Option<&Path> {
        self.pack.is_none().then_some(&self.path)
    }

    /// The ranks that have a file, in order.
    pub fn ranks(&self) -> io::Result<Vec<u32>> {
        self.pack.as_ref().map_or_else(|| folder::ranks_in(&self.path), |pack| Ok(folder::ranks_among(pack.names())))
    }

    /// One of the files that [`folder`] names; empty if the trace does not have it.
    pub fn read_optional(&self, name: &str) -> Result<Vec<u8>, StoreError> {
        or_default(self.read(name))
    }

    fn read(&self, name: &str) -> Result<Vec<u8>, StoreError> {
        self.pack.as_ref().map_or_else(|| Ok(fs::read(self.path.join(name))?), |pack| pack.read(name))
    }

    /// Calls move from the slots to the journal and on to the trace, so in that order of reading a running job
    /// cannot move any out of sight.
    pub fn read_rank_files(&self, rank: u32) -> Result<RankFiles, StoreError> {
        let live = or_default(self.read_live(&folder::live_name(rank)))?;
        let totals = self.read_optional(&folder::totals_name(rank))?;
        let mut trace = self.read(&folder::trace_name(rank))?;
        let is_whole = live.complete(&mut trace);
        let totals = if live.totals.is_empty() { totals } else { live.totals };
        Ok(RankFiles { trace, live: live.slots, totals, is_behind: live.is_behind || !is_whole })
    }

    fn read_live(&self, name: &str) -> Result<journal::Live, StoreError> {
        Ok(match &self.pack {
            Some(pack) => journal::read(&pack.read(name)?),
            None => journal::read(&File::open(self.path.join(name))?),
        }?)
    }

    /// A rank's trace file, for reading single blocks through its [`crate::index::Index`].
    pub fn open_rank_trace(&self, rank: u32) -> Result<Box<dyn ReadAt + '_>, StoreError> {
        Ok(match &self.pack {
            Some(pack) => Box::new(pack.open_entry(&folder::trace_name(rank))?),
            None => Box::new(File::open(folder::trace_file(&self.path, rank))?),
        })
    }
}

fn or_default<T: Default>(read: Result<T, StoreError>) -> Result<T, StoreError> {
    match read {
        Err(StoreError::Io(error)) if error.kind() == io::ErrorKind::NotFound => Ok(T::default()),
        other => other,
    }
}

impl<W: io::Write> PackWriter<W> {
    /// The inverse of [`Store::read_rank_files`]. The journal's pending frames are in `files.trace` already, so a
    /// journal is written only if it has something else to say.
    pub fn add_rank(&mut self, rank: u32, files: &RankFiles) -> Result<(), StoreError> {
        self.add(&folder::trace_name(rank), &files.trace)?;
        let is_from_journal = matches!(Version::of(&files.totals), Ok(Version::Two));
        let (journal_totals, own_file) =
            if is_from_journal { (&files.totals[..], &[][..]) } else { (&[][..], &files.totals[..]) };
        let mut live = Vec::new();
        if files.is_behind || is_from_journal {
            live = journal::smallest(files.is_behind, journal_totals);
        }
        live.extend(&files.live);
        for (name, bytes) in [(folder::live_name(rank), &live[..]), (folder::totals_name(rank), own_file)] {
            if !bytes.is_empty() {
                self.add(&name, bytes)?;
            }
        }
        Ok(())
    }
}
