//! Deadlocks that did not happen: a replay in which every standard send waits for its receive, and every collective
//! for all its members, as MPI is free to make them.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_format::function::Role;
use rankscope_format::{Class, Function};
use rankscope_graph::schedule::{Schedule, Sleeper, Timing};
use rankscope_graph::{Run, is_buffered};
use rankscope_model::{
    Arguments, CallRef, Certainty, Dependency, Kind as OperationKind, Ns, Pattern, Peer, Prerequisite, Rank, Row,
    SiteId, WorldRank,
};

use super::problem::{Call, Kind, Problem};

/// Whether a call's outcome can depend on which operation is quicker.
fn depends_on_timing(function: Function) -> bool {
    function.is_poll() || function.info().has(Role::index) || function.info().has(Role::indices)
}

/// Calls `visit` with each dependency that the strictest MPI would add.
fn for_each_added(run: &Run, rank: &Rank, number: WorldRank, mut visit: impl FnMut(Dependency)) {
    let mut add = |row: Row, prerequisite: Prerequisite, pattern, operation| {
        visit(Dependency { row, prerequisite, pattern, certainty: Certainty::Likely, operation })
    };
    for (send, index) in rank.operations.sends.iter().zip(0..) {
        let function = run.function(rank.arguments_for(send).site);
        if let Some((row, message)) = send.completed().zip(run.message(number, OperationKind::Send, index))
            && !is_buffered(function)
            && !function.info().has(Role::partitions)
        {
            add(row, message.posted().into(), Pattern::LateReceiver, index);
        }
    }
    for (operation, instance) in rank.matched_collectives() {
        let is_with_all =
            run.collectives[instance as usize].is_whole && !is_local(run.class(rank.arguments_for(operation).site));
        if let Some(row) = operation.completed().filter(|_| is_with_all) {
            add(row, Prerequisite::of_join(instance), Pattern::WaitAtNxn, 0);
        }
    }
}

/// A collective among neighbours never waits for the others, and nothing follows the end.
fn is_local(class: Class) -> bool {
    use rankscope_format::Collective::*;
    matches!(class, Class::Finalize | Class::Collective(NeighbourAllgather | NeighbourAlltoall))
}

pub fn find(run: &Run) -> Vec<Problem> {
    let blocks = |rank: &Rank, dependency: &Dependency| {
        !depends_on_timing(run.function(rank.arguments_of(dependency.row).site))
            && rank.operations.ambiguous_waits.binary_search(&dependency.row).is_err()
    };
    // If no call returned before its partners came, the run itself is an order in which none does.
    let has_early_return = |rank: &Rank, number| {
        let mut has_one = false;
        for_each_added(run, rank, number, |it| {
            has_one |= run.entered(it.prerequisite) >= rank.end[it.row] && blocks(rank, &it)
        });
        has_one
    };
    if !run.ranks.map(has_early_return).contains(&true) {
        return Vec::new();
    }
    let dependencies = run.ranks.map_own(|rank, number| {
        let for_messages = |it: &&Dependency| it.pattern == Pattern::LateSender && it.certainty == Certainty::Certain;
        let mut all = Vec::from_iter(rank.dependencies.iter().filter(for_messages).copied());
        for_each_added(run, rank, number, |dependency| all.push(dependency));
        all.retain(|dependency| blocks(rank, dependency));
        all.sort_by_key(|dependency| dependency.row);
        all
    });
    let mut cycles = Cycles { run, found: Vec::new(), by_site: BTreeMap::new() };
    Schedule::along(run, dependencies.iter().map(Vec::as_slice).collect(), |_| true).walk(&mut cycles);
    let is_fixed =
        if cycles.found.is_empty() { Vec::new() } else { run.ranks.map(|rank, _| has_fixed_order(run, rank)) };
    let problem = |(calls, count): (Vec<Call>, u64)| {
        Problem::new(Kind::PotentialDeadlock, calls.iter().all(|call| is_fixed[call.rank]), calls).times(count.max(1))
    };
    cycles.found.into_iter().map(problem).collect()
}

/// Whether a rank would make the same calls, with the same partners, however long each took.
fn has_fixed_order(run: &Run, rank: &Rank) -> bool {
    let is_open = |arguments: &Arguments| {
        let is_receive = matches!(run.class(arguments.site), Class::Receive | Class::Probe);
        depends_on_timing(run.function(arguments.site))
            || (is_receive && (arguments.peer == Peer::ANY || arguments.tag == Arguments::ANY_TAG))
    };
    rank.threads.len() == 1 && rank.wildcards.is_empty() && !rank.argument_sets.iter().any(is_open)
}

struct Cycles<'a> {
    run: &'a Run,
    /// Each with how often it had to be broken.
    found: Vec<(Vec<Call>, u64)>,
    /// For each site at which the replay has been stuck, the cycle that it is part of.
    by_site: BTreeMap<SiteId, Option<usize>>,
}

impl Cycles<'_> {
    fn site(&self, call: CallRef) -> SiteId {
        self.run.ranks.on(call.rank, |rank| rank.arguments_of(call.row).site)
    }

    /// The cycle that the chain of waits from `first` runs into.
    fn follow(&self, first: CallRef, sleepers: Vec<Sleeper>) -> Option<Vec<CallRef>> {
        let (run, awaited) = (self.run, BTreeMap::from_iter(sleepers));
        let entries = run.member_calls(&BTreeSet::from_iter(awaited.values().filter_map(|it| Some(it.join()? as u32))));
        // The sleeping call that keeps a thread from reaching `call`.
        let before = |call: CallRef| {
            let thread = &run.ranks.metadata(call.rank).threads[run.ranks.metadata(call.rank).thread_of(call.row)];
            awaited.range(CallRef { row: thread.start, ..call }..call).next().map(|(&sleeping, _)| sleeping)
        };
        let (mut chain, mut positions, mut call) = (Vec::new(), BTreeMap::new(), first);
        while *positions.entry(call).or_insert(chain.len()) == chain.len() {
            chain.push(call);
            call = match (awaited[&call].call(), awaited[&call].join()) {
                (Some(partner), _) => before(partner)?,
                (_, join) => entries.get(&(join? as u32))?.iter().find_map(|entry| before(entry.0))?,
            };
        }
        let mut cycle = chain.split_off(positions[&call]);
        let lowest = (0..cycle.len()).min_by_key(|&index| cycle[index])?;
        cycle.rotate_left(lowest);
        Some(cycle)
    }
}

impl Timing for Cycles<'_> {
    fn gap(&mut self, _: &Rank, _: CallRef, _: Ns, _: Ns) -> Ns {
        Ns::ZERO
    }

    fn end(&mut self, _: &Rank, _: CallRef, start: Ns, _: &[Dependency], _: impl Fn(Prerequisite) -> Ns) -> Ns {
        start
    }

    fn is_stuck(&mut self, released: CallRef, sleepers: impl FnOnce() -> Vec<Sleeper>) {
        let site = self.site(released);
        if !self.by_site.contains_key(&site) {
            let cycle = self.follow(released, sleepers()).unwrap_or_default();
            let calls = Vec::from_iter(cycle.into_iter().map(|call| Call::at(call.rank, self.site(call))));
            if calls.iter().any(|call| self.by_site.get(&call.site).is_none_or(Option::is_none)) {
                self.by_site.extend(calls.iter().map(|call| (call.site, Some(self.found.len()))));
                self.found.push((calls, 0));
            }
        }
        if let Some(cycle) = *self.by_site.entry(site).or_default() {
            self.found[cycle].1 += 1;
        }
    }
}
