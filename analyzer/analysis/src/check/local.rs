//! What each rank has done wrong by itself: leaks, and all that its tracer has noticed.

use std::collections::BTreeMap;

use rankscope_format::Class;
use rankscope_format::record::CommunicatorKind;
use rankscope_format::record::check::{Misuse, Object};
use rankscope_graph::Run;
use rankscope_model::{Peer, Rank, SiteId, WorldRank};
use rustc_hash::FxHashSet;

use super::problem::{Call, Fact, Kind, Problem, Problems};

/// So many objects from one call path are more than the levels of a grid. Their loop goes on until MPI has no more.
const IN_A_LOOP: u64 = 20;
/// Many programs keep fewer to their end, which does no harm. Only `--check` mentions those.
const SUSPICIOUS: usize = 8;

pub fn find(run: &Run) -> Problems {
    let mut made_by_rank = vec![Vec::new(); run.ranks.count()];
    for (comm, number) in run.comms.iter().zip(0..).filter(|(comm, _)| comm.site > SiteId::UNKNOWN) {
        // One member stands for all, since they free it together.
        comm.ranks_in_job(run.ranks.count()).take(1).for_each(|first| made_by_rank[first].push(number));
    }
    Problems::of_ranks(run, |rank, number, found| {
        let is_over = rank.is_over_and_whole();
        if is_over && !made_by_rank[number].is_empty() {
            leaked_communicators(run, rank, number, &made_by_rank[number]).into_iter().for_each(&mut *found);
        }
        for ((misuse, site, other), &count) in rank.checked.iter().flat_map(|checked| &checked.misuses) {
            if is_over || !matches!(misuse, Misuse::Leaked(_)) {
                found(of_misuse(run, rank, number, misuse, *site, *other).times(count));
            }
        }
    })
}

fn leaked_communicators(run: &Run, rank: &Rank, number: WorldRank, made: &[u32]) -> Vec<Problem> {
    let frees = rank.argument_sets.iter().filter(|it| run.class(it.site) == Class::Free && it.peer != Peer::FAILED);
    let freed = FxHashSet::from_iter(frees.map(|arguments| arguments.comm));
    let mut by_site = BTreeMap::<SiteId, Vec<_>>::new();
    for comm in made.iter().filter(|comm| !freed.contains(comm)).map(|&comm| &run.comms[comm as usize]) {
        by_site.entry(comm.site).or_default().push(comm);
    }
    by_site.retain(|_, comms| rank.checked.is_some() || comms.len() >= SUSPICIOUS);
    let problem = |(site, comms): (SiteId, Vec<&rankscope_model::Communicator>)| {
        let object = match comms[0].kind {
            CommunicatorKind::Communicator => Object::Communicator,
            CommunicatorKind::Window => Object::Window,
            CommunicatorKind::File => Object::File,
        };
        let (count, call) = (comms.len() as u64, Call::at(number, site).with(Fact::Object(object)));
        let ranks = comms[0].ranks_in_job(run.ranks.count()).collect();
        Problem { ranks, count, ..Problem::new(Kind::Leak, count >= IN_A_LOOP, [call]) }
    };
    by_site.into_iter().map(problem).collect()
}

fn of_misuse(
    run: &Run,
    rank: &Rank,
    number: WorldRank,
    misuse: &Misuse,
    site: SiteId,
    other: Option<SiteId>,
) -> Problem {
    let (kind, is_certain, fact) = match misuse {
        Misuse::BufferChanged => (Kind::BufferChanged, true, Fact::None),
        Misuse::BuffersOverlap => (Kind::BufferOverlap, true, Fact::None),
        Misuse::Leaked(object) => (Kind::Leak, false, Fact::Object(*object)),
        Misuse::WrongThread => (Kind::ThreadLevel, true, Fact::None),
        Misuse::ConcurrentCall => (Kind::ThreadLevel, true, Fact::Concurrent),
        Misuse::BeforeInit => (Kind::BeforeInit, true, Fact::None),
        Misuse::AfterFinalize => (Kind::AfterFinalize, true, Fact::None),
        // Trying to open a file is a common way to see whether it is there.
        Misuse::ErrorReturned(text) => (Kind::MpiError, !run.function(site).is_io(), Fact::Returned(text.clone())),
        Misuse::FatalError(text) => (Kind::MpiError, true, Fact::EndedJob(Some(text.clone()))),
    };
    let mut in_progress =
        rank.last_calls.iter().filter(|last| last.in_progress).map(|last| rank.arguments_of(last.row).site);
    // A handler knows the line, but not the function that has failed.
    let is_same_line =
        |call: &SiteId| matches!(misuse, Misuse::FatalError(_)) && run.sites[*call].caller == run.sites[site].caller;
    let site = in_progress.find(is_same_line).unwrap_or(site);
    let calls = [Call::at(number, site).with(fact)].into_iter().chain(other.map(|other| Call::at(number, other)));
    Problem::new(kind, is_certain, Vec::from_iter(calls))
}
