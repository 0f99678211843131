//! Says which gates each member of a collective enters, and whose entry it needs.

use std::sync::OnceLock;

use rankscope_format::events::Part;
use rankscope_format::function::Role;
use rankscope_format::record::ScopeKind;
use rankscope_format::{Class, Collective, Function, peer};
use rankscope_model::{CallRef, Certainty, Cursor, Entry, Instance, Need, Operation, Pattern, Rank, Source, Trace};
use rustc_hash::FxHashMap;

/// Besides its own gate, an instance may have side gates: one for each group of an intercommunicator, and then one for
/// the root of a broadcast, or a chain of one for each member of a scan.
#[derive(Clone, Copy)]
struct Shape {
    first_side_gate: u32,
    /// False if no member needs another.
    is_wired: bool,
    is_inter: bool,
}

pub struct Wiring<'a> {
    run: &'a Trace,
    collectives: &'a [Instance],
    /// By instance.
    shapes: Vec<Shape>,
    pub is_chained: Vec<bool>,
    /// By rank: instances and the rows that start them, in order. Only sparse collectives look single members up.
    rows: Vec<OnceLock<Vec<(u32, u32)>>>,
}

/// One rank's part.
#[derive(Default)]
pub struct Wired {
    pub entries: Vec<Entry>,
    pub needs: Vec<Need>,
}

impl<'a> Wiring<'a> {
    pub fn new(run: &'a Trace, collectives: &'a [Instance]) -> Self {
        let mut is_chained = vec![false; collectives.len()];
        let mut sizes: FxHashMap<u32, [usize; 2]> = FxHashMap::default();
        let shape = |instance: &Instance| {
            let (scope, first_side_gate) = (&run.scopes[instance.scope as usize], is_chained.len() as u32);
            if !instance.is_whole {
                return Shape { first_side_gate, is_wired: false, is_inter: false };
            }
            let [first, second] = *sizes.entry(instance.scope).or_insert_with(|| {
                let in_job = |rank: &i32| (*rank as usize) < run.ranks.count();
                [&scope.members, &scope.remote].map(|group| group.iter().filter(in_job).count())
            });
            let is_inter = first > 0 && second > 0;
            is_chained.extend([false; 2].into_iter().filter(|_| is_inter));
            let is_wired = match instance.function.class() {
                _ if first + second < 2 => false,
                // Data crosses an intercommunicator only between its groups, and the other may be another job.
                Class::Collective(_) if !is_inter && !scope.remote.is_empty() => false,
                Class::Collective(Collective::Scan) if is_inter || first < scope.members.len() => false,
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
            Shape { first_side_gate, is_wired, is_inter }
        };
        let shapes = collectives.iter().map(shape).collect();
        Self { run, collectives, shapes, is_chained, rows: vec![OnceLock::new(); run.ranks.count()] }
    }

    pub fn wire(&self, rank: &Rank, number: u32) -> Wired {
        let count = rank.operations.collectives.len();
        let mut wired = Wired { entries: Vec::with_capacity(count), needs: Vec::with_capacity(count) };
        let (mut positions, mut cursor) = (FxHashMap::default(), Cursor::default());
        for (operation, index) in rank.operations.collectives.iter().zip(0..) {
            let Some(instance) = operation.matched() else { continue };
            let row = rank.operations.defining_row(operation);
            let parts = cursor.within(&rank.parts, row..row + 1, |part| part.call);
            let mut member =
                Member { wiring: self, wired: &mut wired, rank, number, operation, parts, index, instance };
            member.enter(instance);
            if self.shapes[instance as usize].is_wired {
                let scope = self.collectives[instance as usize].scope;
                member.wire(|| {
                    *positions.entry(scope).or_insert_with(|| self.run.scopes[scope as usize].position(number))
                });
            }
        }
        wired.entries.sort();
        wired
    }

    /// The call with which a rank entered an instance.
    fn entry(&self, peer: i32, instance: u32) -> Option<Source> {
        let rows = self.rows.get(peer as usize)?.get_or_init(|| {
            let collectives = self.run.ranks[peer as usize].matched_collectives();
            let mut rows: Vec<_> = collectives.map(|(operation, instance)| (instance, operation.started)).collect();
            rows.sort();
            rows
        });
        let row = rows[rows.binary_search_by_key(&instance, |row| row.0).ok()?].1;
        Some(CallRef { rank: peer as u32, row }.into())
    }
}

struct Member<'a> {
    wiring: &'a Wiring<'a>,
    wired: &'a mut Wired,
    rank: &'a Rank,
    number: u32,
    operation: &'a Operation,
    parts: &'a [Part],
    index: u32,
    instance: u32,
}

impl<'a> Member<'a> {
    fn enter(&mut self, gate: u32) {
        self.wired.entries.push(Entry { row: self.operation.started, gate });
    }

    fn need(&mut self, source: Source, pattern: Pattern, certainty: Certainty) {
        if let Some(row) = self.operation.completed() {
            self.wired.needs.push(Need { row, source, pattern, certainty, operation: self.index });
        }
    }

    /// Where its data comes from: [`peer::ANY`] for all, or single ranks.
    fn sources(&self) -> impl Iterator<Item = i32> + use<'a> {
        let rank = self.rank;
        self.parts.iter().map(|part| rank.signatures[part.signature as usize].peer)
    }

    /// A member needs those whose data it receives. It may have waited for the rest too.
    fn need_sources(&mut self, others: Source, pattern: Pattern, may_wait_for_all: bool) {
        for source in self.sources() {
            if source == peer::ANY {
                return self.need(others, pattern, Certainty::Certain);
            }
            if let Some(entry) = self.wiring.entry(source, self.instance) {
                self.need(entry, pattern, Certainty::Certain);
            }
        }
        if may_wait_for_all {
            self.need(others, pattern, Certainty::Likely);
        }
    }

    /// `position` gives its place in the scope.
    fn wire(&mut self, mut position: impl FnMut() -> Option<usize>) {
        let Instance { scope, function, .. } = self.wiring.collectives[self.instance as usize];
        let (scope, shape) = (&self.wiring.run.scopes[scope as usize], self.wiring.shapes[self.instance as usize]);
        let (mut others, mut side_gate) = (Source::of_gate(self.instance), shape.first_side_gate);
        let Class::Collective(collective) = function.class() else {
            return self.need(others, administrative_pattern(function, scope.kind), Certainty::Likely);
        };
        if shape.is_inter {
            let group = u32::from(position() >= Some(scope.members.len()));
            self.enter(side_gate + group);
            (others, side_gate) = (Source::of_gate(side_gate + 1 - group), side_gate + 2);
        }
        let root = self.rank.signature_for(self.operation).peer;
        let is_root = root == self.number as i32;
        let certainty = || if self.sources().next().is_some() { Certainty::Certain } else { Certainty::Possible };
        use Collective::*;
        match collective {
            _ if root == peer::PROC_NULL => {}
            Barrier => self.need(others, Pattern::WaitAtBarrier, Certainty::Certain),
            Allreduce | Allgather | Alltoall | ReduceScatter => self.need_sources(others, Pattern::WaitAtNxn, true),
            NeighbourAllgather | NeighbourAlltoall => self.need_sources(others, Pattern::WaitAtNxn, false),
            Reduce | Gather if is_root => self.need_sources(others, Pattern::EarlyReduce, true),
            Reduce | Gather => self.need(others, Pattern::HeldByLateMember, Certainty::Possible),
            Broadcast | Scatter if is_root => {
                self.enter(side_gate);
                self.need(others, Pattern::HeldByLateMember, Certainty::Possible);
            }
            Broadcast | Scatter => self.need(Source::of_gate(side_gate), Pattern::LateBroadcast, certainty()),
            Scan => {
                let own = side_gate + position().unwrap_or(0) as u32;
                if own > side_gate {
                    self.need(Source::of_gate(own - 1), Pattern::EarlyScan, certainty());
                }
                self.enter(own);
            }
        }
    }
}

fn administrative_pattern(function: Function, kind: ScopeKind) -> Pattern {
    match function.class() {
        Class::Finalize => Pattern::WaitAtFinalize,
        Class::Fence => Pattern::WaitAtFence,
        _ if kind == ScopeKind::File || function.row().has(Role::newfile) => Pattern::WaitAtIo,
        Class::Free => Pattern::WaitAtFree,
        _ => Pattern::WaitAtCreate,
    }
}
