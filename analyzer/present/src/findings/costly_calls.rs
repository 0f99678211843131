//! Findings about time inside MPI that is not waiting.

use rankscope_analysis::findings::{CostlyCalls, Finding, FindingKind};
use rankscope_format::Class;
use rankscope_graph::Run;

use super::{Wording, amount, felt};
use crate::{describe, units};

const SMALL_ACCESS_BYTES: u64 = 64 << 10;

pub fn wording(run: &Run, finding: &Finding, costly: &CostlyCalls) -> Wording {
    use FindingKind::*;
    let CostlyCalls { site, calls, bytes, bytes_per_call, bytes_per_s, search_length, .. } = *costly;
    let (amount, place) = (amount(run, finding), describe::site(run, site));
    let traffic = format!("{place} makes {} of {} each", units::counted(calls, "call"), units::bytes(bytes_per_call));
    let (title, evidence, remedy) = match finding.kind {
        SlowIo => (
            format!("File I/O takes {amount}"),
            if bytes > 0 {
                format!("{traffic}, at {} a rank", units::rate(bytes_per_s))
            } else {
                format!("{place} makes {}", units::counted(calls, "call"))
            },
            match bytes_per_call {
                ..SMALL_ACCESS_BYTES => {
                    "gathering the data into fewer, larger accesses, as in a layout that keeps each rank's part together"
                }
                _ if matches!(run.class(site), Class::CollectiveRead | Class::CollectiveWrite) => {
                    "a layout that keeps each rank's part together, writing less or less often, or a faster file system"
                }
                _ => "writing less or less often, collective or non-blocking I/O, or a faster file system",
            },
        ),
        TinyMessages => {
            (format!("A flood of tiny messages takes {amount}"), traffic, "packing them into fewer, larger ones")
        }
        ScatteredData => (
            format!("Packing scattered data takes {amount}"),
            format!("{traffic} with a datatype that has gaps, at only {}", units::rate(bytes_per_s)),
            "keeping that data contiguous, or copying it into a buffer in a loop of your own",
        ),
        LongQueues => (
            format!("Searching MPI's queues takes {amount}"),
            format!(
                "messages come to {place} out of order, so each match passes about {} others",
                units::count(search_length as u64)
            ),
            "receiving them in the order in which they are sent, or keeping fewer of them pending",
        ),
        Polling => (
            format!("Polling takes {amount}"),
            format!("{place} is called {}, mostly in vain", units::counted(calls, "time")),
            "polling less often, or blocking in MPI_Wait when there is nothing else to do",
        ),
        NoOverlap => (
            format!("Non-blocking transfers overlap nothing: they take {amount}"),
            format!("too little is computed between {place} and its completion"),
            "moving work that does not need the data between the two",
        ),
        NoProgress => (
            format!("Transfers stand still until they are waited for: they take {amount}"),
            format!("there is work enough after {place}, but this MPI moves the data only inside MPI calls"),
            "calling MPI_Test now and then during that work, or turning on the MPI's asynchronous progress",
        ),
        _ => (format!("Moving data takes {amount}"), traffic, "sending less, or overlapping it with computation"),
    };
    Wording { title, evidence, felt: felt(run, &costly.felt), remedy }
}
