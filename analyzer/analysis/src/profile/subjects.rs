//! Which communicator, window or file each call is about.

use rankscope_model::{Arguments, Kind, Rank, SiteId};
use rustc_hash::{FxHashMap, FxHashSet};

/// By row, the argument set that names its communicator. `MPI_Start` and `MPI_Wait` name none, so they take a request's.
pub(crate) fn subjects(rank: &Rank) -> Vec<u32> {
    let mut subjects = rank.arguments.clone();
    for operation in Kind::ALL.into_iter().flat_map(|kind| rank.operations.of(kind)).filter(|it| !it.is_void()) {
        let rows = [operation.started].into_iter().chain(operation.completed());
        rows.for_each(|row| subjects[row] = operation.arguments);
    }
    if !rank.polls.is_empty() {
        give_failed_tests_a_subject(rank, &mut subjects);
    }
    subjects
}

/// A failed test names no request, so it takes that of the next test from its line that succeeds.
fn give_failed_tests_a_subject(rank: &Rank, subjects: &mut [u32]) {
    let (mut polls, mut succeeded) = (rank.polls.iter().rev().peekable(), FxHashMap::default());
    let polling_sites: FxHashSet<SiteId> = rank.polls.iter().map(|polls| rank.arguments_of(polls.call).site).collect();
    for row in rank.rows().rev() {
        let (own, subject) = (rank.arguments_of(row), &mut subjects[row]);
        match polls.next_if(|polls| polls.call == row) {
            Some(_) if own.comm == Arguments::NO_COMM => *subject = *succeeded.get(&own.site).unwrap_or(subject),
            None if polling_sites.contains(&own.site) => *succeeded.entry(own.site).or_default() = *subject,
            _ => {}
        }
    }
}
