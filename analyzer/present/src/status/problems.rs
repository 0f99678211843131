//! What has gone wrong, one sentence for each problem.

use rankscope_analysis::status::{Endpoint, FirstToStop, HeldLock, Party, Problem, ProblemKind, Stop};
use rankscope_analysis::truncation::Truncation;
use rankscope_graph::Run;
use rankscope_model::{SiteId, WorldRank};
use serde::Serialize;

use crate::stacks::{self, StackJson};
use crate::{describe, units};

/// Of a deadlock's cycle.
const STEPS_SHOWN: usize = 6;

#[derive(Serialize)]
pub struct ProblemText {
    kind: ProblemKind,
    ranks: Vec<WorldRank>,
    pub message: String,
}

#[derive(Serialize)]
pub struct FirstToStopText<'a> {
    rank: WorldRank,
    certain: bool,
    message: String,
    /// Its name, as in "SIGSEGV".
    signal: Option<&'static str>,
    stack: StackJson<'a>,
}

impl<'a> FirstToStopText<'a> {
    pub fn of(run: &'a Run, first: FirstToStop) -> Self {
        Self {
            rank: first.rank,
            certain: first.is_certain(),
            message: first_to_stop(run, first),
            signal: if let Stop::Crashed { signal } = first.how { Some(describe::signal(signal).0) } else { None },
            stack: StackJson(run, first.stack),
        }
    }
}

impl ProblemText {
    pub(super) fn of(run: &Run, problem: &Problem) -> Self {
        let party = |Party { site, ranks, .. }: &Party| {
            format!("{} entered {}", units::ranks(ranks), describe::site(run, *site))
        };
        let message = match problem {
            Problem::Deadlock { cycle, .. } => format!("Deadlock: {}.", cycle_of_waits(run, cycle)),
            Problem::AwaitsFinishedRank { ranks, site } => {
                format!(
                    "Deadlock: rank {} waits in {} for a rank that has finished.",
                    ranks[0],
                    describe::site(run, *site)
                )
            }
            Problem::FirstToStop(first) => first_to_stop(run, *first),
            Problem::MismatchedCollective { comm, parties } => {
                let is_about_roots = parties.iter().any(|it| it.root.zip(parties[0].root).is_some_and(|(a, b)| a != b));
                let root = |it: &Party| {
                    it.root.filter(|_| is_about_roots).map_or(String::new(), |root| format!(" with root {root}"))
                };
                let parties: Vec<String> = parties.iter().map(|it| party(it) + &root(it)).collect();
                format!("Mismatched collective on {}: {}.", describe::comm(run, *comm), parties.join(", but "))
            }
            Problem::IncompleteCollective { comm, entered, absent } => {
                let (comm, absent) = (describe::comm(run, *comm), units::ranks(absent));
                format!("Incomplete collective on {comm}: {}, but not {absent}.", party(entered))
            }
            Problem::NearMiss { receive, send } => near_miss(run, receive, send),
            Problem::HeldLock { waiter, lock: HeldLock { holder, site, target } } => format!(
                "Held lock: rank {holder} has not released its lock on rank {target}, from {}, and rank {waiter} needs it.",
                describe::site(run, *site)
            ),
        };
        Self { kind: problem.kind(), ranks: problem.ranks(), message }
    }
}

fn first_to_stop(run: &Run, FirstToStop { rank, how, site, is_in_call, stack }: FirstToStop) -> String {
    let last_call = format!("{} {}", if is_in_call { "in" } else { "after" }, describe::site(run, site));
    let what = match how {
        Stop::Crashed { signal } => {
            let (name, meaning) = describe::signal(signal);
            let frames = stacks::own_frames(run, stack).filter(|_| !is_in_call);
            let place = frames.map_or(last_call, |frames| format!("in {frames}"));
            return format!("Rank {rank} crashed with {meaning} ({name}) {place}.");
        }
        Stop::OutOfMemory { resident, limit, is_cgroup } => &format!(
            "was probably killed for want of memory: it held {} as its {} of {} ran out,",
            units::bytes(resident),
            if is_cgroup { "control group's limit" } else { "host's memory" },
            units::bytes(limit)
        ),
        Stop::Truncated(Truncation { sender, send, bytes, capacity, .. }) => {
            let (send, [bytes, capacity]) =
                (describe::site(run, send), [bytes, capacity.unwrap_or(0)].map(|it| units::counted(it, "byte")));
            return format!(
                "Rank {rank} ended the job {last_call}: it has room for {capacity}, and rank {sender} sent {bytes} at {send}."
            );
        }
        Stop::FatalError => "ended the job with an error from MPI, which `trace-analyze check` gives,",
        Stop::ExitedInCall => "exited, as MPI makes a rank do on an error,",
        Stop::Aborted => "ended the job",
        Stop::Silent => "has died, is suspended, or its host's writes have not arrived: it was last seen",
        Stop::ExitedFirst => "exited first, without MPI_Finalize,",
        Stop::Exited => "exited without MPI_Finalize,",
        Stop::Died => "died first,",
        Stop::DiedOrLostWrites => "died first, or its last writes were lost: it was last seen",
        Stop::Awaited => {
            "died first, or was still at work when the job was killed: others wait for it, and it was last seen"
        }
    };
    format!("Rank {rank} {what} {last_call}.")
}

/// Each waits at its site for the next, and the last for the first.
pub(crate) fn cycle_of_waits(run: &Run, cycle: &[(WorldRank, SiteId)]) -> String {
    let place = |index: usize| describe::site(run, cycle[index].1);
    let step = |index: usize| {
        let is_as_before = index > 0 && place(index - 1) == place(index);
        let place = if is_as_before { "there".into() } else { format!("in {}", place(index)) };
        format!("rank {} waits {place} for rank {}", cycle[index].0, cycle[(index + 1) % cycle.len()].0)
    };
    let steps = (0..cycle.len().min(STEPS_SHOWN)).map(step).collect::<Vec<_>>().join("; ");
    match cycle.len() {
        ..=STEPS_SHOWN => steps,
        length => format!("{steps}; and so on round a cycle of {length} ranks"),
    }
}

fn near_miss(run: &Run, receive: &Endpoint, send: &Endpoint) -> String {
    let (wanted, got) = if receive.comm == send.comm {
        (format!("tag {}", receive.tag), format!("tag {}", send.tag))
    } else {
        let [wanted, got] = [receive, send].map(|end| describe::comm(run, end.comm));
        (format!("a message on {wanted}"), format!("it on {got}"))
    };
    let [receiving, sending] = [receive, send].map(|end| describe::site(run, end.site));
    format!(
        "Near miss: rank {} expects {wanted} at {receiving}, but rank {} sent {got} at {sending}.",
        receive.rank, send.rank
    )
}
