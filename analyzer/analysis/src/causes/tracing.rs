//! Traces each wait in two halves, which may be on different processes: the waiter's side says what it did
//! (a `Claim`), and the late rank's side compares that with its own times and shares out the cost.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::ops::Range;

use rankscope_graph::Run;
use rankscope_model::{CallRef, Cursor, Ns, Pattern, Rank, Row, Sample, SiteId, WorldRank, prefetch};
use serde::{Deserialize, Serialize};

use super::order::{OrderedWait, Synchronisations, WaitOrder, culprits};
use super::{Cause, Causes, Cost, Tally};
use crate::activity::Activity;
use crate::contention::{CpuContention, Speed};
use crate::window::Window;

/// A cost below this is within the noise of entering a call, and stays unexplained.
const SHORTEST_TRACED_NS: f64 = 1000.0;
/// Two ranks that rarely synchronise are compared over this many calls at least, and beyond that only over
/// `REACH` times the wait. This keeps the work linear.
const LEAST_ROWS: u32 = 64;
const REACH: f64 = 64.0;
/// Samples are compared only where computation has this share of the excess.
const FAIR_PART: f64 = 0.1;

#[derive(Serialize, Deserialize)]
struct Claim {
    waiter: CallRef,
    late: CallRef,
    felt: (SiteId, Pattern),
    /// The wait's own length; `cost` adds what later waits have passed to it.
    own: f64,
    cost: f64,
    /// The interval over which the two ranks are compared.
    times: Range<Ns>,
    /// Of the waiter's processor.
    speed: Speed,
}

/// A claim with what the waiter did in its time, or `None` if the wait is too short to trace.
type Message = Option<(Claim, Vec<(Activity, Ns)>, Vec<Sample>)>;

struct Tracing<'a> {
    run: &'a Run,
    window: &'a Window,
    synchronisations: Synchronisations,
    /// For each wait of this process, what later ones have passed to it; negative once it has been traced.
    passed: Vec<Vec<f64>>,
    /// By rank of this process: where its waits and its samples were last looked at.
    cursors: Vec<[Cursor; 2]>,
    late: Tally,
    waiter: Tally,
    late_waits: Vec<(usize, Ns)>,
    /// The call and start time that `late` was filled for. All who wait in one collective can reuse it.
    late_interval: Option<(CallRef, Ns)>,
    causes: Vec<Cause>,
    unexplained: Cost,
    contention: &'a CpuContention,
    idle_master: Option<WorldRank>,
    machine: Cost,
    slower_processors: Cost,
}

/// The start of the call [`LEAST_ROWS`] before a row on its thread, or 0.
fn rows_back(rank: &Rank, row: Row) -> Ns {
    let back = row.0.checked_sub(LEAST_ROWS).map(Row).filter(|&back| back >= rank.threads[rank.thread_of(row)].start);
    back.map_or(Ns::ZERO, |back| rank.times(back).start)
}

/// The causes that lie on this process's ranks.
pub fn own_causes(
    run: &Run,
    window: &Window,
    order: WaitOrder,
    contention: &CpuContention,
    idle_master: Option<WorldRank>,
) -> Causes {
    let (ranks, workers) = (&run.ranks, run.workers());
    let WaitOrder { waits: entries, synchronisations } = order;
    let late_rows_back = ranks.ask(culprits(run), rows_back);
    let mut tracing = Tracing {
        run,
        window,
        synchronisations,
        passed: ranks.own().iter().map(|rank| vec![0.0; rank.waits.len()]).collect(),
        cursors: vec![Default::default(); ranks.own().len()],
        late: Tally::new(run),
        waiter: Tally::new(run),
        late_waits: Vec::new(),
        late_interval: None,
        causes: vec![Cause::default(); 2 * run.sites.len()],
        unexplained: Cost::default(),
        contention,
        idle_master,
        machine: Cost::default(),
        slower_processors: Cost::default(),
    };
    let mut mailbox = Mailbox { run, unsent: Vec::new(), unread: (0..workers.size).map(|_| VecDeque::new()).collect() };
    for (index, entry) in entries.iter().enumerate().rev() {
        tracing.look_ahead(&entries[..index]);
        let Some(waiter) = ranks.local_index(entry.waiter).map(|local_index| &ranks.own()[local_index]) else {
            if let Some((claim, times, samples)) = mailbox.next_from(ranks.owner(entry.waiter)) {
                tracing.waiter.clear();
                times.into_iter().for_each(|(activity, time)| tracing.waiter.add(activity, time));
                tracing.settle(&claim, &samples);
            }
            continue;
        };
        let claim = tracing.claim(waiter, entry, &late_rows_back);
        let samples = claim.as_ref().map_or(&[][..], |claim| tracing.samples(waiter, entry.waiter, &claim.times));
        if ranks.local_index(entry.late).is_some() {
            claim.inspect(|claim| tracing.settle(claim, samples));
        } else {
            let message = claim.map(|claim| (claim, tracing.waiter.times(), samples.to_vec()));
            mailbox.unsent.push((ranks.owner(entry.late), message));
        }
    }
    mailbox.flush();
    let by_activity = Activity::in_order().zip(tracing.causes).filter(|(_, cause)| cause.worst.is_some()).collect();
    Causes {
        by_activity,
        unexplained: tracing.unexplained,
        machine: tracing.machine,
        slower_processors: tracing.slower_processors,
    }
}

/// Sends messages in batches. It cannot deadlock: all processes take the waits in the same order, and each sends
/// what it holds before it blocks.
struct Mailbox<'a> {
    run: &'a Run,
    /// Each with its process.
    unsent: Vec<(usize, Message)>,
    /// By process.
    unread: Vec<VecDeque<Message>>,
}

impl Mailbox<'_> {
    fn flush(&mut self) {
        let mut batches: std::collections::BTreeMap<usize, Vec<Message>> = Default::default();
        self.unsent.drain(..).for_each(|(process, message)| batches.entry(process).or_default().push(message));
        batches.iter().for_each(|(&process, batch)| self.run.workers().send(process, batch));
    }

    fn next_from(&mut self, process: usize) -> Message {
        if self.unread[process].is_empty() {
            self.flush();
            self.unread[process] = self.run.workers().receive(process);
        }
        self.unread[process].pop_front().flatten()
    }
}

impl Tracing<'_> {
    fn samples<'r>(&mut self, rank: &'r Rank, number: WorldRank, times: &Range<Ns>) -> &'r [Sample] {
        let local_index = self.run.ranks.own_index(number);
        self.cursors[local_index][1].within(&rank.samples, times.clone(), |sample| sample.time)
    }

    /// Prefetches in two stages: the wait that is traced eight turns from now, and the calls of the one in four.
    #[inline]
    fn look_ahead(&self, left: &[OrderedWait]) {
        let ahead = |turns: usize| {
            let entry = left.get(left.len().checked_sub(turns)?)?;
            Some((self.run.ranks.local_index(entry.waiter)?, entry.index as usize))
        };
        let ranks = self.run.ranks.own();
        if let Some((local_index, index)) = ahead(8) {
            ranks[local_index].prefetch_columns();
            prefetch(&ranks[local_index].waits, index);
            prefetch(&self.passed[local_index], index);
        }
        if let Some((local_index, index)) = ahead(4) {
            let row = ranks[local_index].waits[index].row;
            [0, 8, LEAST_ROWS].into_iter().for_each(|back| ranks[local_index].prefetch_row(row.saturating_sub(back)));
        }
    }

    /// Leaves the waiter's times in its tally.
    fn claim(&mut self, rank: &Rank, entry: &OrderedWait, late_rows_back: impl Fn(CallRef) -> Ns) -> Option<Claim> {
        let (wait, local_index) = (&rank.waits[entry.index as usize], self.run.ranks.own_index(entry.waiter));
        let mut own = self.window.overlap(wait.times()).as_f64();
        // Waiting is such a master's job, and no fault of the workers.
        if self.idle_master == Some(entry.waiter) {
            self.unexplained += Cost::of(std::mem::take(&mut own));
        }
        let cost = own + std::mem::replace(&mut self.passed[local_index][entry.index as usize], -1.0);
        if cost < SHORTEST_TRACED_NS {
            self.unexplained += Cost::of(cost);
            return None;
        }
        let (row, arguments) = (rank.waiting_from(wait.row).0, rank.arguments_of(wait.row));
        let synchronised = entry.met.max(self.synchronisations.last(arguments.comm, wait.from)).min(wait.from);
        let nearby = late_rows_back(wait.culprit).max(rows_back(rank, row));
        let reach = entry.ended.saturating_sub(Ns::from_f64(REACH * entry.ended.saturating_sub(wait.from).as_f64()));
        // Only what the partner does during a stall can be its cause. So it is with a master that answers at once.
        let is_prompt = wait.pattern.is_stall() || self.idle_master == Some(entry.late);
        let since = if is_prompt { wait.from } else { synchronised.max(nearby.min(reach)) };
        let (times, waiter) = (since..entry.ended, CallRef { rank: entry.waiter, row: wait.row });
        self.waiter.clear();
        self.waiter.add_times(rank, row, &times, &mut self.cursors[local_index][0], |_, _| ());
        let (felt, speed) = ((arguments.site, wait.pattern), self.contention.speeds.during(local_index, &times));
        Some(Claim { waiter, late: wait.culprit, felt, own, cost, times, speed })
    }

    fn settle(&mut self, claim: &Claim, waiter_samples: &[Sample]) {
        let &Claim { late, cost, ref times, .. } = claim;
        let (rank, local_index) = (&self.run.ranks[late.rank], self.run.ranks.own_index(late.rank));
        let thread = |call: CallRef| self.run.ranks.metadata(call.rank).thread_of(call.row) as u32;
        let [late_thread, waiting_thread] = [late, claim.waiter].map(thread);
        let samples = [(self.samples(rank, late.rank, times), late_thread), (waiter_samples, waiting_thread)];
        if self.late_interval.replace((late, times.start)) != Some((late, times.start)) {
            self.late_waits.clear();
            self.late.clear();
            self.late.add_times(rank, late.row, times, &mut self.cursors[local_index][0], |index, length| {
                self.late_waits.push((index, length))
            });
        }
        let excess = |&activity: &Activity| self.late.get(activity).saturating_sub(self.waiter.get(activity));
        let (mut in_calls, mut before_calls, mut busiest) = (Ns::ZERO, Ns::ZERO, None);
        for activity in &self.late.touched {
            if activity.is_computation() {
                before_calls += excess(activity);
                busiest = busiest.max(Some((excess(activity), *activity)));
            } else {
                in_calls += excess(activity);
            }
        }
        // The same work may come before different calls on the two ranks, so only its sum is compared.
        let more_work = self.late.computing.saturating_sub(self.waiter.computing);
        let kept = more_work.as_f64() / before_calls.max(Ns(1)).as_f64();
        let total = (in_calls + more_work + self.late_waits.iter().map(|wait| wait.1).sum::<Ns>()).as_f64();
        if total == 0.0 {
            self.unexplained += Cost::of(cost);
            return;
        }
        let passed = &mut self.passed[local_index];
        for &(index, length) in &self.late_waits {
            let share = cost * length.as_f64() / total;
            match passed[index] >= 0.0 && rank.waits[index].from < self.window.times.end {
                true => passed[index] += share,
                false => self.unexplained += Cost::of(share),
            }
        }
        let queued = self.contention.blame.share(local_index, times);
        let speed = self.contention.speeds.during(local_index, times);
        let slowness = Speed::slowness_share((speed, self.late.computing), (claim.speed, self.waiter.computing));
        self.slower_processors += Cost::of(cost * more_work.as_f64() / total * (1.0 - queued) * slowness);
        let work_blame = 1.0 - (1.0 - queued) * (1.0 - slowness);
        if let Some((_, activity)) =
            busiest.filter(|_| !rank.samples.is_empty() && more_work.as_f64() >= FAIR_PART * total)
        {
            self.causes[activity.index()].sampled.add(samples, Cost::of(more_work.as_f64() * (1.0 - work_blame)));
        }
        for activity in self.late.touched.iter().filter(|activity| excess(activity) > Ns::ZERO) {
            let (kept, blame) = if activity.is_computation() { (kept, work_blame) } else { (1.0, queued) };
            let whole = kept * excess(activity).as_f64() / total;
            let fraction = whole * (1.0 - blame);
            self.machine += Cost::of(cost * whole * blame);
            let (cause, share) = (&mut self.causes[activity.index()], Cost::of(cost * fraction));
            if share == Cost::default() {
                continue;
            }
            cause.cost += share;

            cause.direct += Cost::of(claim.own * fraction);
            *cause.by_rank.entry(late.rank).or_default() += share;
            if claim.felt.1.is_stall() {
                *cause.stalls_by_rank.entry(late.rank).or_default() += share;
            }
            *cause.felt.entry(claim.felt).or_default() += share;
            cause.late_time += u128::from(self.late.get(*activity).0);
            let counted = kept * excess(activity).as_f64();
            cause.waiter_time += u128::from(self.late.get(*activity).saturating_sub(Ns::from_f64(counted)).0);
            cause.worst = cause.worst.max(Some((share, Reverse((times.end, claim.waiter)))));
        }
    }
}
