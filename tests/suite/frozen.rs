//! A trace of each released format version opens whole, for good. Never change these traces.

use std::process::Command;

use rankscope_machine::workspace;
use rankscope_tests::{Place, Sandbox};

#[test]
fn version_1() {
    // A copy, since an analysis may store names in the folder.
    let sandbox = Sandbox::new();
    sandbox
        .run(Command::new("cp").arg("-r").arg(workspace::root().join("tests/frozen/version-1")).arg("trace"))
        .expect_success();
    let summary = sandbox.summary("trace");
    let calls = [
        ("Init", 2),
        ("Comm_split", 2),
        ("Comm_set_name", 2),
        ("Irecv", 20),
        ("Send", 20),
        ("Allreduce", 40),
        ("Test", 4_141_141),
        ("Finalize", 1),
    ];
    assert!(
        calls.iter().all(|(name, calls)| summary.calls()[format!("MPI_{name}").as_str()] == *calls),
        "{:?}",
        summary.calls()
    );
    assert_eq!((summary.traffic(), summary.duration_s, summary.complete), ((20, 80), 0.465865754, false));
    assert_eq!((summary.regions[0].name.as_str(), summary.regions[0].visits), ("step", 40));
    assert_eq!(
        summary.code[0].place,
        Place { function: Some("work".into()), file: Some("program.c".into()), line: Some(8) }
    );
    assert!(summary.scopes.iter().any(|scope| scope.name == "reversed" && scope.bytes == 80));
    assert!(summary.warnings.iter().all(|warning| ["unfinished", "outside_load"].contains(&warning.name.as_str())));
    // Rank 0 spun for all of rank 1's work, less the time that it had no processor.
    assert!(summary.wait_by_rank_s("late_sender")[0] > 0.12);
    assert_eq!(summary.findings[0].cause.place, summary.code[0].place);
}
