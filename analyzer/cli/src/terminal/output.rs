//! Results go to stdout; notes, warnings and errors to stderr. Colour only on a terminal, and not under `NO_COLOR`.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use rankscope_present::terminal::{Layout, plain};
use rankscope_present::warnings::WarningText;

/// The exit code for a check that the user has asked for, and that has failed.
pub const CHECK_FAILED: u8 = 1;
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
