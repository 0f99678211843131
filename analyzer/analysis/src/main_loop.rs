//! Finds the main loop in one thread's sequence of calls.
//!
//! If a site is called k times an iteration, a constant number of calls lies between each of its calls and the kth
//! next. Each site with such a period votes for a number of iterations, weighted by the time spent at and before it.

use rankscope_model::{Ns, Number, Numbered, Rank, Row, overlap};

use crate::window::Window;

const LEAST_ITERATIONS: usize = 3;
const MOST_CALLS_PER_ITERATION: usize = 64;
/// The share of iterations that must be of one length. Others may also write output, or rebuild a list.
const REGULAR: f64 = 0.6;
/// How many of a site's calls are tested for regularity, and how many sites.
const TESTED_CALLS: usize = 1024;
const TESTED_SITES: usize = 64;
/// The share of the window that a main loop spans.
const LEAST_SPAN: f64 = 0.2;

#[derive(Default)]
struct Calls {
    /// Positions in the sequence.
    positions: Vec<u32>,
    weight: Ns,
}

/// The times between which the iterations lie; empty if there is no loop.
pub fn boundaries(rank: &Rank, window: &Window) -> Vec<Ns> {
    let mut polls = rank.polls.iter().map(|polls| polls.call).peekable();
    let main_thread = rank.threads.first().cloned().unwrap_or_default();
    let is_call = |&row: &Row| polls.next_if_eq(&row).is_none() && !rank.is_tracer_work(row);
    let (mut rows, mut sites, mut previous_end) =
        (Vec::with_capacity(main_thread.len()), Numbered::default(), Ns::ZERO);
    let (mut of_arguments, mut by_site) = (vec![u32::MAX; rank.argument_sets.len()], Vec::<Calls>::new());
    for row in main_thread.filter(is_call) {
        let end = rank.times(row).end;
        if !(window.times.start..=window.times.end).contains(&end) {
            continue;
        }
        if !rows.is_empty() {
            let number = &mut of_arguments[rank.arguments[row] as usize];
            if *number == u32::MAX {
                *number = sites.number(&rank.arguments_of(row).site);
                by_site.resize_with(sites.len(), Calls::default);
            }
            by_site[*number as usize].positions.push(rows.len() as u32);
            by_site[*number as usize].weight += end - previous_end;
        }
        rows.push(row);
        previous_end = end;
    }
    let site = |position: usize| rank.arguments_of(rows[position]).site;
    let end = |position: usize| rank.times(rows[position]).end;
    let span =
        |calls: &Calls| end(calls.positions[calls.positions.len() - 1] as usize) - end(calls.positions[0] as usize);
    let mut candidates: Vec<Calls> =
        by_site.into_iter().filter(|calls| span(calls).as_f64() >= LEAST_SPAN * window.length().as_f64()).collect();
    candidates.sort_by_key(|calls| (std::cmp::Reverse(calls.weight), calls.positions[0]));
    let periodicities: Vec<_> = candidates
        .iter()
        .take(TESTED_SITES)
        .filter_map(|calls| Some((calls, periodicity(&calls.positions)?)))
        .collect();
    let iterations = |&(calls, (burst, _)): &(&Calls, (usize, usize))| calls.positions.len() / burst;
    let votes = |one: &&(&Calls, (usize, usize))| {
        periodicities
            .iter()
            .filter(|other| iterations(other) == iterations(one))
            .map(|other| other.0.weight)
            .sum::<Ns>()
    };
    let Some(&(marker, (burst, period))) = periodicities.iter().rev().max_by_key(votes) else { return Vec::new() };

    // The marker need not be an iteration's first call: go back from it for as long as the calls repeat a period later.
    let marks: Vec<usize> = marker.positions.chunks_exact(burst).map(|calls| calls[0] as usize).collect();
    let repeats =
        |position: usize| position > 0 && position + period < rows.len() && site(position) == site(position + period);
    let lead = (1..period).take_while(|&back| marks[0].checked_sub(back).is_some_and(repeats)).count();
    let last = (marks[marks.len() - 1] + period).saturating_sub(lead + 1).min(rows.len() - 1);
    let mut boundaries: Vec<Ns> =
        marks.iter().map(|&mark| end(mark.saturating_sub(lead + 1))).chain([end(last)]).collect();
    boundaries.dedup();
    outer_loop(&boundaries, rank).unwrap_or(boundaries)
}

/// An outer loop that makes no call of its own shows only as long pauses between bursts of the inner one.
fn outer_loop(inner: &[Ns], rank: &Rank) -> Option<Vec<Ns>> {
    const PAUSE: u64 = 100;
    let mut lengths: Vec<Ns> = inner.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let count = lengths.len();
    let median = *lengths.get_mut(..).filter(|_| count > 2 * LEAST_ITERATIONS)?.select_nth_unstable(count / 2).1;
    let least_pause = *lengths.select_nth_unstable(count - LEAST_ITERATIONS).1 / 2;
    if least_pause <= median * PAUSE {
        return None;
    }
    let is_the_tracers = |pair: &[Ns]| {
        let times = pair[0]..pair[1];
        let own = rank.rows_touching(0, &times).filter(|&row| rank.is_tracer_work(row));
        own.map(|row| overlap(&times, rank.times(row))).sum::<Ns>() * 2 > pair[1] - pair[0]
    };
    let pauses = inner.windows(2).filter(|pair| pair[1] - pair[0] >= least_pause && !is_the_tracers(pair));
    pauses.clone().nth(LEAST_ITERATIONS - 1)?;
    let paused: Ns = pauses.clone().map(|pair| pair[1] - pair[0]).sum();
    let mut outer: Vec<Ns> = [inner[0]].into_iter().chain(pauses.map(|pair| pair[0])).chain([inner[count]]).collect();
    outer.dedup();
    (paused * 3 > inner[count] - inner[0]).then_some(outer)
}

/// How many calls a site makes an iteration, and how many calls of all sites that is.
fn periodicity(positions: &[u32]) -> Option<(usize, usize)> {
    let middle = positions.len().saturating_sub(TESTED_CALLS) / 2;
    let tested = &positions[middle..positions.len().min(middle + TESTED_CALLS)];
    let regular = |burst: usize| {
        let mut distances: Vec<u32> =
            tested.iter().zip(&tested[burst..]).map(|(earlier, later)| later - earlier).collect();
        distances.sort_unstable();
        let usual = distances.chunk_by(u32::eq).max_by_key(|same| same.len())?;
        Some((usual.len() as f64 / distances.len() as f64, burst, usual[0] as usize))
    };
    let all: Vec<_> =
        (1..=MOST_CALLS_PER_ITERATION.min(positions.len() / LEAST_ITERATIONS)).filter_map(regular).collect();
    // Within a burst, calls are regular too. The true period is the first that is about as regular as any.
    let best = all.iter().map(|periodicity| periodicity.0).fold(0.0, f64::max);
    let is_period =
        |share: f64, period: usize| share >= REGULAR && (share >= 0.9 * best || period > 1 && share >= 0.85);
    all.into_iter().find(|&(share, _, period)| is_period(share, period)).map(|(_, burst, period)| (burst, period))
}
