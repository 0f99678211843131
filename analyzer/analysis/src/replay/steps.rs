//! Cuts each rank's calls into steps, so that the nth step is the same part of the program on all of them.
//!
//! Work is compared step by step and not call by call, since ranks may make the calls of an exchange in any order.
//! The cuts are made in the whole run: a window could end when only some ranks have made a call.

use rankscope_format::Class;
use rankscope_graph::Run;
use rankscope_model::{Ns, Rank, Row, Rows, SiteId, WorldRank};

/// A site marks a rank's progress if this share of the rank's work comes before it.
const MARKING_SHARE: f64 = 0.1;

pub struct Steps {
    /// The last one is what follows the last cut.
    pub count: usize,
    cuts: Cuts,
}

enum Cuts {
    /// After each call of these sites, which all ranks make in the same order. Indexed by site.
    Common(Vec<bool>),
    /// By rank. For programs whose ranks share too few sites, as in a pipeline.
    Own(Vec<Markers>),
}

/// The sites that end most of one rank's work, and how many calls they make.
type Markers = (Vec<SiteId>, usize);

/// The main thread's calls that follow some computation.
#[inline]
fn movable(rank: &Rank) -> impl Iterator<Item = (Row, SiteId)> {
    let rows =
        rank.threads.first().map_or_else(Rows::default, |rows| Rows::new((rows.start + 1).min(rows.end), rows.end));
    let sites = rank.arguments[rows.indices()].iter().map(|&arguments| rank.argument_sets[arguments as usize].site);
    rows.zip(sites).filter(|&(_, site)| site != SiteId::TRACER)
}

impl Steps {
    /// `ranks` are in order, and there is at least one.
    pub fn of(run: &Run, ranks: &[WorldRank]) -> Self {
        let reference = run
            .ranks
            .on(ranks[0], |rank| Vec::from_iter(movable(rank).map(|(row, site)| (site, rank.times(row).start))));
        let (mut is_common, markers) = survey(run, ranks, &reference);
        drop_reordered(run, ranks, &reference, &mut is_common);
        let common = reference.iter().filter(|(site, _)| is_common[*site]).count();
        let counts = || ranks.iter().map(|&rank| markers[rank].1);
        match counts().fold(0, greatest_common_divisor) {
            own if own > common && counts().all(|count| count > 0) => Self { count: own + 1, cuts: Cuts::Own(markers) },
            _ => Self { count: common + 1, cuts: Cuts::Common(is_common) },
        }
    }

    /// Visits each step of a rank that has calls, with its number and its rows.
    #[inline]
    pub fn for_each(&self, rank: &Rank, number: WorldRank, mut visit: impl FnMut(usize, Rows)) {
        let Some(all) = rank.threads.first() else { return };
        let (mut step, mut marks, mut first) = (0, 0, all.start + 1);
        for (row, site) in movable(rank) {
            let ends_step = match &self.cuts {
                Cuts::Common(is_common) => is_common[site],
                Cuts::Own(markers) => {
                    let (sites, count) = &markers[number];
                    marks += usize::from(sites.contains(&site));
                    marks == (step + 1) * (count / (self.count - 1))
                }
            };
            if ends_step {
                visit(step, Rows::new(first, row + 1));
                (step, first) = (step + 1, row + 1);
            }
        }
        if first < all.end {
            visit(step, Rows::new(first, all.end));
        }
    }
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// Whether a rank's `nth` call of a site comes at about the time of the reference rank's. Equal counts would not
/// show that: one rank may make the call more often early in the run, and another late.
fn is_near(others: &[Ns], nth: usize, time: Ns) -> bool {
    let slack = 4 + others.len() / 50;
    let is_early = nth.checked_sub(slack).and_then(|earlier| others.get(earlier)).is_some_and(|&other| time < other);
    !is_early && others.get(nth + slack).is_none_or(|&later| time <= later)
}

/// By site, whether all ranks call it equally often and at about the same times; and each rank's markers.
fn survey(run: &Run, ranks: &[WorldRank], reference: &[(SiteId, Ns)]) -> (Vec<bool>, Vec<Markers>) {
    let mut times = vec![Vec::new(); run.sites.len()];
    reference.iter().for_each(|&(site, time)| times[site].push(time));
    let add = |(is_common, markers): &mut (Vec<bool>, Vec<Markers>), rank: &Rank, number: WorldRank| {
        if ranks.binary_search(&number).is_err() {
            return markers.push(Markers::default());
        }
        let (mut seen, mut work) = (vec![0; times.len()], vec![Ns::ZERO; times.len()]);
        for (row, site) in movable(rank) {
            is_common[site] &= is_near(&times[site], seen[site], rank.times(row).start);
            seen[site] += 1;
            work[site] += rank.times(row).start - rank.times(row - 1).end;
        }
        is_common.iter_mut().zip(&seen).zip(&times).for_each(|((is, &seen), times)| *is &= seen == times.len());
        let least = MARKING_SHARE * work.iter().copied().sum::<Ns>().as_f64();
        // One long stretch, such as reading the input, marks nothing.
        let sites =
            Vec::from_iter(SiteId::up_to(seen.len()).filter(|&site| seen[site] > 1 && work[site].as_f64() >= least));
        let calls = sites.iter().map(|&site| seen[site]).sum();
        markers.push((sites, calls));
    };
    run.ranks.fold(
        || (vec![true; times.len()], Vec::new()),
        add,
        |(is_common, markers), (also, more)| {
            keep_both(is_common, also);
            markers.extend(more);
        },
    )
}

fn keep_both(all: &mut [bool], more: Vec<bool>) {
    all.iter_mut().zip(more).for_each(|(all, more)| *all &= more);
}

/// Where two sites' calls come in another order than on the reference rank, only one of them stays common.
fn drop_reordered(run: &Run, ranks: &[WorldRank], reference: &[(SiteId, Ns)], is_common: &mut [bool]) {
    let worth = |site: SiteId| (matches!(run.class(site), Class::Collective(_)), site);
    let add = |all: &mut Vec<bool>, rank: &Rank, number: WorldRank| {
        if number == ranks[0] || ranks.binary_search(&number).is_err() {
            return;
        }
        let (mut is_kept, mut expected) = (is_common.to_vec(), reference.iter().map(|call| call.0).peekable());
        for (_, site) in movable(rank) {
            while is_kept[site] {
                match expected.peek().copied() {
                    Some(other) if other == site => {
                        expected.next();
                        break;
                    }
                    Some(other) if !is_kept[other] => drop(expected.next()),
                    Some(other) if worth(other) < worth(site) => is_kept[other] = false,
                    _ => is_kept[site] = false,
                }
            }
        }
        keep_both(all, is_kept);
    };
    let kept = run.ranks.fold(|| vec![true; is_common.len()], add, |all, more| keep_both(all, more));
    keep_both(is_common, kept);
}
