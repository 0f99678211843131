//! Comparisons of several runs in words and tables.

mod diff;
mod scaling;

use rankscope_analysis::compare::Subject;

pub use self::diff::DiffText;
pub use self::scaling::ScalingText;
use crate::describe;

pub const DIFFERENT_RANK_COUNTS: &str =
    "The runs have different numbers of ranks; `trace-analyze scaling` compares those.";

fn subject(what: &Subject) -> String {
    match what {
        Subject::Activity(activity) => describe::activity(activity),
        Subject::Code(location) => describe::location(location),
        Subject::Wait(pattern) => pattern.label().into(),
        Subject::WithSimilar(first) => format!("{}, with like calls there", subject(first)),
    }
}
