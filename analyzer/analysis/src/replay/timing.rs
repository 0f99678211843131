//! When a call returns in a replay: once all that it needs has begun, plus its own time.

use std::ops::Range;

use rankscope_format::Class;
use rankscope_graph::Run;
use rankscope_graph::schedule::Timing;
use rankscope_model::{
    CallRef, Certainty, Dependency, Kind, Ns, Pattern, Prerequisite, Rank, Row, Rows, SiteId, WorldRank, prefetch,
};

use super::measured::Costs;
use super::{Changes, Network, network};
use crate::window::Window;

/// If a call may return without its partner, a shorter measured wait than this is taken for coincidence.
const CHANCE_NS: Ns = Ns(10_000);

pub struct Replayed<'a> {
    pub run: &'a Run,
    pub window: &'a Window,
    pub changes: &'a Changes,
    /// By rank of this process's share and row, if any have changed.
    pub gaps: Option<Vec<Vec<Ns>>>,
    pub absorbed: &'a [Vec<bool>],
    /// By site.
    pub treatments: Vec<Treatment>,
}

/// What some changes do to a site's calls. All but the last have a short cut, since they are most calls of most replays.
#[derive(Clone, Copy, PartialEq)]
pub enum Treatment {
    AsMeasured,
    Instant,
    Ideal,
    Special,
}

impl Treatment {
    pub fn of(run: &Run, changes: &Changes, site: SiteId) -> Self {
        let is_special =
            [&changes.removed, &changes.posted_early, &changes.overlapped].iter().any(|sites| sites.has(site));
        match changes.network.as_ref().filter(|_| !is_off_the_network(run, site)) {
            _ if is_special || changes.added_latency > Ns::ZERO => Self::Special,
            Some(network) if network.is_ideal() => Self::Ideal,
            Some(_) => Self::Special,
            None if changes.instant.has(site) => Self::Instant,
            None => Self::AsMeasured,
        }
    }
}

impl Replayed<'_> {
    #[inline]
    fn is_absorbed(&self, rank: WorldRank, row: Row) -> bool {
        self.absorbed[self.run.ranks.own_index(rank)].get(row.index()) == Some(&true)
    }

    /// The computation that a call's transfer could hide behind: since it was started, and up to the next call.
    fn room_to_overlap(&self, rank: &Rank, row: Row, dependencies: &[Dependency]) -> Ns {
        const SEARCHED_ROWS: u32 = 64;
        let started = dependencies.iter().filter_map(|dependency| {
            Some(rank.operations.of(dependency.pattern.kind()?)[dependency.operation as usize].started)
        });
        let first = started.min().unwrap_or(row).clamp(row.saturating_sub(SEARCHED_ROWS), row);
        let mut room = Ns::ZERO;
        let thread = &rank.threads[rank.thread_of(row)];
        rank.for_each_gap(Rows::new(first.max(thread.start) + 1, (row + 2).min(thread.end)), |_, gap| {
            room += gap.end - gap.start
        });
        room
    }

    #[inline]
    fn costs<'a>(&'a self, network: &'a Network) -> Option<Costs<'a>> {
        let Network::Measured(machine) = network else { return None };
        Some(Costs { run: self.run, machine })
    }

    /// How many messages in a row it takes to meet a dependency.
    fn hops(&self, call: CallRef, dependency: &Dependency) -> u64 {
        let rank = &self.run.ranks[call.rank];
        match dependency.pattern.kind() {
            Some(Kind::Collective) => {
                let arguments = rank.arguments_for(&rank.operations.collectives[dependency.operation as usize]);
                let Class::Collective(kind) = self.run.class(arguments.site) else { return 1 };
                network::steps(kind, self.run.comms[arguments.comm as usize].members.len()).into()
            }
            _ => dependency.prerequisite.call().is_none_or(|other| other.rank != call.rank).into(),
        }
    }

    /// When a dependency is met and its data has crossed the network.
    fn arrival(
        &self,
        network: &Network,
        call: CallRef,
        dependency: &Dependency,
        ready: Ns,
        time_of: &impl Fn(Prerequisite) -> Ns,
    ) -> Ns {
        let rank = &self.run.ranks[call.rank];
        let spans_hosts = self.run.job.hosts.len() > 1;
        match dependency.pattern.kind() {
            Some(kind @ (Kind::Send | Kind::Receive)) => {
                let Some(message) = self.run.message(call.rank, kind, dependency.operation) else { return ready };
                let (bytes, sent) = (message.arguments.bytes, time_of(message.sent().into()));
                let crosses_hosts = self.run.crosses_hosts(&message);
                if self.run.class(rank.arguments_of(call.row).site) == Class::Probe {
                    return sent.saturating_add(network.message_ns(0, crosses_hosts));
                }
                let (is_rendezvous, flight) = match self.costs(network) {
                    Some(costs) => (costs.is_rendezvous(&message), costs.flight_ns(&message)),
                    None => {
                        (kind == Kind::Send || bytes > self.run.eager_bytes, network.message_ns(bytes, crosses_hosts))
                    }
                };
                sent.max(if is_rendezvous { time_of(message.posted().into()) } else { Ns::ZERO }).saturating_add(flight)
            }
            Some(_) => {
                let operation = &rank.operations.collectives[dependency.operation as usize];
                let arguments = rank.arguments_for(operation);
                let kind = if let Class::Collective(kind) = self.run.class(arguments.site) {
                    kind
                } else {
                    rankscope_format::Collective::Barrier
                };
                let operands = rank.operands_of(rank.operations.defining_row(operation)).iter();
                let received = operands.fold(0u64, |sum, operand| {
                    sum.saturating_add(rank.argument_sets[operand.arguments as usize].bytes)
                });
                let members = self.run.comms[arguments.comm as usize].members.len();
                let entered = time_of(CallRef { row: operation.started, ..call }.into());
                time_of(dependency.prerequisite).max(entered).saturating_add(network.collective_ns(
                    kind,
                    members,
                    received.max(arguments.bytes),
                    spans_hosts,
                ))
            }
            None => time_of(dependency.prerequisite).saturating_add(network.message_ns(0, spans_hosts)),
        }
    }
}

impl Timing for Replayed<'_> {
    #[inline]
    fn prefetch(&self, call: CallRef) {
        self.gaps.iter().for_each(|gaps| prefetch(&gaps[self.run.ranks.own_index(call.rank)], call.row.index()));
    }

    #[inline]
    fn gap(&mut self, _rank: &Rank, call: CallRef, measured: Ns, _previous_end: Ns) -> Ns {
        match &self.gaps {
            Some(gaps) => gaps[self.run.ranks.own_index(call.rank)][call.row],
            None => measured,
        }
    }

    #[inline]
    fn end(
        &mut self,
        rank: &Rank,
        call: CallRef,
        start: Ns,
        dependencies: &[Dependency],
        time_of: impl Fn(Prerequisite) -> Ns,
    ) -> Ns {
        let (measured, treatment) = (rank.times(call.row), self.treatments[rank.arguments_of(call.row).site]);
        if treatment == Treatment::Special || !rank.spins.is_empty() {
            return self.end_in_general(rank, call, start, dependencies, time_of);
        }
        let is_changed = treatment != Treatment::AsMeasured && self.window.overlap(measured.clone()) > Ns::ZERO;
        let effects = Effects {
            is_instant: is_changed,
            skips_stalls: is_changed && treatment == Treatment::Ideal,
            ..Effects::NONE
        };
        self.end_with(effects, call, measured, start, dependencies, time_of).end
    }
}

/// What the changes do to one call.
#[derive(Clone, Copy)]
struct Effects<'a> {
    /// It takes no time of its own.
    is_instant: bool,
    skips_stalls: bool,
    skips_late_receivers: bool,
    /// Its data takes this network's time in place of the measured one.
    network: Option<&'a Network>,
    added_latency: Ns,
}

impl Effects<'_> {
    const NONE: Self = Self {
        is_instant: false,
        skips_stalls: false,
        skips_late_receivers: false,
        network: None,
        added_latency: Ns::ZERO,
    };
}

struct NewTimes {
    /// When all that the call needs has begun.
    ready: Ns,
    end: Ns,
}

impl Replayed<'_> {
    /// The rule of the replay. It is inlined, so that the short cut keeps only the parts that its effects can reach.
    #[inline(always)]
    fn end_with(
        &self,
        effects: Effects,
        call: CallRef,
        measured: Range<Ns>,
        start: Ns,
        dependencies: &[Dependency],
        time_of: impl Fn(Prerequisite) -> Ns,
    ) -> NewTimes {
        let costs = effects.network.and_then(|network| self.costs(network));
        let (mut measured_ready, mut ready, mut arrived) = (measured.start, start, None);
        for dependency in dependencies {
            let entered = self.run.entered(dependency.prerequisite).min(measured.end);
            if dependency.certainty == Certainty::Possible && entered < measured.start + CHANCE_NS {
                continue;
            }
            measured_ready = measured_ready.max(entered);
            let is_skipped = (effects.skips_stalls && dependency.pattern.is_stall())
                || (effects.skips_late_receivers && dependency.pattern == Pattern::LateReceiver)
                || costs.is_some_and(|costs| costs.lifts(call.rank, dependency));
            if is_skipped {
                continue;
            }
            let delay = if effects.added_latency > Ns::ZERO {
                effects.added_latency * self.hops(call, dependency)
            } else {
                Ns::ZERO
            };
            ready = ready.max(time_of(dependency.prerequisite).saturating_add(delay));
            if let Some(network) = effects.network.filter(|_| !dependency.pattern.is_stall()) {
                arrived = arrived.max(Some(self.arrival(network, call, dependency, ready, &time_of)));
            }
        }
        let busy_until =
            costs.and_then(|costs| costs.busy_ns(call, dependencies)).map(|busy| start.saturating_add(busy));
        let end = match arrived.max(busy_until) {
            _ if effects.is_instant => ready,
            Some(arrived) => ready.max(arrived),
            None => ready.saturating_add(measured.end - measured_ready),
        };
        NewTimes { ready, end }
    }

    /// Also for ranks that spin, and for every kind of change.
    #[inline(never)]
    fn end_in_general(
        &self,
        rank: &Rank,
        call: CallRef,
        start: Ns,
        dependencies: &[Dependency],
        time_of: impl Fn(Prerequisite) -> Ns,
    ) -> Ns {
        if self.is_absorbed(call.rank, call.row) {
            return start;
        }
        let mut measured = rank.times(call.row);
        if !dependencies.is_empty() {
            let spin = rank.spin_rows(Rows::new(rank.waiting_from(call.row).0, call.row));
            measured.start -= spin.map(|row| rank.times(row).end - rank.times(row).start).sum::<Ns>();
        }
        let (changes, site) = (self.changes, rank.arguments_of(call.row).site);
        let is_changed = self.window.overlap(measured.clone()) > Ns::ZERO;
        if is_changed && changes.removed.has(site) {
            return start;
        }
        let network = changes.network.as_ref().filter(|_| is_changed && !is_off_the_network(self.run, site));
        let is_ideal = network.is_some_and(Network::is_ideal);
        let is_overlapped = is_changed && changes.overlapped.has(site);
        let effects = Effects {
            is_instant: is_ideal || (is_changed && changes.instant.has(site)),
            skips_stalls: is_overlapped || is_ideal,
            skips_late_receivers: is_overlapped || (is_changed && changes.posted_early.has(site)),
            network: network.filter(|_| !is_ideal),
            added_latency: if is_changed && !is_off_the_network(self.run, site) {
                changes.added_latency
            } else {
                Ns::ZERO
            },
        };
        let NewTimes { ready, end } = self.end_with(effects, call, measured, start, dependencies, time_of);
        if is_overlapped && !dependencies.is_empty() {
            end.saturating_sub(self.room_to_overlap(rank, call.row, dependencies)).max(ready)
        } else {
            end
        }
    }
}

fn is_off_the_network(run: &Run, site: SiteId) -> bool {
    matches!(run.class(site), Class::Init | Class::Finalize | Class::Tracer) || run.function(site).is_io()
}
