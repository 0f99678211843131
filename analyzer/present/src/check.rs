//! Misuse of MPI in words: what happened, the rule, and the usual fix.

use rankscope_analysis::check::{Call, Check, Fact, Gap, Kind, Problem, Severity};
use rankscope_analysis::location::Location;
use rankscope_format::record::check::{OPERATORS, Object};
use rankscope_graph::Run;
use rankscope_model::WorldRank;
use serde::Serialize;

use crate::describe;
use crate::status::cycle_of_waits;
use crate::units::{self, counted};

#[derive(Serialize)]
pub struct CheckText {
    pub headline: String,
    pub problems: Vec<ProblemText>,
    pub unchecked: Vec<String>,
}

#[derive(Serialize)]
pub struct ProblemText {
    kind: Kind,
    pub severity: Severity,
    ranks: Vec<WorldRank>,
    count: u64,
    at: Location,
    others: Vec<Location>,
    pub title: String,
    pub message: String,
    pub rule: &'static str,
    pub fix: &'static str,
}

impl CheckText {
    pub fn of(run: &Run, Check { problems, gaps }: &Check) -> Self {
        let errors = problems.iter().filter(|problem| problem.severity == Severity::Error).count() as u64;
        let headline = match (errors, problems.len() as u64 - errors) {
            (0, 0) => "No misuse of MPI was found.".into(),
            (0, warnings) => format!("No errors, and {}.", counted(warnings, "warning")),
            (errors, 0) => format!("{}.", counted(errors, "error")),
            (errors, warnings) => format!("{} and {}.", counted(errors, "error"), counted(warnings, "warning")),
        };
        let problems = problems.iter().map(|problem| ProblemText::of(run, problem)).collect();
        Self { headline, problems, unchecked: gaps.iter().map(gap).collect() }
    }
}

impl ProblemText {
    fn of(run: &Run, problem: &Problem) -> Self {
        let (ranks, (name, rule, fix)) = (Vec::from_iter(problem.ranks.iter().copied()), explanation(problem));
        let location = |call: &Call| run.caller(call.site).map(Location::from).unwrap_or_default();
        let mut others = Vec::from_iter(problem.calls[1..].iter().map(location));
        others.dedup();
        let times = if problem.count == 1 { "once".into() } else { counted(problem.count, "time") };
        Self {
            kind: problem.kind,
            severity: problem.severity,
            count: problem.count,
            at: location(&problem.calls[0]),
            others,
            title: format!("{name}, {times}, on {}", units::ranks(&ranks)),
            message: message(run, problem),
            rule,
            fix,
            ranks,
        }
    }
}

/// For the verdict. `None` without errors.
pub fn errors_line(run: &Run, errors: &[Problem]) -> Option<String> {
    let first = errors.first()?;
    let (name, place) = (explanation(first).0, describe::site(run, first.calls[0].site));
    Some(match errors.len() as u64 {
        1 => format!("MPI is misused: {name} at {place}. `trace-analyze check` explains it."),
        count => {
            format!("MPI is misused in {count} ways, first: {name} at {place}. `trace-analyze check` explains them.")
        }
    })
}

fn gap(gap: &Gap) -> String {
    match gap {
        Gap::Shallow(ranks) => format!(
            "Datatypes, operators, buffers, thread levels and MPI's own errors, on {}. Record with `trace-analyze run --check`.",
            units::ranks(ranks)
        ),
        Gap::LostCalls(ranks) => format!(
            "The calls that the trace lacks on {}, and the epochs, leaks and loose ends there.",
            units::ranks(ranks)
        ),
        Gap::Unfinished(ranks) => {
            format!(
                "Leaks, unreceived messages and open requests on {}, where MPI_Finalize has not returned.",
                units::ranks(ranks)
            )
        }
        Gap::Imported => {
            "The sizes of collectives. Another tool's trace may lack any call, so nothing in it is certain.".into()
        }
    }
}

fn object(object: Object) -> &'static str {
    match object {
        Object::Communicator => "a communicator",
        Object::Window => "a window",
        Object::File => "a file handle",
        Object::Datatype => "a datatype",
        Object::Operator => "an operator",
        Object::Group => "a group",
        Object::Request => "a persistent request",
    }
}

/// What follows a call's name.
fn predicate(fact: &Fact) -> String {
    match fact {
        Fact::Root(root) => format!("has root {root}"),
        Fact::Bytes(bytes) => format!("has {}", counted(*bytes, "byte")),
        Fact::Total { bytes, is_sent } => {
            format!("and the others {} {} in all", if *is_sent { "send" } else { "expect" }, counted(*bytes, "byte"))
        }
        Fact::Type(name) => format!("has {name}"),
        Fact::Operator(index) => {
            OPERATORS.get(*index as usize).map_or("has its own operator".into(), |it| format!("has MPI_{it}"))
        }
        Fact::Object(made) => format!("makes {} that is never freed", object(*made)),
        Fact::Returned(text) => format!("returned the error \"{text}\""),
        Fact::EndedJob(Some(text)) => format!("ended the job with the error \"{text}\""),
        Fact::EndedJob(None) => "ended the process, as MPI does on an error".into(),
        Fact::Concurrent => "was called while another thread was in MPI".into(),
        Fact::PartnerFinished => "waits for a rank that has finished".into(),
        Fact::None | Fact::Rank(_) | Fact::Peer { .. } => String::new(),
    }
}

fn message(run: &Run, Problem { kind, calls, .. }: &Problem) -> String {
    use Kind::*;
    let named = |call: &Call| format!("{} on rank {}", describe::site(run, call.site), call.rank);
    let (fact, first) = (&calls[0].fact, named(&calls[0]));
    let site = |index: usize| calls.get(index).map_or(String::new(), |call| describe::site(run, call.site));
    let second = calls.get(1).map_or(String::new(), named);
    let (peer, tag) = match *fact {
        Fact::Peer { rank, tag } => (format!("rank {rank}"), tag),
        Fact::Rank(rank) => (format!("rank {rank}"), 0),
        _ => Default::default(),
    };
    let cycle = || cycle_of_waits(run, &Vec::from_iter(calls.iter().map(|call| (call.rank, call.site))));
    let sentence = match kind {
        Deadlock if *fact == Fact::None => cycle(),
        PotentialDeadlock => format!("if nothing were buffered, {}", cycle()),
        CollectiveMismatch => format!("{first} meets {second}"),
        MissingCollective => format!("{first} is never called by {peer}"),
        Truncation => {
            let bytes = |fact: &Fact| if let Fact::Bytes(bytes) = *fact { Some(counted(bytes, "byte")) } else { None };
            let room = bytes(fact).map_or("too little room".into(), |room| format!("room for {room}"));
            format!("{first} has {room}, but {second} sends {}", bytes(&calls[1].fact).unwrap_or_default())
        }
        RootMismatch | TypeMismatch | SizeMismatch | OperatorMismatch => {
            format!("{first} {}, but {second} {}", predicate(fact), predicate(&calls[1].fact))
        }
        AccessOutsideEpoch => format!("{first} has no epoch open for its target"),
        EpochMismatch if calls.len() == 1 => format!("{first} ends an epoch that was never begun"),
        EpochMismatch => format!("{first} comes while the epoch of {} is open", site(1)),
        UnclosedEpoch => format!("the epoch of {first} is still open at {}", site(1)),
        AccessOutsideWindow => format!("{first} reaches past the window's memory on {peer}"),
        AccessConflict => format!("{first} and {second} touch the same bytes on {peer}, with nothing to order them"),
        BufferChanged => format!("the buffer of {first} was changed before {}", site(1)),
        BufferOverlap if calls.len() == 1 => format!("{first} sends from bytes that it also receives into"),
        BufferOverlap => format!("{first} uses bytes that still belong to {}", site(1)),
        UnreceivedMessage => format!("{peer} never receives the message with tag {tag} from {first}"),
        UncompletedRequest => format!("the request of {first} is never completed"),
        WildcardRace => {
            format!("{first} could have taken the message from {}, which {} needs", named(&calls[2]), site(1))
        }
        ThreadLevel if *fact == Fact::None => format!("{first} was not called by the thread that started MPI"),
        BeforeInit => format!("{first} comes before MPI_Init"),
        AfterFinalize => format!("{first} comes after MPI_Finalize"),
        MissingFinalize => format!("the process exited after {first}"),
        CrashInMpi => format!("{first} crashed"),
        Deadlock | ThreadLevel | MpiError | Leak => format!("{first} {}", predicate(fact)),
    };
    units::capitalised(&sentence) + "."
}

/// Its name, the rule, and the usual fix.
fn explanation(problem: &Problem) -> (&'static str, &'static str, &'static str) {
    use Kind::*;
    let is_warning = problem.severity == Severity::Warning;
    match problem.kind {
        Deadlock => (
            "a deadlock",
            "A blocking call returns only once its partner has made the matching one.",
            "Reorder the calls or make them nonblocking. `trace-analyze status` shows each rank, and any tag that nearly matches.",
        ),
        PotentialDeadlock => (
            "a deadlock waiting to happen",
            "MPI may make any standard send wait for its receive, and any collective for all members. \
             This runs only while they return early, as when messages stay under the eager limit.",
            "Use MPI_Sendrecv, or post the receives first with MPI_Irecv, and make collectives in one order everywhere.",
        ),
        CollectiveMismatch | MissingCollective => (
            if problem.kind == MissingCollective {
                "a collective that a member skips"
            } else {
                "collectives that disagree"
            },
            "All members of a communicator must call the same collectives, in the same order.",
            "Move the call out of any branch or loop that depends on the rank.",
        ),
        RootMismatch => (
            "roots that disagree",
            "All members must name the same root.",
            "Work the root out from values that are equal on all ranks.",
        ),
        SizeMismatch => (
            "sizes that disagree",
            "In a collective, each member must expect exactly as much as it is sent.",
            "Exchange the counts first, or work them out from values that are equal on all ranks.",
        ),
        TypeMismatch if is_warning => (
            "datatypes that may disagree",
            "Both sides must list the same basic types. These differ in name, and may work where the bytes mean the same.",
            "Use one datatype on both sides.",
        ),
        TypeMismatch => (
            "datatypes that disagree",
            "Both sides must list the same basic types, in the same order. MPI converts nothing.",
            "Use the datatype of the variable on both sides.",
        ),
        OperatorMismatch => (
            "operators that disagree",
            "All members must give the same reduction operator.",
            "Use one operator on all ranks.",
        ),
        Truncation => (
            "a truncated message",
            "A receive must have room for the whole message.",
            "Enlarge the buffer and its count, or ask for the length first with MPI_Probe.",
        ),
        UnreceivedMessage => (
            "a message that is never received",
            "Every message must be received before MPI_Finalize.",
            "Add the receive or drop the send. Compare tags and communicators on both sides.",
        ),
        UncompletedRequest => (
            "a request that is never completed",
            "Every request must be waited for, tested to its end or freed.",
            "Wait for it before its variable is reused. Cancel a receive that nothing will match, and then wait.",
        ),
        AccessOutsideEpoch => (
            "a one-sided call outside an epoch",
            "A put or get needs a fence, a lock or MPI_Win_start before it, and a flush needs a lock.",
            "Put it between two MPI_Win_fence, or between MPI_Win_lock and MPI_Win_unlock.",
        ),
        EpochMismatch => (
            "epochs that do not fit",
            "An epoch must be begun before it ends, and must end before another begins on the same target.",
            "Give each lock, start or post one unlock, complete or wait.",
        ),
        UnclosedEpoch => (
            "an epoch that is never closed",
            "Every lock must be released, and every access completed, before the window or MPI ends.",
            "Add the unlock, complete, wait or closing fence, on every path.",
        ),
        AccessOutsideWindow => (
            "an access outside its window",
            "The target's bytes must lie within the memory that it has exposed.",
            "Check the displacement, which counts in the target's units, and the window's size, which is in bytes.",
        ),
        AccessConflict => (
            "one-sided accesses that conflict",
            "Concurrent accesses may share bytes only if all read, or all are atomic.",
            "Separate them by a fence or a flush, take an exclusive lock, or use MPI_Accumulate.",
        ),
        BufferChanged => (
            "a buffer changed while MPI may read it",
            "A buffer that is being sent must stay as it is until the operation completes.",
            "Wait first, or give each pending operation its own buffer.",
        ),
        BufferOverlap => (
            "buffers that overlap",
            "Bytes that MPI may write belong to that one operation until it completes.",
            "Wait first, or use separate buffers. Within one call, use MPI_IN_PLACE or MPI_Sendrecv_replace.",
        ),
        WildcardRace => (
            "a race at a wildcard receive",
            "MPI_ANY_SOURCE takes whichever message comes first, and that can change from run to run.",
            "Name the source, or give the two kinds of message different tags.",
        ),
        Leak => (
            "a leak",
            "Each object holds memory until it is freed, and MPI has only so many communicators and windows.",
            "Free or close it after its last use, or make it once outside the loop.",
        ),
        ThreadLevel => (
            "a call against the thread level",
            "Other threads may call MPI only with MPI_THREAD_SERIALIZED or higher, and several at once only with MPI_THREAD_MULTIPLE.",
            "Ask MPI_Init_thread for the level that the program needs, and look at what it grants.",
        ),
        BeforeInit | AfterFinalize => (
            if problem.kind == BeforeInit { "a call before MPI has started" } else { "a call after MPI has ended" },
            "Nearly all of MPI may be used only between MPI_Init and MPI_Finalize.",
            "Move the call. In C++, look for the constructor or destructor of a global object.",
        ),
        MissingFinalize => (
            "an exit without MPI_Finalize",
            "Every rank must call MPI_Finalize, or end the job with MPI_Abort.",
            "Call one of them on that path.",
        ),
        MpiError | CrashInMpi => (
            if problem.kind == MpiError { "an error from MPI" } else { "a crash inside MPI" },
            "Handles, ranks, tags, counts and buffers must be valid.",
            "Look at that call's arguments. A datatype must be committed, and a buffer as long as its count.",
        ),
    }
}
