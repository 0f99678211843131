//! How much non-blocking communication was hidden behind computation, and whose fault the rest is.

use std::collections::BTreeMap;

use rankscope_graph::Run;
use rankscope_model::{Cursor, Kind, Ns, Operation, Rank, Row, SiteId, seconds};
use serde::{Deserialize, Serialize};

use crate::location::Location;
use crate::window::Window;

/// A completing call that spends no longer than this on an operation found it done.
const FOUND_DONE_NS: Ns = Ns(10_000);
const MOSTLY: f64 = 0.8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Hidden,
    /// The completing call waits for the other side to start.
    PartnerLate,
    /// The program computes too little between start and completion.
    NoAttempt,
    /// The program computes for long enough, and the library moves nothing meanwhile.
    NoProgress,
}

/// The non-blocking operations that one site starts.
#[derive(Clone, Debug, Serialize)]
pub struct OverlapRow {
    pub function: rankscope_format::Function,
    pub at: Option<Location>,
    pub operations: u64,
    /// The share of them that were done when their completing call came.
    pub hidden: f64,
    /// Between start and completing call, summed over the operations.
    pub computing_s: f64,
    /// In the completing calls, before the other side had started.
    pub exposed_wait_s: f64,
    /// In the completing calls, after that.
    pub exposed_transfer_s: f64,
    pub verdict: Verdict,
    #[serde(skip)]
    pub site: SiteId,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Sums {
    pub operations: u64,
    pub hidden: u64,
    pub computing: Ns,
    pub wait: Ns,
    pub transfer: Ns,
    /// The part of `transfer` that `computing` was long enough to hide.
    coverable: Ns,
}

impl Sums {
    fn add(&mut self, other: Self) {
        self.operations += other.operations;
        self.hidden += other.hidden;
        self.computing = self.computing.saturating_add(other.computing);
        self.wait = self.wait.saturating_add(other.wait);
        self.transfer = self.transfer.saturating_add(other.transfer);
        self.coverable = self.coverable.saturating_add(other.coverable);
    }
}

/// The most exposed first.
pub fn overlap(run: &Run, window: &Window) -> Vec<OverlapRow> {
    let mut by_site: BTreeMap<SiteId, Sums> = BTreeMap::new();
    let ranks: Vec<_> = run.ranks.map(|rank, _| of_rank(rank, window));
    ranks.into_iter().flatten().for_each(|(site, sums)| by_site.entry(site).or_default().add(sums));
    let row = |(site, sums): (SiteId, Sums)| {
        let hidden = sums.hidden as f64 / sums.operations as f64;
        OverlapRow {
            function: run.function(site),
            at: run.caller(site).map(Location::from),
            operations: sums.operations,
            hidden,
            computing_s: seconds(sums.computing),
            exposed_wait_s: seconds(sums.wait),
            exposed_transfer_s: seconds(sums.transfer),
            verdict: match () {
                _ if hidden >= MOSTLY && sums.computing >= sums.transfer.saturating_add(sums.wait) => Verdict::Hidden,
                _ if sums.wait > sums.transfer => Verdict::PartnerLate,
                _ if sums.coverable.as_f64() >= MOSTLY * sums.transfer.as_f64() => Verdict::NoProgress,
                _ => Verdict::NoAttempt,
            },
            site,
        }
    };
    let mut rows: Vec<OverlapRow> = by_site.into_iter().map(row).collect();
    rows.sort_by(|a, b| {
        (b.exposed_wait_s + b.exposed_transfer_s).total_cmp(&(a.exposed_wait_s + a.exposed_transfer_s))
    });
    rows
}

fn of_rank(rank: &Rank, window: &Window) -> BTreeMap<SiteId, Sums> {
    let mut by_site: BTreeMap<SiteId, Sums> = BTreeMap::new();
    for_each_operation(rank, window, |_, site, sums| by_site.entry(site).or_default().add(sums));
    by_site
}

/// Visits each non-blocking operation with the row that completes it and the site that started it.
pub(crate) fn for_each_operation(rank: &Rank, window: &Window, mut visit: impl FnMut(Row, SiteId, Sums)) {
    let all = Kind::ALL.into_iter().flat_map(|kind| rank.operations.of(kind));
    let split = |operation: &Operation| {
        operation
            .completed()
            .filter(|&row| row != operation.started && window.counts(rank.times(row).start))
            .map(|row| (row, operation.started))
    };
    let mut operations: Vec<(Row, Row)> = all.filter_map(split).collect();
    operations.sort();
    // The computation on a row's thread before it.
    let mut computed = vec![Ns::ZERO; if operations.is_empty() { 0 } else { rank.start.len() }];
    for row in (1..computed.len()).filter(|&row| rank.start[row] >= rank.end[row - 1]) {
        computed[row] = rank.start[row] - rank.end[row - 1];
    }
    computed.iter_mut().fold(Ns::ZERO, |sum: Ns, time| {
        *time += sum;
        *time
    });

    let mut waits = Cursor::default();
    for together in operations.chunk_by(|a, b| a.0 == b.0) {
        let row = together[0].0;
        let (first_row, from) = rank.waiting_from(row);
        let partner_waits = waits
            .within(&rank.waits, first_row..row + 1, |wait| wait.row)
            .iter()
            .filter(|wait| !wait.pattern.is_stall());
        let (exposed, wait) = (rank.times(row).end - from, partner_waits.map(|wait| wait.length()).sum::<Ns>());
        for (&(_, started), nth) in together.iter().zip(0..) {
            // Whole nanoseconds that sum to `time`.
            let share = |time: Ns| if together.len() == 1 { time } else { (time + Ns(nth)) / together.len() as u64 };
            let computing = match rank.thread_of(started) == rank.thread_of(row) {
                true => computed[first_row].saturating_sub(computed[started]),
                false => from.saturating_sub(rank.times(started).end),
            };
            let transfer = exposed.saturating_sub(wait);
            let sums = Sums {
                operations: 1,
                hidden: (wait == Ns::ZERO && share(exposed) <= FOUND_DONE_NS.min(computing)).into(),
                computing,
                wait: share(wait),
                transfer: share(transfer),
                coverable: share(transfer.min(computing)),
            };
            visit(row, rank.arguments_of(started).site, sums);
        }
    }
}
