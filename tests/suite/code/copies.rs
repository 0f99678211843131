//! Programs that run as copies, as under `srun --bcast` and PALS.

use std::fs;
use std::process::Command;

use rankscope_tests::{Mpi, Sandbox, Summary, mpich, mpis, trace_analyze};

use super::barrier_callers;

const SOURCE: &str = "tests/programs/code/symbols.c";
/// Each rank runs a copy under a name of its own, and deletes it afterwards.
const BROADCAST: &str = r#"cp "$(command -v "$1")" $TMPDIR/copy_$$; $TMPDIR/copy_$$ input; rm $TMPDIR/copy_$$"#;

/// Builds `bin/solver`, with no debug information, so that its own name is part of every place.
fn build(sandbox: &Sandbox, mpi: &Mpi, flags: &[&str]) {
    fs::create_dir_all(sandbox.path("bin")).unwrap();
    let program = sandbox.compile_with(mpi, SOURCE, &[&["-O0", "-g0"], flags].concat());
    fs::rename(program, sandbox.path("bin/solver")).unwrap();
}

fn broadcast(mpi: &Mpi, program: &str) -> Command {
    let mut job = mpi.launch(2, "sh");
    job.args(["-c", BROADCAST, "sh", program]);
    job
}

#[track_caller]
fn assert_named(sandbox: &Sandbox) {
    let details = sandbox.analyze(&["summary", Sandbox::TRACE, "--details"]).stdout;
    assert!(details.contains("d (solver)") && !details.contains("(copy_"), "{details}");
    let summary = sandbox.summary(Sandbox::TRACE);
    summary.assert_sound();
    assert!(summary.job.program.ends_with("/bin/solver input"), "{}", summary.job.program);
    assert_eq!(barrier_callers(sandbox).len(), 1);
}

#[test]
fn the_original_is_found_later_from_another_folder_and_without_its_path() {
    for mpi in mpis() {
        for word in ["bin/solver", "solver"] {
            let sandbox = Sandbox::new();
            build(&sandbox, &mpi, &[]);
            let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
            sandbox
                .trace(&["--no-report", "-o", "far/trace"], broadcast(&mpi, word).env("PATH", path))
                .expect_success();
            let mut from_afar = Command::new("env");
            from_afar.args(["-C", "far"]).arg(trace_analyze()).args(["summary", "trace"]);
            sandbox.run(&from_afar).expect_success();

            // From now on the stored names serve.
            fs::remove_dir_all(sandbox.path("bin")).unwrap();
            fs::rename(sandbox.path("far/trace"), sandbox.path(Sandbox::TRACE)).unwrap();
            assert_named(&sandbox);
            let anonymous: Summary = sandbox.json(&["summary", Sandbox::TRACE, "--anonymise"]);
            assert_eq!(anonymous.job.command, "solver");
        }
    }
}

#[test]
fn a_ranks_own_command_line_leads_to_the_original() {
    let (Some(mpi), sandbox) = (mpich(), Sandbox::new()) else { return };
    build(&sandbox, &mpi, &[]);
    let mut job = mpi.launch(2, "env");
    job.arg(format!("LD_PRELOAD={}", sandbox.library())).args(["RANKSCOPE_DIR=trace", "bash", "-c"]);
    sandbox.run(job.arg("cp bin/solver copy_$$; (exec -a bin/solver ./copy_$$ input); rm copy_$$")).expect_success();
    let mut from_afar = Command::new("env");
    from_afar.args(["-C", "/"]).arg(trace_analyze()).arg("summary").arg(sandbox.path(Sandbox::TRACE));
    sandbox.run(&from_afar).expect_success();
    assert_eq!(barrier_callers(&sandbox)[0][..2], ["d", "Pi"]);
}

#[test]
fn only_the_same_build_lends_its_names() {
    let (Some(mpi), sandbox) = (mpich(), Sandbox::new()) else { return };
    build(&sandbox, &mpi, &[]);
    sandbox.trace_only(&broadcast(&mpi, "bin/solver")).expect_success();
    fs::rename(sandbox.path("bin"), sandbox.path("saved")).unwrap();
    build(&sandbox, &mpi, &["-O1"]);
    assert_eq!(sandbox.summary(Sandbox::TRACE).trace_warnings(), ["missing_binaries"]);
    // The ranks' copies are still one module.
    let [callers] = &barrier_callers(&sandbox)[..] else { panic!("the ranks' call paths differ") };
    assert!(callers.iter().all(|name| name.starts_with("copy_")), "{callers:?}");

    sandbox.analyze(&["summary", Sandbox::TRACE, "--debug-dir", "saved"]).expect_success();
    assert_eq!(barrier_callers(&sandbox)[0][..2], ["d", "Pi"]);
}

#[test]
fn without_a_build_id_nothing_is_taken_for_the_original() {
    let (Some(mpi), sandbox) = (mpich(), Sandbox::new()) else { return };
    build(&sandbox, &mpi, &["-Wl,--build-id=none"]);
    sandbox.trace_only(&broadcast(&mpi, "bin/solver")).expect_success();
    assert_eq!(sandbox.summary(Sandbox::TRACE).trace_warnings(), ["missing_binaries"]);
    assert!(barrier_callers(&sandbox).concat().iter().all(|name| name.starts_with("copy_")));
}
