//! `check` on wrong programs and on their nearly identical right ones.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use rankscope_machine::workspace;
use rankscope_tests::{Mpi, Outcome, Place, Sandbox, debian_mpi4py, mpis, open_mpi};
use serde::Deserialize;

const SOURCE: &str = "tests/programs/misuse/misuse.c";

#[derive(Debug, Deserialize)]
struct Check {
    problems: Vec<Problem>,
    unchecked: Vec<String>,
}

#[derive(Debug, Deserialize)]
struct Problem {
    kind: String,
    severity: String,
    count: u64,
    at: Place,
    others: Vec<Place>,
}

/// Records `job` into a new trace. The exit code of `check` must say whether there is an error.
fn check(sandbox: &Sandbox, options: &[&str], job: &mut Command) -> (Check, Outcome) {
    _ = fs::remove_dir_all(sandbox.path(Sandbox::TRACE));
    job.env("OMPI_MCA_odls_base_sigkill_timeout", "0").env("OMPI_MCA_mpi_yield_when_idle", "1");
    let run = sandbox.trace(&[options, &["--stop-on-deadlock", "-o", Sandbox::TRACE]].concat(), job);
    let outcome = sandbox.analyze(&["check", Sandbox::TRACE, "--json"]);
    let check: Check = serde_json::from_str(&outcome.stdout).unwrap();
    let has_error = check.problems.iter().any(|problem| problem.severity == "error");
    assert_eq!((outcome.code == 1, run.stdout.contains("MPI is misused")), (has_error, has_error));
    assert_eq!(fs::read_to_string(sandbox.path("report.html")).unwrap().contains("MPI is misused"), has_error);
    (check, run)
}

fn compiled(sandbox: &Sandbox, mpi: &Mpi) -> PathBuf {
    // Otherwise calls would be merged, or become jumps that leave no line.
    sandbox.compile_with(mpi, SOURCE, &["-O0", "-pthread"])
}

/// Each case is a scenario with the kinds of which one must be found, at the scenario's marked line.
fn assert_found(options: &[&str], severity: &str, cases: &[(&str, &str)]) {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let program = compiled(&sandbox, &mpi);
        for (scenario, kinds) in cases {
            let (Check { problems, .. }, _) = check(&sandbox, options, mpi.launch(3, &program).arg(scenario));
            let line = Some(Place::marked_line(SOURCE, scenario));
            let is_it = |problem: &Problem| {
                let is_there = [&problem.at].into_iter().chain(&problem.others).any(|place| place.line == line);
                is_there && problem.severity == severity && kinds.split('|').any(|kind| kind == problem.kind)
            };
            assert!(problems.iter().any(is_it), "{scenario}: {problems:#?}");
        }
    }
}

#[test]
fn the_right_programs_have_no_problem() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let program = compiled(&sandbox, &mpi);
        for (options, arguments) in
            [(&[][..], &["right"][..]), (&["--check"], &["right"]), (&["--check"], &["right", "threads"])]
        {
            let (check, run) = check(&sandbox, options, mpi.launch(3, &program).args(arguments));
            run.expect_success();
            assert!(check.problems.is_empty(), "{check:#?}");
            assert_eq!(check.unchecked.is_empty(), !options.is_empty());
        }
    }
}

#[test]
fn messages_in_any_trace() {
    let cases = [
        ("unsafe_exchange", "potential_deadlock"),
        ("short_receive", "truncation"),
        ("short_request", "truncation"),
        ("unreceived", "unreceived_message"),
        ("uncompleted", "uncompleted_request"),
        ("no_finalize", "missing_finalize"),
    ];
    assert_found(&[], "error", &cases);
}

#[test]
fn collectives_in_any_trace() {
    let cases = [
        ("broadcast_before_receive", "potential_deadlock"),
        ("other_collective", "collective_mismatch"),
        ("other_root", "root_mismatch"),
        ("skipped_broadcast", "missing_collective"),
        ("leaked_communicators", "leak"),
    ];
    assert_found(&[], "error", &cases);
}

#[test]
fn epochs_in_any_trace() {
    let cases = [
        ("outside_epoch", "access_outside_epoch"),
        ("unlocked_twice", "epoch_mismatch"),
        ("left_locked", "unclosed_epoch"),
    ];
    assert_found(&[], "error", &cases);
}

#[test]
fn types_operators_and_buffers() {
    let cases = [
        // MPICH notices this one itself.
        ("other_size", "size_mismatch|mpi_error"),
        ("other_operator", "operator_mismatch"),
        ("other_gathered_type", "type_mismatch"),
        ("other_record", "type_mismatch"),
        ("changed_buffer", "buffer_changed"),
        ("overlapping_receives", "buffer_overlap"),
    ];
    assert_found(&["--check"], "error", &cases);
}

#[test]
fn accesses_threads_and_errors() {
    let cases = [
        ("conflicting_puts", "access_conflict"),
        ("unflushed_put", "access_conflict"),
        // Open MPI notices this one itself.
        ("past_the_window", "access_outside_window|mpi_error"),
        ("other_thread", "thread_level"),
        ("fatal_error", "mpi_error"),
        ("returned_error", "mpi_error"),
        ("too_early", "before_init"),
        ("too_late", "after_finalize"),
    ];
    assert_found(&["--check"], "error", &cases);
}

#[test]
fn warnings() {
    assert_found(
        &["--check"],
        "warning",
        &[("leaked_datatype", "leak"), ("leaked_group", "leak"), ("leaked_operator", "leak")],
    );
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let (Check { problems, .. }, _) = check(&sandbox, &[], mpi.launch(3, compiled(&sandbox, &mpi)).arg("race"));
        let kinds = Vec::from_iter(problems.iter().map(|problem| (&*problem.kind, &*problem.severity)));
        // On a very busy machine the race may go the other way, and then the job hangs.
        assert!(matches!(kinds[..], [("wildcard_race", "warning")] | [("deadlock", "error"), ..]), "{problems:#?}");
    }
}

fn assert_language(sandbox: &Sandbox, source: &str, job: impl Fn() -> Command) {
    assert!(check(sandbox, &["--check"], &mut job()).0.problems.is_empty());
    let (Check { problems, .. }, _) = check(sandbox, &["--check"], job().arg("wrong"));
    let found = Vec::from_iter(problems.iter().map(|it| (&*it.kind, it.at.line, it.count)));
    let line = |mark| Some(Place::marked_line(source, mark));
    assert_eq!(found, [("type_mismatch", line("mistyped"), 2), ("buffer_changed", line("changed"), 2)]);
}

#[test]
fn fortran() {
    const SOURCE: &str = "tests/programs/misuse/misuse.f90";
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        let program = sandbox.compile_with(&mpi, SOURCE, &["-O0"]);
        assert_language(&sandbox, SOURCE, || mpi.launch(2, &program));
    }
}

#[test]
fn python() {
    const SOURCE: &str = "tests/programs/misuse/misuse.py";
    let Some((mpi, python)) = open_mpi().zip(debian_mpi4py()) else { return };
    assert_language(&Sandbox::new(), SOURCE, || {
        let mut job = mpi.launch(2, python);
        job.arg(workspace::root().join(SOURCE));
        job
    });
}
