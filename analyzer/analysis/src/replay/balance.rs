//! The computation between calls, spread evenly over the ranks.

use rankscope_graph::Run;
use rankscope_model::{Cursor, Ns, Rank, Row, SiteId, WorldRank};
use rayon::prelude::*;

use crate::main_loop;
use crate::sites::Sites;
use crate::window::Window;

/// With fewer synchronisations than this, the run is also cut at iterations, which ranks reach at about one time.
const LEAST_SEGMENTS: usize = 20;
const LEAST_ITERATIONS: usize = 10;

/// The main thread's calls whose computation may be moved.
fn movable<'a>(rank: &'a Rank, window: &'a Window) -> impl Iterator<Item = (Row, SiteId)> + 'a {
    let rows = rank.threads.first().cloned().unwrap_or_default().skip(1);
    let inside = rows
        .filter(|&row| window.overlap(rank.times(row).start.saturating_sub(Ns(1))..rank.times(row).start) > Ns::ZERO);
    inside.map(|row| (row, rank.arguments_of(row).site)).filter(|&(_, site)| site != SiteId::TRACER)
}

/// Whether a rank's `nth` call of a site comes at about the time of the reference rank's. Equal counts would not
/// show that: one rank may make the call more often early in the run, and another late.
fn is_near(others: &[Ns], nth: usize, time: Ns) -> bool {
    let slack = 4 + others.len() / 50;
    let is_early = nth.checked_sub(slack).and_then(|earlier| others.get(earlier)).is_some_and(|&other| time < other);
    !is_early && others.get(nth + slack).is_none_or(|&later| time <= later)
}

/// The movable calls, each with its site and with how many of that site came before.
fn counted<'a>(rank: &'a Rank, window: &'a Window) -> impl Iterator<Item = (Row, usize, usize)> {
    let mut seen = vec![0; rank.argument_sets.iter().map(|arguments| arguments.site.index() + 1).max().unwrap_or(0)];
    movable(rank, window).map(move |(row, site)| {
        seen[site] += 1;
        (row, site.index(), seen[site] - 1)
    })
}

/// How the ranks reach a site.
#[derive(Clone, Copy, PartialEq)]
enum Pace {
    Never,
    /// All at about the same times, and each this often.
    InStep(usize),
    Apart,
}

/// By site.
fn paces(run: &Run, window: &Window, first: WorldRank, traced: usize) -> Vec<Pace> {
    let reference = run.ranks.on(first, |rank| {
        let mut times = vec![Vec::new(); run.sites.len()];
        movable(rank, window).for_each(|(row, site)| times[site].push(rank.times(row).start));
        times
    });
    // By site: how many calls there are, and whether any is out of step.
    let add = |all: &mut Vec<(usize, bool)>, rank: &Rank, _| {
        for (row, site, nth) in counted(rank, window) {
            let is_in_step = nth < reference[site].len() && is_near(&reference[site], nth, rank.times(row).start);
            all[site] = (all[site].0 + 1, all[site].1 || !is_in_step);
        }
    };
    let absorb = |all: &mut Vec<(usize, bool)>, more: Vec<(usize, bool)>| {
        all.iter_mut().zip(more).for_each(|(all, more)| *all = (all.0 + more.0, all.1 || more.1))
    };
    let sites = run.ranks.fold(|| vec![(0, false); run.sites.len()], add, absorb).into_iter().zip(&reference);
    let pace = |((calls, is_off), times): ((usize, bool), &Vec<Ns>)| match calls {
        0 => Pace::Never,
        _ if is_off || calls != traced * times.len() => Pace::Apart,
        _ => Pace::InStep(times.len()),
    };
    sites.map(pace).collect()
}

/// Sums that stay exact in any order.
fn add_all(sums: &mut [u128], more: Vec<u128>) {
    sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
}

/// Where all ranks reach a site in step, its nth stretch gets the mean of their nth stretches. That also
/// evens out an overload that moves. All other computation is evened out between two synchronisations of all ranks.
pub fn balance(run: &Run, window: &Window, chosen: &Sites, gaps: &mut [Vec<Ns>]) {
    let (Some(first), traced) = (run.ranks.traced().next(), run.ranks.traced().count()) else { return };
    let paces = paces(run, window, first, traced);
    // Where each site's stretches lie among the sums.
    let (mut offsets, mut length) = (Vec::new(), 0);
    for (&pace, site) in paces.iter().zip(SiteId::in_order()) {
        let count = if let Pace::InStep(count) = pace { chosen.has(site).then_some(count) } else { None };
        offsets.push(count.map(|_| length));
        length += count.unwrap_or(0);
    }
    let stretches =
        |rank| counted(rank, window).filter_map(|(row, site, nth)| Some((row.index(), offsets[site]? + nth)));
    let add = |sums: &mut Vec<u128>, _: &Rank, number: WorldRank| {
        let local_index = run.ranks.own_index(number);
        stretches(&run.ranks.own()[local_index]).for_each(|(row, at)| sums[at] += u128::from(gaps[local_index][row].0));
    };
    let sums = run.ranks.fold(|| vec![0; length], add, |sums, more| add_all(sums, more));
    let means: Vec<Ns> = sums.into_iter().map(|sum| Ns((sum / traced as u128) as u64)).collect();
    gaps.par_iter_mut()
        .zip(run.ranks.own())
        .for_each(|(gaps, rank)| stretches(rank).for_each(|(row, at)| gaps[row] = means[at]));

    if paces.iter().zip(SiteId::in_order()).any(|(&pace, site)| chosen.has(site) && pace == Pace::Apart) {
        let segments = Segments::new(run, window, first);
        balance_between_synchronisations(run, window, &segments, |site| paces[site] != Pace::Apart, gaps);
    }
}

/// The times at which all ranks synchronise, in order.
struct Segments(Vec<Ns>);

impl Segments {
    fn new(run: &Run, window: &Window, first_rank: WorldRank) -> Self {
        let mut times: Vec<Ns> = run
            .synchronisations
            .iter()
            .copied()
            .filter(|&(comm, _)| run.spans_job(comm))
            .map(|(_, time)| time)
            .collect();
        if times.len() < LEAST_SEGMENTS {
            let iterations = run.ranks.on(first_rank, |rank| main_loop::boundaries(rank, window));
            times.extend(iterations.iter().step_by((iterations.len() / LEAST_SEGMENTS).max(LEAST_ITERATIONS)));
        }
        times.sort_unstable();
        Self(times)
    }

    /// A rank's movable calls, each with its site and segment.
    fn calls<'a>(&'a self, rank: &'a Rank, window: &'a Window) -> impl Iterator<Item = (Row, SiteId, usize)> {
        let mut segment = 0;
        movable(rank, window).map(move |(row, site)| {
            segment += self.0[segment..].iter().take_while(|&&time| time < rank.times(row).start).count();
            (row, site, segment)
        })
    }
}

/// One rank's share of the time between two synchronisations.
#[derive(Clone, Copy, Default)]
struct Share {
    work: f64,
    /// The sum of its calls' [`room`].
    room: f64,
}

/// A call's weight when its rank is given more work, which goes where the rank was waiting, or else evenly.
fn room(rank: &Rank, row: Row, waits: &mut Cursor) -> f64 {
    1.0 + waits.within(&rank.waits, row..row + 1, |wait| wait.row).iter().map(|wait| wait.length()).sum::<Ns>().as_f64()
}

fn balance_between_synchronisations(
    run: &Run,
    window: &Window,
    segments: &Segments,
    is_in_step: impl Fn(SiteId) -> bool + Sync,
    gaps: &mut [Vec<Ns>],
) {
    let count = segments.0.len() + 1;
    let add = |sums: &mut Vec<u128>, rank: &Rank, number: WorldRank| {
        let gaps = &gaps[run.ranks.own_index(number)];
        let free = segments.calls(rank, window).filter(|&(_, site, _)| !is_in_step(site));
        free.for_each(|(row, _, segment)| sums[segment] += u128::from(gaps[row].0));
    };
    let sums = run.ranks.fold(|| vec![0; count], add, |sums, more| add_all(sums, more));
    let traced = run.ranks.traced().count() as f64;
    let means: Vec<f64> = sums.into_iter().map(|sum| sum as f64 / traced).collect();
    gaps.par_iter_mut().zip(run.ranks.own()).for_each(|(gaps, rank)| {
        let (mut shares, mut waits) = (vec![Share::default(); count], Cursor::default());
        for (row, site, segment) in segments.calls(rank, window) {
            shares[segment].work += if is_in_step(site) { 0.0 } else { gaps[row].as_f64() };
            shares[segment].room += room(rank, row, &mut waits);
        }
        for (row, site, segment) in segments.calls(rank, window) {
            let (share, mean, gap) = (shares[segment], means[segment], &mut gaps[row]);
            if share.work > mean && !is_in_step(site) {
                *gap = Ns::from_f64(gap.as_f64() * mean / share.work);
            } else if share.work < mean {
                *gap = gap.saturating_add(Ns::from_f64((mean - share.work) * room(rank, row, &mut waits) / share.room));
            }
        }
    });
}
