//! What the timeline shows when the reader asks about a finding or a hang: a call, and who held up whom.

use std::ops::Range;

use rankscope_analysis::Summary;
use rankscope_analysis::status::Position;
use rankscope_graph::Run;
use rankscope_model::{CallRef, Ns, Rank, Row, Rows, SiteId, Wait, WorldRank, overlap};
use rankscope_present::wait_chain;

const MOST_STEPS: usize = 32;
/// The late rank's own wait continues the chain if it covers this share of the wait that it causes.
const LEAST_PASSED_ON: f64 = 0.2;

pub struct WaitChain {
    pub call: CallRef,
    pub site: SiteId,
    pub times: Range<Ns>,
    pub steps: Vec<Step>,
}

pub struct Step {
    pub waiter: CallRef,
    pub times: Range<Ns>,
    pub late: CallRef,
    pub text: String,
}

impl WaitChain {
    /// One for each finding, and last the one of the calls that never returned.
    pub fn all(run: &Run, summary: &Summary) -> Vec<Option<Self>> {
        let of_findings = summary.findings.iter().map(|finding| Some(Self::of_call(run, finding.worst?)));
        of_findings.chain([Self::of_hang(run, summary)]).collect()
    }

    pub fn calls(&self) -> impl Iterator<Item = CallRef> {
        self.steps.iter().flat_map(|step| [step.waiter, step.late]).chain([self.call])
    }

    fn new(run: &Run, call: CallRef, steps: Vec<Step>) -> Self {
        let (site, times) = look_up(run, call);
        Self { call, site, times, steps }
    }

    fn of_call(run: &Run, call: CallRef) -> Self {
        let longest = |rank: &Rank| rank.waits_of(Rows::only(call.row)).iter().copied().max_by_key(Wait::length);
        let first = run.ranks.on(call.rank, longest).map(|wait| (call.rank, wait));
        let next = |(_, wait): &(WorldRank, Wait)| {
            Some((wait.culprit.rank, run.ranks.on(wait.culprit.rank, |late| passed_on(late, wait))?))
        };
        let waits = std::iter::successors(first, next);
        let step = |(rank, wait): (WorldRank, Wait)| {
            let (waiter, late) = (CallRef { rank, row: wait.row }, wait.culprit);
            let [within, awaited] = [waiter, late].map(|call| look_up(run, call).0);
            let text = wait_chain::waited(run, rank, wait.length(), within, late.rank, awaited);
            Step { waiter, times: wait.from..wait.until, late, text }
        };
        Self::new(run, call, waits.take(MOST_STEPS).map(step).collect())
    }

    fn of_hang(run: &Run, summary: &Summary) -> Option<Self> {
        if summary.status.positions.is_empty() {
            return None;
        }
        let in_progress =
            |rank: &Rank, _| rank.last_calls.iter().filter(|last| last.in_progress).map(|last| last.row).collect();
        let in_progress: Vec<Vec<Row>> = run.ranks.map(in_progress);
        let stuck = |position: &Position| {
            let (rank, row) = (position.rank, position.row?);
            in_progress[rank].contains(&row).then_some(CallRef { rank, row })
        };
        let step = |position: &Position| {
            let (waiter, rank) = (stuck(position)?, *position.waits_for.first()?);
            let late = CallRef { rank, row: run.ranks.metadata_of_peer(rank.into())?.threads.first()?.end - 1 };
            let (site, times) = look_up(run, waiter);
            let text = wait_chain::still_waiting(run, waiter.rank, site, rank, summary.status.state);
            Some(Step { waiter, times, late, text })
        };
        let cycle = summary.status.deadlock.as_ref().map_or(&[][..], |deadlock| &deadlock.cycle);
        let mut positions: Vec<&Position> = summary.status.positions.iter().collect();
        positions.sort_by_cached_key(|position| !cycle.contains(&position.rank));
        let call = positions.iter().copied().find_map(stuck)?;
        Some(Self::new(run, call, positions.into_iter().filter_map(step).take(MOST_STEPS).collect()))
    }
}

/// A call's site and times.
fn look_up(run: &Run, call: CallRef) -> (SiteId, Range<Ns>) {
    run.ranks.on(call.rank, |rank| (rank.arguments_of(call.row).site, rank.times(call.row)))
}

/// The late rank's own wait that covers most of this one.
fn passed_on(late: &Rank, wait: &Wait) -> Option<Wait> {
    let first = late.rows_touching(late.thread_of(wait.culprit.row), &(wait.from..wait.until)).start;
    let shared = |own: &&Wait| overlap(&own.times(), wait.times());
    let longest = late.waits_of(Rows::new(first, wait.culprit.row)).iter().max_by_key(shared);
    longest.filter(|own| shared(own).as_f64() >= LEAST_PASSED_ON * wait.length().as_f64()).copied()
}
