//! Whatever befalls the tracer, the job ends as it would have.

use std::fs;
use std::process::Command;

use rankscope_tests::{Outcome, Sandbox, Summary, Wrap};

use super::churn::Churn;

/// About 2 MB of trace on each rank.
const LAPS: u64 = 60_000;
/// Only rank 0 says so.
const ROLL_CALL_FAILED: &str = "only 1 of 2 ranks";

impl Churn {
    /// `env SETTINGS PROGRAM ARGUMENTS`, traced into `folder` if there is one.
    fn rank_tracing_into(&self, folder: Option<&str>) -> Vec<String> {
        let library = self.sandbox.library();
        let settings = folder.map(|dir| [format!("LD_PRELOAD={library}"), format!("RANKSCOPE_DIR={dir}")]);
        let program = [self.program.display().to_string(), LAPS.to_string(), "none".into(), "0".into()];
        settings.into_iter().flatten().chain(program).collect()
    }

    fn two_ranks_tracing_into(&self, [first, second]: [Option<&str>; 2]) -> Command {
        let mut job = self.mpi.launch(1, "env");
        job.args(self.rank_tracing_into(first)).args([":", "-np", "1", "env"]).args(self.rank_tracing_into(second));
        job
    }
}

/// Requires the job's usual end, and one line with `cause` from each of `troubled_ranks`.
#[track_caller]
fn assert_unharmed(outcome: Outcome, troubled_ranks: usize, cause: &str) {
    let outcome = outcome.expect_success();
    assert_eq!(outcome.stdout, "all is well\n");
    let lines: Vec<&str> = outcome.stderr.lines().filter(|line| line.starts_with("rankscope:")).collect();
    assert_eq!(lines.len(), troubled_ranks, "{lines:?}");
    assert!(lines.iter().all(|line| line.contains(cause)), "{lines:?}");
}

#[track_caller]
fn assert_stopped_early(summary: &Summary) {
    assert!(!summary.complete && summary.trace_warnings().contains(&"tracing_stopped"), "{:?}", summary.warnings);
    assert!((1..2 * LAPS).contains(&summary.calls()["MPI_Send"]));
}

#[test]
fn a_disk_that_is_nearly_full_or_read_only_from_the_start() {
    for churn in Churn::under_each_mpi() {
        for (options, cause) in [("size=600k", "a quarter of the free space"), ("ro", "Read-only")] {
            let job = churn.two_ranks_tracing_into([Some("disk/trace"); 2]);
            let Some(outcome) = churn.sandbox.run_with_disk(options, &job) else { return };
            assert_unharmed(outcome, 2, cause);
        }
    }
}

#[test]
fn a_disk_without_room_for_one_byte_sends_no_rank_to_another_folder() {
    for churn in Churn::under_each_mpi() {
        let mut job = Command::new("sh");
        job.args(["-c", r#"head -c 64k /dev/zero >disk/filler; exec "$@""#, "sh"]);
        job.wrap(&churn.two_ranks_tracing_into([Some("disk/trace"); 2]));
        let Some(outcome) = churn.sandbox.run_with_disk("size=64k", &job) else { return };
        assert_unharmed(outcome, 2, "cannot write");
        assert!(churn.sandbox.path("kept/trace").exists() && !churn.sandbox.path("kept/trace.2").exists());
    }
}

#[test]
fn a_log_at_the_file_size_limit_too() {
    for churn in Churn::under_each_mpi() {
        fs::write(churn.sandbox.path("log"), vec![b'\n'; 300_000]).unwrap();
        let mut job = churn.mpi.launch(1, "sh");
        job.args(["-c", r#"exec "$@" 2>>log"#, "sh"]).arg(&churn.program).args([&LAPS.to_string(), "limit", "300000"]);
        assert_unharmed(churn.sandbox.trace_only(&job), 0, "");
        assert_stopped_early(&churn.sandbox.summary(Sandbox::TRACE));
    }
}

#[test]
fn a_folder_that_vanishes() {
    for churn in Churn::under_each_mpi() {
        assert_unharmed(churn.sandbox.trace_only(&churn.job(2, LAPS, "vanish", 0)), 2, "deleted");
    }
}

#[test]
fn a_file_size_limit() {
    for churn in Churn::under_each_mpi() {
        assert_unharmed(churn.sandbox.trace_only(&churn.job(2, LAPS, "limit", 300_000)), 1, "ulimit -f");
        assert_stopped_early(&churn.sandbox.summary(Sandbox::TRACE));
    }
}

#[test]
fn past_the_size_limit_totals_stay_exact() {
    for churn in Churn::under_each_mpi() {
        for max_bytes in [0, 300_000] {
            let mut job = churn.job(2, LAPS, "none", 0);
            job.env("RANKSCOPE_MAX_SIZE", max_bytes.to_string());
            let trace = format!("at-most-{max_bytes}");
            assert_unharmed(churn.sandbox.trace(&["--no-report", "-o", &trace], &job), 0, "");

            let summary = churn.sandbox.summary(&trace);
            churn.assert_counts(&summary);
            assert_eq!(summary.bytes()["MPI_Send"], 2 * LAPS * 8);
            assert_eq!(summary.trace_warnings(), ["size_limit"]);
            // Definitions are written past the limit too.
            assert!(churn.sandbox.path(&trace).join("rank-0.trace").metadata().unwrap().len() < max_bytes + 10_000);
        }
    }
}

#[test]
fn only_one_rank_is_traced() {
    for (churn, folders) in Churn::under_each_mpi().zip([[Some("trace"), None], [None, Some("trace")]]) {
        let outcome = churn.sandbox.run(&churn.two_ranks_tracing_into(folders));
        assert_unharmed(outcome, folders[0].iter().len(), ROLL_CALL_FAILED);
        let summary = churn.sandbox.summary("trace");
        assert_eq!(summary.calls()["MPI_Send"], LAPS);
        assert!(summary.trace_warnings().contains(&"missing_ranks"));
    }
}

#[test]
fn node_local_folders_copied_together_are_one_trace() {
    for churn in Churn::under_each_mpi() {
        assert_unharmed(
            churn.sandbox.run(&churn.two_ranks_tracing_into([Some("here"), Some("there")])),
            1,
            ROLL_CALL_FAILED,
        );
        for file in fs::read_dir(churn.sandbox.path("there")).unwrap().flatten() {
            fs::copy(file.path(), churn.sandbox.path("here").join(file.file_name())).unwrap();
        }
        let summary = churn.sandbox.summary("here");
        summary.assert_sound();
        churn.assert_counts(&summary);
        assert_eq!(summary.messages.matched, 2 * LAPS + 2);
    }
}
