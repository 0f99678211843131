//! From a trace to a [`Run`], in stages that each take the type that the one before gives:
//! [`Imported`] → [`Matched`] → [`Aligned`] → [`Run`]. Each of the last three derefs to what it was made from.

#![deny(unsafe_code)]

mod aligned;
pub mod clock;
mod joins;
mod matched;
mod matching;
mod run;
pub mod schedule;
mod spins;
mod timed_dependencies;
mod waits;

use rankscope_import::{LoadError, LoadOptions, Source};
use rankscope_model::{Imported, RankMetadata, Resumed};

pub use self::aligned::Aligned;
pub use self::matched::Matched;
pub use self::run::{ClockReport, Run};
pub use self::timed_dependencies::{is_buffered, is_synchronous};

impl Run {
    pub fn load(source: Source, options: &LoadOptions) -> Result<Self, LoadError> {
        Self::of(|| rankscope_import::import(&source, options), options)
    }

    /// `import` is called a second time if the ranks turn out to have resumed from a pause out of step.
    pub fn of<E>(import: impl Fn() -> Result<Imported, E>, options: &LoadOptions) -> Result<Self, E> {
        let align = |resumed| {
            let imported = import()?;
            options.begin_step(1, "matching messages");
            let matched = matching::match_all(imported, resumed);
            options.begin_step(2, "aligning clocks");
            Ok(clock::align(matched))
        };
        let first_try = Some(align(Resumed::InStep)?).filter(|aligned| !is_matched_out_of_step(aligned));
        let aligned = first_try.map_or_else(|| align(Resumed::OutOfStep), Ok)?;
        options.begin_step(3, "finding waits");
        Ok(Self::with_waits(aligned))
    }
}

/// If calls are paired one step off, some return before their partners began, by more than the clocks explain.
fn is_matched_out_of_step(run: &Aligned) -> bool {
    let was_assumed = run.ranks.all_metadata().any(|rank| rank.is_only_paused)
        && !run.ranks.all_metadata().all(RankMetadata::has_recorded_its_end);
    was_assumed && run.accuracy.worst_error().is_some_and(|error| run.accuracy.largest_repair > error)
}
