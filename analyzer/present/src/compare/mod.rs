//! Comparisons of several runs in words and tables.

mod diff;
mod scaling;

use std::collections::BTreeMap;

use rankscope_analysis::compare::{Aspect, Digest, Subject};
use rankscope_analysis::location::Location;
use rankscope_model::ThreadState;

pub use self::diff::DiffText;
pub use self::scaling::ScalingText;
use crate::describe;

pub const DIFFERENT_RANK_COUNTS: &str =
    "The runs have different numbers of ranks; `trace-analyze scaling` compares those.";

/// Why the comparison may mean nothing.
pub fn caveats<'a>(runs: impl Iterator<Item = &'a Digest> + Clone) -> Vec<String> {
    let first = runs.clone().next();
    let caveats = [
        (
            runs.clone().any(|run| !run.complete),
            "A run did not finish, or its trace is not whole, so its time is not that of the whole job.",
        ),
        (
            runs.clone().any(|run| first.is_some_and(|first| first.is_other_program(run))),
            "These seem to be runs of different programs.",
        ),
    ];
    caveats.into_iter().filter(|caveat| caveat.0).map(|caveat| caveat.1.into()).collect()
}

fn label(what: &Subject) -> String {
    match what {
        Subject::Activity(activity, _) => describe::activity(activity),
        Subject::Code(location, ThreadState::Computing) => describe::location(location),
        Subject::Code(location, state) => format!("{}, {}", describe::location(location), describe::state(*state)),
        Subject::State(state) => describe::state(*state).into(),
        Subject::Wait(pattern) => pattern.label().into(),
        Subject::WithSimilar(first) => format!("{}, with like calls there", label(first)),
    }
}

fn callers(what: &Subject) -> &[Location] {
    match what {
        Subject::Activity(_, callers) => callers,
        Subject::WithSimilar(first) => callers(first),
        _ => &[],
    }
}

/// Where labels are equal, each gets the callers at which its path parts from the others'.
fn labels(rows: &[(Aspect, &Subject)]) -> Vec<String> {
    let mut alike: BTreeMap<(Aspect, String), Vec<&[Location]>> = BTreeMap::new();
    rows.iter().for_each(|&(aspect, what)| alike.entry((aspect, label(what))).or_default().push(callers(what)));
    let told_apart = |&(aspect, what): &(Aspect, &Subject)| {
        let own = callers(what);
        let parting = alike[&(aspect, label(what))]
            .iter()
            .map(|other| own.iter().zip(*other).take_while(|(a, b)| a == b).count());
        let mut text = label(what);
        let mut next = 0;
        for depth in std::collections::BTreeSet::from_iter(parting).into_iter().filter(|&depth| depth < own.len()) {
            text += &format!("{} ← {}", if depth > next { " ← …" } else { "" }, describe::location(&own[depth]));
            next = depth + 1;
        }
        text
    };
    rows.iter().map(told_apart).collect()
}

#[cfg(test)]
mod tests {
    use rankscope_analysis::activity::LocatedActivity;
    use rankscope_format::Function;

    use super::*;

    #[test]
    fn like_labels_get_the_callers_that_differ() {
        let at = |function: &&str| Location { function: Some((*function).into()), ..Location::default() };
        let call = |function, callers: &[&str]| {
            Subject::Activity(
                LocatedActivity { computation: false, function, at: None },
                callers.iter().map(at).collect(),
            )
        };
        let subjects = [
            call(Function::Send, &["swap", "pressure", "main"]),
            call(Function::Send, &["swap", "velocity", "main"]),
            call(Function::Recv, &["swap", "velocity", "main"]),
        ];
        let rows = subjects.each_ref().map(|subject| (Aspect::Call, subject));
        assert_eq!(labels(&rows), ["MPI_Send ← … ← pressure", "MPI_Send ← … ← velocity", "MPI_Recv"]);
    }
}
