//! The members of each collective held against each other.
//!
//! One pass sums a few numbers for every instance. Only one of each sort of suspect is then looked at member by member.

use std::collections::{BTreeMap, BTreeSet};

use rankscope_format::record::check::{Annotation, AnnotationKind};
use rankscope_format::{Class, Collective};
use rankscope_graph::Run;
use rankscope_model::{Arguments, Cursor, Operation, Rank, WorldRank};
use serde::{Deserialize, Serialize};

use super::problem::{Call, Fact, Kind, Problem};
use super::signatures;

/// Further sorts of suspects are not looked at.
const MOST_SORTS: usize = 256;

/// How the members' sizes must relate.
#[derive(Clone, Copy, PartialEq)]
enum SizeRule {
    Equal,
    /// All that is sent is received.
    Balanced,
    Unknown,
}

#[derive(Clone, Serialize, Deserialize)]
struct Member {
    rank: WorldRank,
    arguments: Arguments,
    /// The bytes sent and received. `None` for a call that has not returned.
    sizes: Option<[u64; 2]>,
    annotations: Vec<Annotation>,
}

/// The least and the greatest of some numbers.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Spread(u32, u32);

impl Spread {
    const NONE: Self = Self(u32::MAX, 0);

    fn with(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Sums {
    /// Of a hash of each member's site.
    sites: u32,
    /// What is sent less what is received.
    balance: u32,
    sizes: Spread,
    signatures: Spread,
    operators: Spread,
}

impl Sums {
    const NONE: Self =
        Self { sites: 0, balance: 0, sizes: Spread::NONE, signatures: Spread::NONE, operators: Spread::NONE };

    fn absorb(&mut self, other: Self) {
        *self = Self {
            sites: self.sites.wrapping_add(other.sites),
            balance: self.balance.wrapping_add(other.balance),
            sizes: self.sizes.with(other.sizes),
            signatures: self.signatures.with(other.signatures),
            operators: self.operators.with(other.operators),
        };
    }
}

fn size_rule(run: &Run, arguments: &Arguments) -> SizeRule {
    use Collective::*;
    match run.class(arguments.site) {
        _ if !run.comms[arguments.comm as usize].remote.is_empty() => SizeRule::Unknown,
        Class::Collective(Scatter | Gather | Alltoall) => SizeRule::Balanced,
        Class::Collective(Broadcast | Reduce | Allreduce | Allgather | ReduceScatter | Scan) => SizeRule::Equal,
        _ => SizeRule::Unknown,
    }
}

/// The size that is equal on all members.
fn common_size(run: &Run, arguments: &Arguments, [sent, received]: [u64; 2]) -> u64 {
    let is_whole = run.class(arguments.site) == Class::Collective(Collective::Allgather);
    if is_whole { sent.saturating_add(received) } else { sent.max(received) }
}

fn sizes(rank: &Rank, operation: &Operation, cursor: &mut Cursor) -> Option<[u64; 2]> {
    let row = Some(rank.operations.defining_row(operation)).filter(|&row| !rank.is_in_progress(row))?;
    let operands = cursor.within(&rank.operands, row..row + 1, |operand| operand.call).iter();
    let received = operands.map(|operand| rank.argument_sets[operand.arguments as usize].bytes);
    Some([rank.arguments_for(operation).bytes, received.fold(0, u64::saturating_add)])
}

fn sum_up(run: &Run, has_sizes: bool) -> Vec<Sums> {
    let add = |all: &mut Vec<Sums>, rank: &Rank, _| {
        let mut cursor = Cursor::default();
        for (operation, instance) in rank.matched_collectives() {
            let (arguments, one) = (rank.arguments_for(operation), |number: u32| Spread(number, number));
            let mut own = Sums { sites: (arguments.site.0 + 1).wrapping_mul(0x9e37_79b9).swap_bytes(), ..Sums::NONE };
            match (size_rule(run, arguments), sizes(rank, operation, &mut cursor).filter(|_| has_sizes)) {
                (SizeRule::Equal, Some(sizes)) => own.sizes = one(common_size(run, arguments, sizes) as u32),
                (SizeRule::Balanced, Some([sent, received])) => own.balance = sent.wrapping_sub(received) as u32,
                _ => {}
            }
            for Annotation { kind, id, .. } in rank.annotations_of(rank.operations.defining_row(operation)) {
                let spread = if kind == AnnotationKind::Operator { &mut own.operators } else { &mut own.signatures };
                *spread = spread.with(one(id));
            }
            all[instance as usize].absorb(own);
        }
    };
    let absorb =
        |all: &mut Vec<Sums>, more: Vec<Sums>| all.iter_mut().zip(more).for_each(|(all, more)| all.absorb(more));
    run.ranks.fold(|| vec![Sums::NONE; run.collectives.len()], add, absorb)
}

/// `has_sizes` is false for other tools' traces, which count a collective's bytes in their own ways.
pub fn find(run: &Run, has_sizes: bool) -> Vec<Problem> {
    // For each sort: its first instance, and how many there are.
    let mut sorts = BTreeMap::<_, (u32, u64)>::new();
    let mut out_of_step = BTreeSet::new();
    for ((instance, sums), number) in run.collectives.iter().zip(sum_up(run, has_sizes)).zip(0..) {
        let differ = [sums.sizes, sums.signatures, sums.operators].map(|Spread(least, most)| least < most);
        let is_suspect = !instance.is_whole || sums.balance != 0 || differ.contains(&true);
        if is_suspect && !out_of_step.contains(&instance.comm) {
            // After a call that one member lacks, all later ones are paired wrongly.
            out_of_step.extend(instance.has_mixed_functions.then_some(instance.comm));
            let sort = (sums.sites, instance.is_whole, sums.balance != 0, differ, sums.signatures.0, sums.signatures.1);
            if sorts.len() < MOST_SORTS || sorts.contains_key(&sort) {
                sorts.entry(sort).or_insert((number, 0)).1 += 1;
            }
        }
    }
    let counts = BTreeMap::from_iter(sorts.into_values());
    let of_rank = |rank: &Rank, number| {
        let wanted =
            rank.matched_collectives().take_while(|_| !counts.is_empty()).filter(|it| counts.contains_key(&it.1));
        let member = |operation: &Operation| Member {
            rank: number,
            arguments: *rank.arguments_for(operation),
            sizes: sizes(rank, operation, &mut Cursor::default()).filter(|_| has_sizes),
            annotations: rank.annotations_of(rank.operations.defining_row(operation)).collect(),
        };
        Vec::from_iter(wanted.map(|(operation, instance)| (instance, member(operation))))
    };
    let mut members = BTreeMap::<u32, Vec<Member>>::new();
    run.ranks
        .map(of_rank)
        .into_iter()
        .flatten()
        .for_each(|(instance, it)| members.entry(instance).or_default().push(it));
    let problems = |(instance, members): (u32, Vec<Member>)| {
        let found = disagreement(run, &members).or_else(|| absence(run, &members)).or_else(|| types(run, &members));
        let found = found.or_else(|| lengths(run, &members)).into_iter().chain(operators(run, &members));
        Vec::from_iter(found.map(|problem| problem.times(counts[&instance])))
    };
    members.into_iter().flat_map(problems).collect()
}

impl Member {
    fn call(&self, fact: Fact) -> Call {
        Call::at(self.rank, self.arguments.site).with(fact)
    }
}

/// The members of the smallest party that `key` makes are the ones to look at, and one of the largest is shown beside.
fn odd_ones_out<K: Ord>(members: &[Member], kind: Kind, key: impl Fn(&Member) -> Option<(K, Fact)>) -> Option<Problem> {
    let mut parties = BTreeMap::<K, Vec<Call>>::new();
    for (member, (key, fact)) in members.iter().filter_map(|member| Some((member, key(member)?))) {
        parties.entry(key).or_default().push(member.call(fact));
    }
    let mut parties = Vec::from_iter(parties.into_values());
    parties.sort_by_key(|party| (party.len(), party[0].rank));
    let [odd, .., usual] = &parties[..] else { return None };
    let mut problem = Problem::new(kind, true, [odd[0].clone(), usual[0].clone()]);
    problem.ranks.extend(odd.iter().map(|call| call.rank));
    Some(problem)
}

fn disagreement(run: &Run, members: &[Member]) -> Option<Problem> {
    let function = |member: &Member| Some((run.function(member.arguments.site).collective_name(), Fact::None));
    let root = |member: &Member| member.arguments.peer.rank().map(|root| (root, Fact::Root(root)));
    odd_ones_out(members, Kind::CollectiveMismatch, function)
        .or_else(|| odd_ones_out(members, Kind::RootMismatch, root))
}

/// Members that have ended MPI without making the call.
fn absence(run: &Run, members: &[Member]) -> Option<Problem> {
    let first = members.first()?;
    let has_skipped = |&rank: &WorldRank| {
        run.ranks.metadata(rank).is_over_and_whole()
            && members.binary_search_by_key(&rank, |member| member.rank).is_err()
    };
    let absent =
        Vec::from_iter(run.comms[first.arguments.comm as usize].ranks_in_job(run.ranks.count()).filter(has_skipped));
    let call = first.call(Fact::Rank(*absent.first()?));
    Some(Problem { ranks: absent.into_iter().collect(), ..Problem::new(Kind::MissingCollective, true, [call]) })
}

fn lengths(run: &Run, members: &[Member]) -> Option<Problem> {
    let arguments = &members.first()?.arguments;
    if size_rule(run, arguments) == SizeRule::Equal {
        let size =
            |member: &Member| member.sizes.map(|it| common_size(run, arguments, it)).map(|it| (it, Fact::Bytes(it)));
        return odd_ones_out(members, Kind::SizeMismatch, size);
    }
    let is_known = size_rule(run, arguments) == SizeRule::Balanced
        && members.len() == run.comms[arguments.comm as usize].members.len()
        && members.iter().all(|member| member.sizes.is_some());
    let [sent, received] = [0, 1].map(|side| {
        let size = |member: &&Member| member.sizes.map_or(0, |sizes| sizes[side]);
        let total = members.iter().map(|member| size(&member)).fold(0, u64::saturating_add);
        members
            .iter()
            .max_by_key(size)
            .map(|most| most.call(Fact::Total { bytes: total, is_sent: side == 0 }))
            .zip(Some(total))
    });
    let ((sending, sent), (receiving, received)) = (sent?, received?);
    (is_known && sent != received).then(|| Problem::new(Kind::SizeMismatch, true, [receiving, sending]))
}

fn operators(run: &Run, members: &[Member]) -> Option<Problem> {
    let first = run.function(members.first()?.arguments.site).collective_name();
    let operator = |member: &Member| {
        let annotation = member.annotations.iter().find(|annotation| annotation.kind == AnnotationKind::Operator)?;
        (run.function(member.arguments.site).collective_name() == first)
            .then_some((annotation.id, Fact::Operator(annotation.id)))
    };
    odd_ones_out(members, Kind::OperatorMismatch, operator)
}

fn types(run: &Run, members: &[Member]) -> Option<Problem> {
    let mut all = Vec::new();
    for member in members {
        let signatures = run.ranks.metadata(member.rank).checked.as_ref().map(|checked| &checked.signatures);
        let shared = member.annotations.iter().filter(|annotation| annotation.kind == AnnotationKind::Shared);
        all.extend(shared.filter_map(|it| Some((member, signatures?.get(&it.id)?, it.value))));
    }
    let &(longest, reference, _) = all.iter().rev().max_by_key(|it| it.2)?;
    let is_typed = !all.iter().any(|it| signatures::is_untyped(it.1));
    let mismatches =
        all.iter().filter_map(|&(member, own, bytes)| Some((member, signatures::compare(own, reference, bytes)?)));
    let (member, worst) = mismatches.min_by_key(|(_, mismatch)| !mismatch.changes_meaning)?;
    let [own, other] = worst.names.map(Fact::Type);
    Some(Problem::new(Kind::TypeMismatch, worst.changes_meaning && is_typed, [member.call(own), longest.call(other)]))
}
