//! Misuse of MPI, including what did no harm in this run. `docs/check.md` has the rules.

mod accesses;
mod collectives;
mod endings;
mod epochs;
mod local;
mod messages;
mod problem;
mod races;
mod signatures;
mod synchronous;

use rankscope_graph::Run;
use rankscope_model::{Ending, RankMetadata, WorldRank};

use self::problem::Problems;
pub use self::problem::{Call, Fact, Kind, Problem, Severity};
use crate::status::Status;

pub struct Check {
    /// Errors first.
    pub problems: Vec<Problem>,
    pub gaps: Vec<Gap>,
}

/// Why something could not be checked.
#[derive(Clone, Debug, PartialEq)]
pub enum Gap {
    /// Recorded without `--check`.
    Shallow(Vec<WorldRank>),
    LostCalls(Vec<WorldRank>),
    Unfinished(Vec<WorldRank>),
    /// Written by another tool, which may have left out any call.
    Imported,
}

impl Check {
    /// It looks into any rank, so one process must hold the whole run.
    pub fn of(run: &Run, status: &Status) -> Self {
        let mut problems = all_but_races(run, status);
        problems.absorb(run, races::find(run));
        let ranks = |has_it: fn(&RankMetadata) -> bool| {
            let all = WorldRank::in_order().zip(run.ranks.all_metadata());
            Some(Vec::from_iter(all.filter(|(_, rank)| has_it(rank)).map(|(number, _)| number)))
                .filter(|it| !it.is_empty())
        };
        let gaps = [
            ranks(|rank| rank.lost_calls.is_some() || rank.ending == Ending::Missing).map(Gap::LostCalls),
            ranks(|rank| rank.ending == Ending::Open).map(Gap::Unfinished),
            ranks(|rank| rank.checked.is_none() && rank.ending != Ending::Missing).map(Gap::Shallow),
            is_imported(run).then_some(Gap::Imported),
        ];
        Self { problems: in_order(run, problems), gaps: gaps.into_iter().flatten().collect() }
    }

    pub fn errors(run: &Run, status: &Status) -> Vec<Problem> {
        let mut problems = in_order(run, all_but_races(run, status));
        problems.retain(|problem| problem.severity == Severity::Error);
        problems
    }
}

fn is_imported(run: &Run) -> bool {
    run.ranks.all_metadata().all(|rank| rank.started.is_none() && rank.checked.is_none())
}

fn all_but_races(run: &Run, status: &Status) -> Problems {
    let mut problems = messages::find(run);
    problems.absorb(run, collectives::find(run, !is_imported(run)));
    problems.absorb(run, synchronous::find(run));
    problems.absorb(run, local::find(run));
    problems.absorb(run, endings::find(run, status));
    if crate::epochs::has_windows(run) {
        problems.absorb(run, epochs::find(run));
        problems.absorb(run, accesses::find(run));
    }
    problems
}

fn in_order(run: &Run, problems: Problems) -> Vec<Problem> {
    let mut all = Vec::from_iter(problems);
    // MPI's complaint about a truncation says nothing new.
    let truncating = Vec::from_iter(all.iter().filter(|it| it.kind == Kind::Truncation).map(|it| it.ranks.clone()));
    all.retain(|problem| match &problem.calls[0].fact {
        Fact::Returned(text) | Fact::EndedJob(Some(text)) if text.contains("truncated") => {
            !truncating.iter().any(|ranks| ranks.is_superset(&problem.ranks))
        }
        _ => true,
    });
    // Where calls are lost, the rest are paired by assumption.
    let has_all_calls = run.ranks.all_metadata().all(|rank| rank.lost_calls.is_none());
    for problem in &mut all {
        use Kind::*;
        let needs_pairing = matches!(
            problem.kind,
            CollectiveMismatch | RootMismatch | TypeMismatch | SizeMismatch | OperatorMismatch | PotentialDeadlock
        );
        if is_imported(run) || (needs_pairing && !has_all_calls) {
            problem.severity = Severity::Warning;
        }
    }
    all.sort_by_key(|problem| (problem.severity, problem.kind));
    all
}
