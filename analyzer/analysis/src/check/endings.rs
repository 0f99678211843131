//! The misuse that [`Status`] shows: deadlocks, loose ends, and ranks that ended in the wrong way.

use rankscope_graph::Run;

use super::problem::{Call, Fact, Kind, Problem};
use crate::status::{self, FirstToStop, LooseEnd, Status, Stop};

pub fn find(run: &Run, status: &Status) -> Vec<Problem> {
    let loose = |kind| {
        move |end: &LooseEnd| {
            let fact = end.peer.map_or(Fact::None, |rank| Fact::Peer { rank, tag: end.tag });
            let problem = Problem::new(kind, true, [Call::at(end.ranks[0], end.site).with(fact)]);
            Problem { ranks: end.ranks.iter().copied().collect(), count: end.count, ..problem }
        }
    };
    let unreceived = status.unreceived_messages.iter().map(loose(Kind::UnreceivedMessage));
    let uncompleted = status.uncompleted_requests.iter().map(loose(Kind::UncompletedRequest));
    status.problems.iter().filter_map(|problem| of_problem(run, problem)).chain(unreceived).chain(uncompleted).collect()
}

fn of_problem(run: &Run, problem: &status::Problem) -> Option<Problem> {
    let (kind, is_certain, calls) = match *problem {
        status::Problem::Deadlock { ref cycle, .. } => {
            (Kind::Deadlock, true, cycle.iter().map(|&(rank, site)| Call::at(rank, site)).collect())
        }
        status::Problem::AwaitsFinishedRank { ref ranks, site } => {
            (Kind::Deadlock, true, vec![Call::at(ranks[0], site).with(Fact::PartnerFinished)])
        }
        status::Problem::FirstToStop(FirstToStop { rank, how, site, is_in_call, .. }) => {
            let call = Call::at(rank, site);
            match how {
                Stop::Crashed { .. } if is_in_call => (Kind::CrashInMpi, true, vec![call]),
                Stop::ExitedInCall => (Kind::MpiError, false, vec![call.with(Fact::EndedJob(None))]),
                // A rank's tracer reports a call that came before `MPI_Init` itself.
                Stop::Exited | Stop::ExitedFirst if !run.ranks.metadata(rank).threads.is_empty() => {
                    (Kind::MissingFinalize, true, vec![call])
                }
                _ => return None,
            }
        }
        _ => return None,
    };
    Some(Problem { ranks: problem.ranks().into_iter().collect(), ..Problem::new(kind, is_certain, calls) })
}
