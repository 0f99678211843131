//! Holding a trace against a program's own count of its calls, which `programs/testing.h` prints.

use std::collections::BTreeMap;

use crate::{Mpi, Outcome, Recording, Sandbox, Summary, mpis};

pub const INT_BYTES: u64 = 4;

/// A scenario's name, its messages, and the ints in all of them.
pub type Scenario = (&'static str, u64, u64);

/// By function, over all ranks.
pub fn calls_made(job: &Outcome) -> BTreeMap<&str, u64> {
    let mut made = BTreeMap::new();
    for line in job.lines_after("called ") {
        let (function, calls) = line.split_once(' ').unwrap();
        *made.entry(function).or_default() += calls.parse::<u64>().unwrap();
    }
    made
}

#[track_caller]
pub fn assert_every_call_counted(Recording { job, summary }: &Recording) {
    let made = calls_made(job);
    let endings = made.get("MPI_Finalize").or(made.get("MPI_Session_finalize"));
    assert_eq!(*endings.expect("the ranks report their calls"), summary.ranks as u64, "ranks that reported");
    assert_eq!(summary.calls(), made);
}

pub fn check_scenarios(source: &str, ranks: usize, scenarios: &[Scenario]) {
    check_scenarios_under(mpis(), source, ranks, scenarios);
}

pub fn check_scenarios_under(mpis: impl IntoIterator<Item = Mpi>, source: &str, ranks: usize, scenarios: &[Scenario]) {
    for mpi in mpis {
        let sandbox = Sandbox::new();
        let program = sandbox.compile(&mpi, source);
        for &(name, messages, ints) in scenarios {
            let recording = sandbox.record(mpi.launch(ranks, &program).arg(name));
            assert_every_call_counted(&recording);
            assert_eq!(recording.summary.traffic(), (messages, ints * INT_BYTES), "{name}");
        }
    }
}

/// `expected` lists every function that moves data, with its ints over all ranks.
#[track_caller]
pub fn assert_ints_moved(summary: &Summary, expected: &[(impl AsRef<str>, u64)]) {
    let bytes: BTreeMap<&str, u64> = expected.iter().map(|(name, ints)| (name.as_ref(), ints * INT_BYTES)).collect();
    assert_eq!(summary.bytes(), bytes);
}
