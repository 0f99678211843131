//! Results go to stdout; notes, warnings and errors to stderr. Colour only on a terminal, and not under `NO_COLOR`.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result, bail};
use rankscope_present::terminal::{Layout, plain};
use rankscope_present::warnings::WarningText;

/// The exit code for bad usage, or nothing readable.
pub const FAILED: u8 = 2;

const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const ERROR: Style = AnsiColor::Red.on_default().bold();

static IS_FORWARDED: AtomicBool = AtomicBool::new(false);

/// A launcher may give its ranks a terminal although its own output goes to a file.
pub fn distrust_terminal() {
    IS_FORWARDED.store(true, Ordering::Relaxed);
    anstream::ColorChoice::Never.write_global();
}

pub fn is_terminal() -> bool {
    !IS_FORWARDED.load(Ordering::Relaxed) && io::stdout().is_terminal()
}

pub fn layout() -> Layout {
    Layout::new(is_terminal().then(textwrap::termwidth))
}

/// A reader that has seen enough, such as `head`, is no error.
pub fn unless_closed(written: io::Result<()>) -> Result<()> {
    written
        .or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
        .context("cannot write to stdout")
}

pub fn print(text: impl Display) -> Result<()> {
    unless_closed(anstream::stdout().write_all(text.to_string().as_bytes()))
}

pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    let mut out = io::BufWriter::new(io::stdout().lock());
    unless_closed(
        serde_json::to_writer_pretty(&mut out, value)
            .map_err(io::Error::from)
            .and_then(|()| writeln!(out))
            .and_then(|()| out.flush()),
    )
}

pub fn note(text: impl Display) {
    let _ = writeln!(anstream::stderr(), "{text}");
}

pub fn warning(text: &str) {
    note(format_args!("{WARNING}warning:{WARNING:#} {}", plain(text)));
}

pub fn warnings<'a>(warnings: impl IntoIterator<Item = &'a WarningText>) {
    warnings.into_iter().for_each(|text| warning(&text.message));
}

pub fn error(error: &anyhow::Error) {
    note(format_args!("{ERROR}error:{ERROR:#} {}", plain(&format!("{error:#}"))));
}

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
