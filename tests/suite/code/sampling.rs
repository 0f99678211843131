use rankscope_tests::{Place, Sandbox, Summary, find_program, mpis, open_mpi, require};

use super::{KERNELS, source, two_functions};

#[track_caller]
fn assert_names_the_uneven_function(summary: &Summary) {
    let cause = &summary.findings.first().expect("there is a finding").cause;
    assert_eq!((&cause.ranks[..], &cause.place), (&[1][..], &Place::marked("hidden", KERNELS, "UNEVEN")));
}

#[test]
fn of_two_functions_between_the_same_calls_the_uneven_one_is_named() {
    for mpi in mpis() {
        let sandbox = Sandbox::alone();
        let summary = sandbox.record(mpi.launch(2, two_functions(&sandbox, &mpi)).arg("6")).summary;
        assert_names_the_uneven_function(&summary);
        // It is not the function that takes most time.
        assert_eq!(summary.code[0].place.function.as_deref(), Some("even"));
    }
}

#[test]
fn where_an_old_kernel_refuses_perf_the_calls_around_are_named_with_the_command_that_helps() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::alone();
    let mut job = mpi.launch(2, sandbox.compile(&mpi, "tests/programs/code/without_perf.c"));
    job.args(["/usr/bin/setarch", "--uname-2.6"]).arg(two_functions(&sandbox, &mpi)).arg("6");
    let summary = sandbox.record(&job).summary;
    let evidence = &summary.findings[0].evidence;
    assert!(evidence.contains("the code between calls of MPI_Allreduce"), "{evidence}");
    assert!(evidence.contains("`sudo sysctl kernel.perf_event_paranoid=2`"), "{evidence}");
    assert_names_the_uneven_function(&sandbox.record(job.env("RANKSCOPE_SAMPLE", "timer")).summary);
}

#[test]
fn lopsided_lammps_is_blamed_on_the_pair_forces_even_when_the_overload_moves() {
    let Some((mpi, lmp)) = open_mpi().zip(require("LAMMPS", find_program("lmp"))) else { return };
    for (moves, ranks) in [("0", &[1][..]), ("1", &[0, 1])] {
        let sandbox = Sandbox::alone();
        let mut job = mpi.launch(2, &lmp);
        job.args(["-screen", "none", "-var", "move", moves, "-in", &source("tests/programs/code/lopsided.lammps")]);
        let summary = sandbox.record(&job).summary;
        let finding = &summary.findings[0];
        assert_eq!(
            (&finding.cause.ranks[..], finding.cause.place.function.as_deref()),
            (ranks, Some("LAMMPS_NS::PairLJCut::compute"))
        );
        assert!(finding.advice.contains("gains"), "{}", finding.advice);
    }
}

#[test]
fn threads_that_idle_or_spin_are_not_useful_work() {
    let Some(mpi) = open_mpi() else { return };
    for policy in ["active", "passive"] {
        let sandbox = Sandbox::alone();
        let program = sandbox.compile_with(&mpi, "tests/programs/code/hybrid.c", &["-fopenmp", &source(KERNELS)]);
        let summary = sandbox.record(mpi.launch(1, program).env("OMP_WAIT_POLICY", policy)).summary;
        let team = &summary.threads.as_ref().expect("the rank has a team").ranks[0];
        // By construction, 5 of 8 parts are work.
        assert!(team.threads == 2 && team.busy < 0.75 && (team.spinning > 0.1) == (policy == "active"), "{team:?}");
        let finding = &summary.findings[0];
        assert_eq!((finding.kind.as_str(), finding.cause.place.function.as_deref()), ("idle_threads", Some("hidden")));
    }
}
