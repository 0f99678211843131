use rankscope_tests::{Sandbox, Summary, debian_mpi4py, mpis, open_mpi};

use super::source;

fn visits(summary: &Summary) -> Vec<(&str, u64)> {
    let mut visits: Vec<_> = summary.regions.iter().map(|region| (region.name.as_str(), region.visits)).collect();
    visits.sort_unstable();
    visits
}

#[test]
fn marks_from_c_are_phases_and_pcontrol_pauses() {
    for mpi in mpis() {
        let sandbox = Sandbox::alone();
        let job = mpi.launch(2, sandbox.compile(&mpi, "tests/programs/code/regions.c"));
        sandbox.run(&job).expect_success();
        sandbox.trace_only(&job).expect_success();
        let summary = sandbox.summary("trace");
        assert_eq!(visits(&summary), [("output", 6), ("solve", 6)]);
        assert_eq!((summary.calls()["MPI_Barrier"], summary.traffic(), summary.complete), (6, (6, 24), true));
        assert!(summary.warnings.iter().any(|warning| warning.name == "paused"));
        assert!(summary.phases.iter().any(|phase| phase.name == "solve"));

        let in_region = |name| sandbox.json::<Summary>(&["summary", "trace", "--region", name]);
        assert_eq!(in_region("solve").findings[0].cause.ranks, [1]);
        assert!(in_region("output").wait_by_rank_s("late_sender")[0] < summary.wait_by_rank_s("late_sender")[0] / 2.0);
        sandbox
            .analyze(&["summary", "trace", "--region", "slove"])
            .expect_code(2)
            .expect_message(&["no region `slove`", "--details"]);
    }
}

#[test]
fn marks_from_fortran() {
    for mpi in mpis() {
        let sandbox = Sandbox::new();
        sandbox.compile_with(&mpi, "include/rankscope.f90", &["-c"]);
        let job = mpi.launch(2, sandbox.compile_with(&mpi, "tests/programs/code/regions.f90", &["./rankscope"]));
        sandbox.run(&job).expect_success();
        assert_eq!(visits(&sandbox.record(&job).summary), [("solve", 6)]);
    }
}

#[test]
fn marks_from_python() {
    let Some((mpi, python)) = open_mpi().zip(debian_mpi4py()) else { return };
    let sandbox = Sandbox::new();
    let mut job = mpi.launch(2, python);
    job.args(["-B", &source("tests/programs/code/regions.py")]).env("PYTHONPATH", source("include"));
    sandbox.run(&job).expect_success();
    assert_eq!(visits(&sandbox.record(&job).summary), [("solve", 6)]);
}

#[test]
fn instrumented_functions_are_regions_and_tiny_ones_are_throttled() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::new();
    let program = sandbox.compile_with(&mpi, "tests/programs/code/instrumented.c", &["-finstrument-functions"]);
    assert_eq!(visits(&sandbox.record(&mpi.launch(2, program)).summary), [("solve", 6)]);
    // Its 900,000 calls would take megabytes.
    assert!(sandbox.path("trace/rank-0.trace").metadata().unwrap().len() < 50_000);
}
