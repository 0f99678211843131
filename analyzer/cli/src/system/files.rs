//! Writes results so that a failure loses nothing.

use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Result, bail};

pub fn refuse_if_exists(path: &Path) -> Result<()> {
    if path.symlink_metadata().is_ok() {
        bail!("{} exists already, and is left as it is. Remove it, or give -o another path", path.display());
    }
    Ok(())
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// An empty file that can be renamed to `path`, and is removed if it is not. After a kill, its name tells what it was.
pub fn draft_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let prefix = path.with_extension("partial-");
    let prefix = prefix.file_name().unwrap_or_default();
    tempfile::Builder::new().prefix(prefix).permissions(PermissionsExt::from_mode(0o666)).tempfile_in(folder_of(path))
}

/// Writes beside the file and renames, so that a failure leaves what was there.
pub fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    if path.is_file() && rankscope_format::store::Store::open(path).is_ok() {
        bail!("{} is a pack, and is left as it is. Choose another path", path.display());
    }
    let write = || {
        let mut draft = draft_beside(path)?;
        draft.write_all(bytes)?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|error| {
        anyhow::anyhow!("cannot write {}: {}. Choose a path in a writable folder", path.display(), error.kind())
    })
}
