//! Where each thread stands, and whom it cannot go on without.

use std::collections::BTreeMap;
use std::ops::Range;

use rankscope_format::Function;
use rankscope_format::function::Role;
use rankscope_graph::Run;
use rankscope_model::{Arguments, CallRef, Crash, Kind, Ns, Operation, Peer, Row, SiteId, Stack, WorldRank, seconds};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::one_sided::{Awaited, HeldLock, Windows};
use super::standing::{Standing, Standings, State, calls_in_progress};
use crate::location::Location;
use crate::sampled::Spot;

/// How many of the ranks that a thread waits for are listed.
const LISTED: usize = 32;

#[derive(Clone, Debug, Serialize)]
pub struct Position {
    pub rank: WorldRank,
    pub thread: usize,
    pub state: State,
    /// The MPI function.
    pub call: Option<Function>,
    pub at: Option<Location>,
    /// A world rank; `None` for a wildcard, too.
    pub peer: Option<WorldRank>,
    pub tag: Option<i32>,
    /// Until the rank's last sign of life.
    pub for_s: f64,
    /// The first few.
    pub waits_for: Vec<WorldRank>,
    /// Whether `waits_for` leaves ranks out.
    pub waits_for_more: bool,
    #[serde(skip)]
    pub row: Option<Row>,
    /// For a thread outside MPI: where its latest samples found it.
    #[serde(skip)]
    pub spot: Option<Spot>,
    #[serde(skip)]
    pub crash: Option<Crash>,
    #[serde(skip)]
    pub(super) site: SiteId,
    #[serde(skip)]
    pub(super) times: Range<Ns>,
    /// What has yet to happen before the call can return.
    #[serde(skip)]
    pub(super) blockers: Vec<Blocker>,
    #[serde(skip)]
    pub(super) lock: Option<HeldLock>,
    /// One blocker's release is enough, as in `MPI_Waitany`.
    #[serde(skip)]
    pub(super) needs_only_one: bool,
}

impl Position {
    /// Empty where unknown.
    pub fn stack(&self, run: &Run) -> Stack {
        match self.crash.map(|crash| crash.code).or(self.spot.map(|spot| spot.code)) {
            Some(code) => run.codes[code as usize].stack,
            None if self.state <= State::Polling => run.sites[self.site].stack,
            None => Stack::EMPTY,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Blocker {
    pub kind: Kind,
    /// For a probe, the probe's.
    pub arguments: Arguments,
    /// Indexes the conditions.
    pub condition: usize,
    pub instance: Option<u32>,
}

/// The ranks that must act before a call can return. Threads that wait for the same thing share one condition,
/// which keeps the work linear for a large collective.
pub(super) struct Condition {
    pub ranks: Vec<WorldRank>,
    pub needs_only_one: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Awaiting {
    Rank(WorldRank),
    AnyoneIn(u32),
    /// With the name of the waiter's function, and its root.
    Instance(u32, &'static str, Peer),
    OneOf(Vec<WorldRank>),
}

/// Messages and receives that have no partner, by receiver.
#[derive(Default)]
pub(super) struct Unmatched {
    pub sends: FxHashMap<WorldRank, Vec<(CallRef, Arguments)>>,
    receives: FxHashSet<(Peer, u32, Peer, i32)>,
}

impl Unmatched {
    pub fn of(run: &Run) -> Self {
        let mut unmatched = Self::default();
        if run.is_complete() {
            return unmatched;
        }
        // Of a rank's operations that are alike, the first stands for all.
        let loose = |rank: &rankscope_model::Rank, operations: &[Operation]| {
            let loose = operations.iter().filter(|operation| operation.matched().is_none() && !operation.is_void());
            let mut seen = FxHashSet::default();
            let rows = loose.map(|operation| (operation.started, *rank.arguments_for(operation)));
            rows.filter(|(_, it)| seen.insert((it.comm, it.peer, it.tag))).collect::<Vec<_>>()
        };
        let all =
            run.ranks.map(|rank, _| (loose(rank, &rank.operations.sends), loose(rank, &rank.operations.receives)));
        for ((sends, receives), rank) in all.into_iter().zip(WorldRank::in_order()) {
            for (row, send) in sends {
                if let Some(receiver) = send.peer.rank() {
                    unmatched.sends.entry(receiver).or_default().push((CallRef { rank, row }, send));
                }
            }
            unmatched.receives.extend(
                receives.into_iter().map(|(_, receive)| (rank.into(), receive.comm, receive.peer, receive.tag)),
            );
        }
        unmatched
    }

    /// Wildcards are not matched until they complete, so a partner may be there all the same.
    fn has_partner(&self, rank: WorldRank, kind: Kind, own: &Arguments) -> bool {
        match kind {
            Kind::Send => [rank.into(), Peer::ANY].into_iter().any(|source| {
                [own.tag, Arguments::ANY_TAG]
                    .into_iter()
                    .any(|tag| self.receives.contains(&(own.peer, own.comm, source, tag)))
            }),
            _ => self
                .sends
                .get(&rank)
                .into_iter()
                .flatten()
                .any(|(sender, send)| differences(own, sender.rank, send) == [false; 3]),
        }
    }
}

/// Whether a receive and a send differ in communicator, source and tag.
pub(super) fn differences(receive: &Arguments, sender: WorldRank, send: &Arguments) -> [bool; 3] {
    [
        receive.comm != send.comm,
        ![Peer::ANY, sender.into()].contains(&receive.peer),
        ![Arguments::ANY_TAG, send.tag].contains(&receive.tag),
    ]
}

/// The calls that entered each unfinished collective, with their arguments.
pub(super) type Entries = BTreeMap<u32, Vec<(CallRef, Arguments)>>;

struct Survey<'a> {
    run: &'a Run,
    unmatched: &'a Unmatched,
    entries: &'a Entries,
    windows: Windows<'a>,
    /// How many ranks are in each function.
    callers: FxHashMap<Function, usize>,
    conditions: Vec<Condition>,
    numbers: FxHashMap<Awaiting, usize>,
}

pub(super) fn all(
    run: &Run,
    standings: Standings,
    unmatched: &Unmatched,
    entries: &Entries,
) -> (Vec<Position>, Vec<Condition>) {
    let calls = calls_in_progress(&standings);
    let (windows, mut callers) = (Windows::of(run, &calls), FxHashMap::default());
    calls.iter().flatten().for_each(|call| *callers.entry(run.function(call.site)).or_default() += 1);
    let mut survey =
        Survey { run, unmatched, entries, windows, callers, conditions: Vec::new(), numbers: FxHashMap::default() };
    let mut positions = Vec::new();
    for (threads, number) in standings.into_iter().zip(WorldRank::in_order()) {
        positions.extend(
            threads.into_iter().enumerate().map(|(thread, standing)| survey.position(number, thread, standing)),
        );
    }
    (positions, survey.conditions)
}

impl Survey<'_> {
    fn position(&mut self, number: WorldRank, thread: usize, standing: Option<Standing>) -> Position {
        let mut position = Position {
            rank: number,
            thread,
            state: State::Unknown,
            call: None,
            at: None,
            peer: None,
            tag: None,
            for_s: 0.0,
            waits_for: Vec::new(),
            waits_for_more: false,
            row: None,
            spot: None,
            crash: None,
            site: SiteId::TRACER,
            times: Range::default(),
            blockers: Vec::new(),
            lock: None,
            needs_only_one: false,
        };
        let Some(Standing { state, row, arguments, times, open, open_is_whole }) = standing else { return position };
        let site = arguments.site;
        let (call, at) = (Some(self.run.function(site)), self.run.caller(site).map(Location::from));
        let for_s = seconds(times.end - times.start);
        position = Position { state, call, at, row: Some(row), site, for_s, times, ..position };
        if state <= State::Polling {
            self.find_blockers(&arguments, &open, open_is_whole, &mut position);
        }
        position
    }

    fn find_blockers(
        &mut self,
        call: &Arguments,
        open: &[(Kind, Arguments, Option<u32>)],
        open_is_whole: bool,
        position: &mut Position,
    ) {
        let row = self.run.function(position.site).info();
        let rank = self.run.ranks.metadata(position.rank);
        let is_known = rank.lost_calls.is_none() || rank.is_only_paused;
        for &(kind, arguments, matched) in open.iter().filter(|_| is_known) {
            let awaiting = match (kind, matched) {
                (Kind::Collective, Some(instance)) if !self.run.collectives[instance as usize].is_whole => {
                    Awaiting::Instance(instance, self.run.function(arguments.site).collective_name(), arguments.peer)
                }
                (Kind::Send | Kind::Receive, None)
                    if arguments.comm != Arguments::NO_COMM
                        && !self.unmatched.has_partner(position.rank, kind, &arguments) =>
                {
                    match arguments.peer.rank() {
                        Some(peer) => Awaiting::Rank(peer),
                        None if arguments.peer == Peer::ANY => Awaiting::AnyoneIn(arguments.comm),
                        None => continue,
                    }
                }
                _ => continue,
            };
            let condition = self.condition(awaiting, &arguments);
            position.blockers.push(Blocker { kind, arguments, condition, instance: matched });
        }
        // A wait for a one-sided access needs what that access does.
        let access =
            open.iter().find(|open| open.0 == Kind::Transfer && !row.has(Role::index) && !row.has(Role::indices));
        let Awaited { alternatives, lock } =
            self.windows.awaited_by(position.rank, access.map_or(call, |open| &open.1));
        position.lock = lock;
        for awaiting in alternatives.into_iter().map(Awaiting::OneOf).chain(self.founders(call)).filter(|_| is_known) {
            let condition = self.condition(awaiting, call);
            position.blockers.push(Blocker { kind: Kind::Transfer, arguments: *call, condition, instance: None });
        }
        position.needs_only_one = row.has(Role::index) || row.has(Role::indices);
        if position.needs_only_one && (position.blockers.len() < open.len() || !open_is_whole) {
            position.blockers.clear();
        }
        let messages = position
            .blockers
            .iter()
            .map(|blocker| (blocker.kind, blocker.arguments))
            .chain(open.iter().map(|open| (open.0, open.1)));
        if let Some((_, message)) = messages.into_iter().find(|(kind, _)| matches!(kind, Kind::Send | Kind::Receive)) {
            (position.peer, position.tag) = (message.peer.rank(), Some(message.tag).filter(|&tag| tag >= 0));
        }
        let conditions = position.blockers.iter().map(|blocker| &self.conditions[blocker.condition]);
        let others = conditions.flat_map(|condition| {
            condition.ranks.iter().filter(|&&rank| rank != position.rank || condition.ranks.len() == 1).take(LISTED + 1)
        });
        position.waits_for = others.copied().collect();
        position.waits_for.sort_unstable();
        position.waits_for.dedup();
        position.waits_for_more = position.waits_for.len() > LISTED;
        position.waits_for.truncate(LISTED);
    }

    /// For a call that makes a communicator out of groups, which are recorded only once it returns.
    fn founders(&self, call: &Arguments) -> Option<Awaiting> {
        let is_one_job = || {
            self.run.comms.iter().all(|comm| comm.remote.iter().all(|rank| (rank as usize) < self.run.ranks.count()))
        };
        match self.run.function(call.site) {
            // They may be the whole group, and only slow.
            function if self.callers.get(&function) != Some(&1) => None,
            Function::Comm_create_group if call.comm != Arguments::NO_COMM => Some(Awaiting::AnyoneIn(call.comm)),
            Function::Intercomm_create | Function::Comm_create_from_group | Function::Intercomm_create_from_groups => {
                is_one_job().then_some(Awaiting::AnyoneIn(Arguments::WORLD))
            }
            _ => None,
        }
    }

    fn condition(&mut self, awaiting: Awaiting, own: &Arguments) -> usize {
        let run = self.run;
        let members = |comm: u32| run.comms[comm as usize].ranks();
        *self.numbers.entry(awaiting).or_insert_with_key(|awaiting| {
            let ranks = match *awaiting {
                Awaiting::Rank(rank) => vec![rank],
                Awaiting::AnyoneIn(comm) => members(comm).collect(),
                Awaiting::OneOf(ref ranks) => ranks.clone(),
                Awaiting::Instance(instance, ..) => {
                    let (entries, instance) = (&self.entries[&instance], &run.collectives[instance as usize]);
                    // A member that has entered another collective in its place will never make this one.
                    let alike = entries.iter().filter(|(_, other)| run.is_same_collective(own, other));
                    let entered: FxHashSet<WorldRank> = alike.map(|(call, _)| call.rank).collect();
                    members(instance.comm).filter(|rank| !entered.contains(rank)).collect()
                }
            };
            // A collective that need not synchronise may be waiting for any one of those who have not come.
            let needs_all = |function| {
                matches!(function, Function::Barrier | Function::Ibarrier | Function::Allreduce | Function::Finalize)
            };
            let needs_only_one = !matches!(*awaiting, Awaiting::Instance(..) if needs_all(run.function(own.site)));
            self.conditions.push(Condition { ranks, needs_only_one });
            self.conditions.len() - 1
        })
    }
}
