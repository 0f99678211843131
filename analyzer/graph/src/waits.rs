//! Finds the wait states: the part of each call that passed before what it needed.

use rankscope_model::{CallRef, Dependency, Kind, Ns, Pattern, Row, Rows, Wait, WorldRank, seconds};

use crate::aligned::Aligned;

/// Returns the seconds in waits that are shorter than the clock's error, and so left out.
pub fn find(aligned: &mut Aligned) -> f64 {
    let run = &*aligned;
    let (waits, uncertain): (Vec<_>, Vec<Ns>) = run.ranks.map_own(|_, number| find_on(run, number)).into_iter().unzip();
    let uncertain_s = run.workers().gather(uncertain).into_iter().fold(0.0, |sum, time| sum + seconds(time));
    aligned.matched.trace.ranks.update(waits, |rank, waits| rank.waits = waits);
    uncertain_s
}

/// Also returns the time in waits that are shorter than the clock's error.
fn find_on(run: &Aligned, number: WorldRank) -> (Vec<Wait>, Ns) {
    let rank = &run.ranks[number];
    let (mut waits, mut uncertain) = (Vec::new(), Ns::ZERO);
    let mut latest: Vec<(Pattern, Ns, CallRef)> = Vec::new();
    for dependencies in rank.dependencies.chunk_by(|a, b| a.row == b.row) {
        let row = dependencies[0].row;
        let (first_row, mut cursor) = rank.waiting_from(row);
        latest.clear();
        let entry = |dependency: &Dependency| {
            (dependency.pattern, run.entered(dependency.prerequisite), run.culprit(dependency.prerequisite))
        };
        latest.extend(dependencies.iter().map(entry).filter(|&(_, entered, _)| entered > cursor));
        latest.sort_unstable_by_key(|&(pattern, entered, _)| (pattern, std::cmp::Reverse(entered)));
        for &(pattern, entered, culprit) in &latest {
            let until = entered.min(rank.times(row).end);
            if pattern.is_stall() {
                cursor = cursor.max(run.ranks[culprit.rank].times(culprit.row - 1).end);
            }
            if until <= cursor {
                continue;
            }
            if until - cursor <= run.clock_error(rank, run.ranks.metadata(culprit.rank)) {
                uncertain += until - cursor;
            } else {
                let in_row = |row: Row| Wait {
                    row,
                    pattern,
                    wrong_order: false,
                    from: cursor.max(rank.times(row).start),
                    until: until.min(rank.times(row).end),
                    culprit,
                };
                waits.extend(
                    rank.spin_rows(Rows::new(first_row, row))
                        .chain([row])
                        .map(in_row)
                        .filter(|wait| wait.from < wait.until),
                );
            }
            cursor = until;
        }
    }
    waits.shrink_to_fit();
    mark_wrong_order(run, number, &mut waits);
    (waits, uncertain)
}

fn mark_wrong_order(run: &Aligned, number: WorldRank, waits: &mut [Wait]) {
    let rank = &run.ranks[number];
    if !waits.iter().any(|wait| wait.pattern == Pattern::LateSender) {
        return;
    }
    let mut later_dependencies =
        rank.dependencies.iter().rev().filter(|dependency| dependency.pattern == Pattern::LateSender).peekable();
    let (mut earliest_send, mut thread) = (Ns::MAX, usize::MAX);
    for wait in waits.iter_mut().rev().filter(|wait| wait.pattern == Pattern::LateSender) {
        if std::mem::replace(&mut thread, rank.thread_of(wait.row)) != thread {
            earliest_send = Ns::MAX;
        }
        while let Some(dependency) = later_dependencies.next_if(|dependency| dependency.row > wait.row) {
            if let Some(message) = run
                .message(number, Kind::Receive, dependency.operation)
                .filter(|_| dependency.row < rank.threads[thread].end)
            {
                earliest_send = earliest_send.min(run.start(message.sent()));
            }
        }
        wait.wrong_order = earliest_send < wait.from;
    }
}
