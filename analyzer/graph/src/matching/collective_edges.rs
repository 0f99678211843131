//! A collective's edges in the graph: the joins at which each member arrives, and what its return depends on.

use std::sync::OnceLock;

use rankscope_format::function::Role;
use rankscope_format::record::CommunicatorKind;
use rankscope_format::{Class, Collective, Function};
use rankscope_model::{
    Arrival, CallRef, Certainty, Cursor, Dependency, Instance, Operand, Operation, Pattern, Peer, Prerequisite, Rank,
    Row, Trace, WorldRank,
};
use rustc_hash::FxHashMap;

/// Besides its own join, an instance may have side joins: one for each group of an intercommunicator, and then one for
/// the root of a broadcast, or a chain of one for each member of a scan.
#[derive(Clone, Copy)]
struct Shape {
    first_side_join: u32,
    /// False if no member needs another.
    has_edges: bool,
    is_inter: bool,
}

pub struct CollectiveEdges<'a> {
    run: &'a Trace,
    collectives: &'a [Instance],
    /// By instance.
    shapes: Vec<Shape>,
    pub is_chained: Vec<bool>,
    /// By rank: instances and the rows that start them, in order. Only sparse collectives look single members up.
    rows: Vec<OnceLock<Vec<(u32, Row)>>>,
}

/// One rank's part.
#[derive(Default)]
pub struct Edges {
    pub arrivals: Vec<Arrival>,
    pub dependencies: Vec<Dependency>,
}

impl<'a> CollectiveEdges<'a> {
    pub fn new(run: &'a Trace, collectives: &'a [Instance]) -> Self {
        let mut is_chained = vec![false; collectives.len()];
        let mut sizes: FxHashMap<u32, [usize; 2]> = FxHashMap::default();
        let shape = |instance: &Instance| {
            let (comm, first_side_join) = (&run.comms[instance.comm as usize], is_chained.len() as u32);
            if !instance.is_whole {
                return Shape { first_side_join, has_edges: false, is_inter: false };
            }
            let [first, second] = *sizes.entry(instance.comm).or_insert_with(|| {
                let in_job = |rank: &i32| (*rank as usize) < run.ranks.count();
                [&comm.members, &comm.remote].map(|group| group.iter().filter(in_job).count())
            });
            let is_inter = first > 0 && second > 0;
            is_chained.extend([false; 2].into_iter().filter(|_| is_inter));
            let has_edges = match instance.function.class() {
                _ if first + second < 2 => false,
                // Data crosses an intercommunicator only between its groups, and the other may be another job.
                Class::Collective(_) if !is_inter && !comm.remote.is_empty() => false,
                Class::Collective(Collective::Scan) if is_inter || first < comm.members.len() => false,
                Class::Collective(Collective::Scan) => {
                    is_chained.extend((0..first).map(|position| position > 0));
                    true
                }
                Class::Collective(Collective::Broadcast | Collective::Scatter) => {
                    is_chained.push(false);
                    true
                }
                _ => true,
            };
            Shape { first_side_join, has_edges, is_inter }
        };
        let shapes = collectives.iter().map(shape).collect();
        Self { run, collectives, shapes, is_chained, rows: vec![OnceLock::new(); run.ranks.count()] }
    }

    pub fn add_edges(&self, rank: &Rank, number: WorldRank) -> Edges {
        let count = rank.operations.collectives.len();
        let mut edges = Edges { arrivals: Vec::with_capacity(count), dependencies: Vec::with_capacity(count) };
        let (mut positions, mut cursor) = (FxHashMap::default(), Cursor::default());
        for (operation, index) in rank.operations.collectives.iter().zip(0..) {
            let Some(instance) = operation.matched() else { continue };
            let row = rank.operations.defining_row(operation);
            let operands = cursor.within(&rank.operands, row..row + 1, |operand| operand.call);
            let mut member = Member {
                collective_edges: self,
                edges: &mut edges,
                rank,
                number,
                operation,
                operands,
                index,
                instance,
            };
            member.enter(instance);
            if self.shapes[instance as usize].has_edges {
                let comm = self.collectives[instance as usize].comm;
                member.add_edges(|| {
                    *positions.entry(comm).or_insert_with(|| self.run.comms[comm as usize].position(number))
                });
            }
        }
        edges.arrivals.sort();
        edges
    }

    /// The call with which a rank entered an instance.
    fn entry(&self, peer: Peer, instance: u32) -> Option<Prerequisite> {
        let rank = peer.rank()?;
        let rows = self.rows.get(rank.index())?.get_or_init(|| {
            let collectives = self.run.ranks[rank].matched_collectives();
            let mut rows: Vec<_> = collectives.map(|(operation, instance)| (instance, operation.started)).collect();
            rows.sort();
            rows
        });
        let row = rows[rows.binary_search_by_key(&instance, |row| row.0).ok()?].1;
        Some(CallRef { rank, row }.into())
    }
}

struct Member<'a> {
    collective_edges: &'a CollectiveEdges<'a>,
    edges: &'a mut Edges,
    rank: &'a Rank,
    number: WorldRank,
    operation: &'a Operation,
    operands: &'a [Operand],
    index: u32,
    instance: u32,
}

impl<'a> Member<'a> {
    fn enter(&mut self, join: u32) {
        self.edges.arrivals.push(Arrival { row: self.operation.started, join });
    }

    fn depend_on(&mut self, prerequisite: Prerequisite, pattern: Pattern, certainty: Certainty) {
        if let Some(row) = self.operation.completed() {
            self.edges.dependencies.push(Dependency { row, prerequisite, pattern, certainty, operation: self.index });
        }
    }

    /// Where its data comes from: [`Peer::ANY`] for all, or single ranks.
    fn sources(&self) -> impl Iterator<Item = Peer> + use<'a> {
        let rank = self.rank;
        self.operands.iter().map(|operand| rank.argument_sets[operand.arguments as usize].peer)
    }

    /// A member needs those whose data it receives. It may have waited for the rest too.
    fn need_sources(&mut self, others: Prerequisite, pattern: Pattern, may_wait_for_all: bool) {
        for source in self.sources() {
            if source == Peer::ANY {
                return self.depend_on(others, pattern, Certainty::Certain);
            }
            if let Some(entry) = self.collective_edges.entry(source, self.instance) {
                self.depend_on(entry, pattern, Certainty::Certain);
            }
        }
        if may_wait_for_all {
            self.depend_on(others, pattern, Certainty::Likely);
        }
    }

    /// `position` finds this member among the communicator's ranks, and is called only when needed.
    fn add_edges(&mut self, mut position: impl FnMut() -> Option<usize>) {
        let Instance { comm, function, .. } = self.collective_edges.collectives[self.instance as usize];
        let (comm, shape) =
            (&self.collective_edges.run.comms[comm as usize], self.collective_edges.shapes[self.instance as usize]);
        let (mut others, mut side_join) = (Prerequisite::of_join(self.instance), shape.first_side_join);
        let Class::Collective(collective) = function.class() else {
            return self.depend_on(others, administrative_pattern(function, comm.kind), Certainty::Likely);
        };
        if shape.is_inter {
            let group = u32::from(position() >= Some(comm.members.len()));
            self.enter(side_join + group);
            (others, side_join) = (Prerequisite::of_join(side_join + 1 - group), side_join + 2);
        }
        let root = self.rank.arguments_for(self.operation).peer;
        let is_root = root == self.number.into();
        let certainty = || if self.sources().next().is_some() { Certainty::Certain } else { Certainty::Possible };
        use Collective::*;
        match collective {
            _ if root == Peer::PROC_NULL => {}
            Barrier => self.depend_on(others, Pattern::WaitAtBarrier, Certainty::Certain),
            Allreduce | Allgather | Alltoall | ReduceScatter => self.need_sources(others, Pattern::WaitAtNxn, true),
            NeighbourAllgather | NeighbourAlltoall => self.need_sources(others, Pattern::WaitAtNxn, false),
            Reduce | Gather if is_root => self.need_sources(others, Pattern::EarlyReduce, true),
            Reduce | Gather => self.depend_on(others, Pattern::HeldByLateMember, Certainty::Possible),
            Broadcast | Scatter if is_root => {
                self.enter(side_join);
                self.depend_on(others, Pattern::HeldByLateMember, Certainty::Possible);
            }
            Broadcast | Scatter => {
                self.depend_on(Prerequisite::of_join(side_join), Pattern::LateBroadcast, certainty())
            }
            Scan => {
                let own = side_join + position().unwrap_or(0) as u32;
                if own > side_join {
                    self.depend_on(Prerequisite::of_join(own - 1), Pattern::EarlyScan, certainty());
                }
                self.enter(own);
            }
        }
    }
}

fn administrative_pattern(function: Function, kind: CommunicatorKind) -> Pattern {
    match function.class() {
        Class::Finalize => Pattern::WaitAtFinalize,
        Class::Fence => Pattern::WaitAtFence,
        _ if kind == CommunicatorKind::File || function.info().has(Role::newfile) => Pattern::WaitAtIo,
        Class::Free => Pattern::WaitAtFree,
        _ => Pattern::WaitAtCreate,
    }
}
