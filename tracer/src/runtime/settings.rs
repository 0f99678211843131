//! The `RANKSCOPE_` variables.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use rankscope_clock::Clock;
use rankscope_format::{folder, size};

use super::trouble;

static STARTING_DIRECTORY: OnceLock<PathBuf> = OnceLock::new();

/// Ranks that change directory before `MPI_Init` must still agree on the folder.
pub fn remember_starting_directory() {
    STARTING_DIRECTORY.get_or_init(|| env::current_dir().unwrap_or_default());
}

/// The process that was loaded with `RANKSCOPE_CHECK` on, or 0.
static CHECKED: AtomicU32 = AtomicU32::new(0);

fn read_check(complaints: &mut Vec<String>) -> Option<bool> {
    read("RANKSCOPE_CHECK", "1 or 0", complaints, |value| match value {
        "1" | "on" | "yes" | "true" => Some(true),
        "0" | "off" | "no" | "false" => Some(false),
        _ => None,
    })
}

/// At load, since a call may come before `MPI_Init`.
pub fn remember_check() {
    CHECKED.store(if read_check(&mut Vec::new()) == Some(true) { std::process::id() } else { 0 }, Ordering::Relaxed);
}

#[inline(always)]
pub fn is_checking() -> bool {
    CHECKED.load(Ordering::Relaxed) != 0
}

/// False in a forked child.
pub fn is_checked_process() -> bool {
    is_checking() && CHECKED.load(Ordering::Relaxed) == std::process::id()
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SamplingMode {
    Auto,
    Timer,
    Perf,
    Off,
}

pub struct Settings {
    pub folder: PathBuf,
    folder_was_named: bool,
    pub clock: Clock,
    pub max_bytes: Option<u64>,
    pub sampling: SamplingMode,
    /// About values that were not understood, and gave way to the default.
    complaints: Vec<String>,
}

impl Settings {
    pub fn from_environment() -> Self {
        let mut complaints = Vec::new();
        let named = env::var_os("RANKSCOPE_DIR").filter(|folder| !folder.is_empty());
        let clock = read("RANKSCOPE_CLOCK", "auto or monotonic", &mut complaints, |value| match value {
            "auto" => Some(Clock::best()),
            "monotonic" => Some(Clock::Monotonic),
            _ => None,
        });
        let max_bytes = read("RANKSCOPE_MAX_SIZE", "a size such as 500MB, 1.5GiB or 0", &mut complaints, size::parse);
        let sampling = read("RANKSCOPE_SAMPLE", "auto, timer, perf or off", &mut complaints, |value| match value {
            "auto" => Some(SamplingMode::Auto),
            "timer" => Some(SamplingMode::Timer),
            "perf" => Some(SamplingMode::Perf),
            "off" => Some(SamplingMode::Off),
            _ => None,
        });
        read_check(&mut complaints);
        Self {
            sampling: sampling.unwrap_or(SamplingMode::Auto),
            folder_was_named: named.is_some(),
            folder: STARTING_DIRECTORY.get().cloned().unwrap_or_default().join(named.unwrap_or(folder::DEFAULT.into())),
            clock: clock.unwrap_or_else(Clock::best),
            max_bytes,
            complaints,
        }
    }

    /// Warns of each setting that does not apply as given. `folder` is the one that the trace goes to.
    pub fn warn(&self, folder: &Path) {
        self.complaints.iter().for_each(trouble::say);
        if self.folder_was_named && folder != self.folder {
            let (wanted, folder) = (self.folder.display(), folder.display());
            trouble::say(format_args!("{wanted} holds another trace; this job's is {folder}"));
        }
    }
}

fn read<T>(name: &str, expected: &str, complaints: &mut Vec<String>, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    let parsed = parse(&value.to_string_lossy().trim().to_lowercase());
    if parsed.is_none() {
        complaints.push(format!("{name}={value:?} is not understood, so the default applies; use {expected}"));
    }
    parsed
}
