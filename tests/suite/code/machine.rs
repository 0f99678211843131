use std::process::Command;

use rankscope_tests::{Sandbox, Summary, open_mpi};

use super::two_functions;

/// Runs the balanced program with each rank on the CPU that `cpu_of_rank` gives in the shell.
fn balanced(cpu_of_rank: &str) -> Option<Summary> {
    let (mpi, sandbox) = (open_mpi()?, Sandbox::alone());
    let program = two_functions(&sandbox, &mpi);
    let mut busy_loop =
        Command::new("timeout").args(["60", "taskset", "-c", "1", "sh", "-c", "while :; do :; done"]).spawn().unwrap();
    let summary = sandbox
        .record(mpi.launch(2, "sh").args(["-c", &format!("exec taskset -c {cpu_of_rank} \"$0\"")]).arg(program))
        .summary;
    Command::new("kill").arg(busy_loop.id().to_string()).status().unwrap();
    busy_loop.wait().unwrap();
    let verdict = sandbox.analyze(&["summary", Sandbox::TRACE]).stdout;
    assert!(verdict.starts_with("Cannot tell"), "{verdict}");
    Some(summary)
}

#[track_caller]
fn assert_blames_only(summary: &Summary, warning: &str, words: &str) {
    assert!(summary.findings.is_empty(), "{:#?}", summary.findings);
    assert!(
        summary.warnings.iter().any(|said| said.name == warning && said.message.contains(words)),
        "{:#?}",
        summary.warnings
    );
}

#[test]
fn a_busy_loop_on_one_core_is_a_warning_and_no_finding() {
    let Some(summary) = balanced("$OMPI_COMM_WORLD_RANK") else { return };
    assert_blames_only(&summary, "outside_load", "1 from running");
}

#[test]
fn ranks_bound_to_one_core_are_a_warning_and_no_finding() {
    let Some(summary) = balanced("0") else { return };
    assert_blames_only(&summary, "shared_cores", "2 ranks share 1 CPU");
}
