//! Secrets on the command line reach the job, and neither the trace nor anything made from it.

use std::fs;
use std::process::Command;

use rankscope_tests::{Sandbox, mpich, open_mpi};

/// Prints `sees HOST NAME=VALUE` for each argument.
const SURROUNDINGS: &str = "tests/programs/surroundings.c";
const SECRET: &str = "hunter2";

#[test]
fn no_file_holds_a_secret_and_ordinary_arguments_stay() {
    let forwardings = [
        (open_mpi(), "-x FIRST=hunter2 -x OMP_NUM_THREADS=1", "'FIRST=***' -x 'OMP_NUM_THREADS=1'"),
        (mpich(), "-genv FIRST hunter2 -genv OMP_NUM_THREADS 1", "FIRST '***' -genv OMP_NUM_THREADS 1"),
    ];
    for (mpi, options, shown) in forwardings {
        let (Some(mpi), sandbox) = (mpi, Sandbox::new()) else { continue };
        sandbox.compile(&mpi, SURROUNDINGS);
        let mut job = mpi.launch(2, options.split(' ').next().unwrap());
        job.args(options.split(' ').skip(1)).args(["env", "SECOND=hunter2", "sh", "-c"]);
        job.arg("THIRD=hunter2 ./surroundings FIRST SECOND THIRD --password hunter2 db.token=hunter2 steps=3");
        let outcome = sandbox.trace(&["-o", Sandbox::TRACE], &job).expect_success();
        for name in ["FIRST", "SECOND", "THIRD"] {
            assert_eq!(
                outcome.lines_after("sees ").filter(|line| line.ends_with(&format!(" {name}={SECRET}"))).count(),
                2
            );
        }

        let job = sandbox.summary(Sandbox::TRACE).job;
        assert_eq!(job.program, "./surroundings FIRST SECOND THIRD --password *** db.token=*** steps=3");
        assert!(
            job.command.contains(shown) && job.command.contains(&format!("THIRD=*** {}", job.program)),
            "{}",
            job.command
        );
        fs::write(sandbox.path("summary.md"), sandbox.analyze(&["summary", Sandbox::TRACE, "--markdown"]).stdout)
            .unwrap();
        sandbox
            .run(Command::new("grep").args(["-r", SECRET, Sandbox::TRACE, "report.html", "summary.md"]))
            .expect_code(1);
        sandbox.run(Command::new("grep").args(["-q", "steps=3", "trace/rank-1.trace"])).expect_success();
    }
}

#[test]
fn the_full_command_is_stored_on_request() {
    let (Some(mpi), sandbox) = (open_mpi(), Sandbox::new()) else { return };
    let mut job = mpi.launch(1, sandbox.compile(&mpi, SURROUNDINGS));
    let job = sandbox.record(job.args(["--key", "row"]).env("RANKSCOPE_COMMAND", "full")).summary.job;
    assert!(job.command.ends_with("--key row") && job.program.ends_with("--key row"));
}
