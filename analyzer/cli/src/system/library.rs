//! The embedded `librankscope.so`, unpacked where every host of a cluster can see it.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, bail};

use crate::system::files;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/librankscope.so"));

/// Tries the home folder and then the working directory, never a temporary folder, which is local to a host.
pub fn unpack() -> Result<PathBuf> {
    let chosen = env::var_os("RANKSCOPE_LIB_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let usual = [env::home_dir().map(|home| home.join(".cache/rankscope")), Some(".rankscope".into())];
    let folders = if chosen.is_some() { vec![chosen] } else { usual.to_vec() };
    let mut reasons = Vec::new();
    for folder in folders.into_iter().flatten() {
        match unpack_in(&folder) {
            Ok(library) => return Ok(library),
            Err(reason) => reasons.push(format!("{}: {reason}", folder.display())),
        }
    }
    bail!(
        "cannot unpack librankscope.so ({}). Set RANKSCOPE_LIB_DIR to a writable folder that all hosts see",
        reasons.join("; ")
    )
}

fn unpack_in(folder: &Path) -> Result<PathBuf> {
    // Each build has its own folder, so that an upgrade never replaces a library that a job is using.
    let folder = std::path::absolute(folder)?.join(env!("LIBRARY_HASH"));
    // LD_PRELOAD has no quoting, and Open MPI puts the path between double quotes on an ssh command line.
    if folder.as_os_str().as_bytes().iter().any(|letter| b" :$\t\n\"`\\".contains(letter)) {
        bail!("LD_PRELOAD cannot carry a path with a space, colon, dollar sign, quote or backslash");
    }
    let library = folder.join("librankscope.so");
    if fs::read(&library).is_ok_and(|bytes| bytes == LIBRARY) {
        return Ok(library);
    }
    fs::create_dir_all(&folder)?;
    files::write_file(&library, LIBRARY)?;
    Ok(library)
}
