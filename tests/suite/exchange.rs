//! Other tools' formats, checked against those tools.

use std::fs;
use std::io::{self, Write};
use std::process::Command;

use rankscope_machine::{matrix, workspace};
use rankscope_tests::{RING, Sandbox, Summary, find_program, open_mpi, require, trace_analyze};
use serde_json::{Value, from_value};

const EXPORTED: &str = "exported/traces.otf2";

/// These traces are not ours to distribute, so even CI may be without them.
fn outside(path: &str) -> Option<String> {
    let folder = workspace::root().join("../shared/otf2");
    if !folder.is_dir() {
        io::stderr().write_all(b"skipped: a test needs Score-P's traces in ../shared/otf2\n").unwrap();
        return None;
    }
    require("libotf2", find_program("otf2-print")).map(|_| folder.join(path).display().to_string())
}

#[track_caller]
fn assert_same_when_read_back(sandbox: &Sandbox, trace: &str, original: &Summary) {
    let _ = fs::remove_dir_all(sandbox.path("exported"));
    sandbox.analyze(&["export", trace, "--format", "otf2", "-o", "exported"]).expect_success();
    let script = format!("otf2-print -Werror --show-all {EXPORTED} > printed");
    assert_eq!(sandbox.run(Command::new("sh").args(["-c", &script])).expect_success().stderr, "");
    let back = sandbox.summary(EXPORTED);
    back.assert_sound();
    assert_eq!((back.traffic(), back.calls()), (original.traffic(), original.calls()));
    for pattern in original.waits.iter().chain(&back.waits).map(|wait| &wait.pattern) {
        for (before, after) in original.wait_by_rank_s(pattern).into_iter().zip(back.wait_by_rank_s(pattern)) {
            assert!((before - after).abs() < 1e-7, "{pattern}: {before} s became {after} s");
        }
    }
}

#[test]
fn a_score_p_trace_gives_scalascas_answers() {
    let Some(folder) = outside("lammps-melt") else { return };
    let scalasca: Value = serde_json::from_slice(&fs::read(format!("{folder}/scalasca.json")).unwrap()).unwrap();
    let (sandbox, anchor) = (Sandbox::new(), format!("{folder}/traces.otf2"));
    let summary = sandbox.summary(&anchor);
    summary.assert_sound();
    assert_eq!(summary.traffic(), (scalasca["messages"].as_u64().unwrap(), scalasca["bytes"].as_u64().unwrap()));
    for (pattern, theirs) in scalasca["waits_by_rank_s"].as_object().unwrap() {
        let theirs: Vec<f64> = from_value(theirs.clone()).unwrap();
        for (ours, theirs) in summary.wait_by_rank_s(pattern).into_iter().zip(theirs) {
            // Theirs are rounded to microseconds.
            assert!((ours - theirs).abs() <= (0.01 * theirs).max(0.5e-6), "{pattern}: {ours} s against {theirs} s");
        }
    }
    assert_same_when_read_back(&sandbox, &anchor, &summary);
}

#[test]
fn a_trace_that_ends_during_a_pause_is_matched_and_finished() {
    let Some(anchor) = outside("stencil4d-paused/traces.otf2") else { return };
    let summary = Sandbox::new().summary(&anchor);
    assert_eq!((summary.messages.matched, summary.trace_warnings()), (512, vec!["paused"]));
}

#[test]
fn user_regions_are_regions_and_call_paths() {
    let Some(anchor) = outside("ping-pong-papi/traces.otf2") else { return };
    let sandbox = Sandbox::new();
    let summary = sandbox.summary(&anchor);
    summary.assert_sound();
    assert_eq!((summary.ranks, summary.messages.matched), (2, 16));
    assert_eq!((summary.regions[0].name.as_str(), summary.regions[0].visits), ("int main(int, char**)", 2));
    assert!(sandbox.analyze(&["summary", &anchor, "--details"]).stdout.contains("ping-pong.c:5"));
    sandbox.analyze(&[&anchor]).expect_success();
    sandbox.assert_report("report.html");
}

#[test]
fn an_eztrace_trace_opens_and_its_gaps_are_named() {
    let (Some(mpi), Some(eztrace)) = (open_mpi(), require("EZTrace", find_program("eztrace"))) else { return };
    let sandbox = Sandbox::new();
    let program = sandbox.compile(&mpi, "tests/programs/ping_pong.c");
    sandbox.run(mpi.launch(2, &eztrace).args(["-t", "openmpi"]).arg(program)).expect_success();
    let summary = sandbox.summary("ping_pong_trace/eztrace_log.otf2");
    assert_eq!(summary.traffic(), (20, 80));
    assert!(summary.wait_by_rank_s("late_sender")[1] > 0.0);
    // EZTrace does not record what MPI_Waitall completes.
    assert!(summary.trace_warnings().contains(&"incomplete_import"));
}

#[test]
fn an_otf2_export_is_valid_and_reads_back_the_same() {
    let (Some(mpi), Some(_)) = (open_mpi(), require("otf2-print", find_program("otf2-print"))) else { return };
    let sandbox = Sandbox::new();
    let jobs: [(&str, usize, &[&str]); 5] = [
        ("waits.c", 2, &["probed_message", "0"]),
        ("features/waits.c", 2, &["window_pair", "1"]),
        ("features/waits.c", 2, &["file_write", "0"]),
        ("features/one_sided.c", 2, &[]),
        ("features/collective_forms.c", 3, &[]),
    ];
    for (source, ranks, arguments) in jobs {
        let program = sandbox.compile(&mpi, &format!("tests/programs/{source}"));
        let recording = sandbox.record(mpi.launch(ranks, program).args(arguments));
        assert_same_when_read_back(&sandbox, Sandbox::TRACE, &recording.summary);
    }
}

#[test]
fn a_perfetto_export_parses_with_perfettos_classes() {
    let python = Some(matrix::PERFETTO.prefix().join("bin/python")).filter(|python| python.exists());
    let (Some(mpi), Some(python)) = (open_mpi(), require("Perfetto's Python package", python)) else { return };
    let sandbox = Sandbox::new();
    let program = sandbox.compile(&mpi, RING);
    let summary = sandbox.record(mpi.launch(2, program).arg("10")).summary;
    let export = ["export", Sandbox::TRACE, "--format", "perfetto", "-o", "ring.pftrace"];
    sandbox.analyze(&export).expect_success();
    sandbox.analyze(&export).expect_code(2).expect_message(&["exists already"]);
    let reader = workspace::root().join("tests/programs/read_perfetto.py");
    let read = sandbox.run(Command::new(python).arg(reader).arg("ring.pftrace")).expect_success();
    let read: Value = serde_json::from_str(&read.stdout).unwrap();
    assert_eq!((read["flows"].as_u64(), read["slices"]["MPI_Sendrecv_replace"].as_u64()), (Some(20), Some(20)));
    let waited_s: f64 = summary.wait_by_rank_s("late_sender").iter().sum();
    assert!((read["ns"]["late sender"].as_f64().unwrap_or(0.0) / 1e9 - waited_s).abs() < 1e-9);
}

#[test]
fn a_missing_library_or_a_bad_anchor_is_explained() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("traces.otf2"), "not a trace").unwrap();
    let mut without = Command::new(trace_analyze());
    without.args(["summary", "traces.otf2"]).env("RANKSCOPE_LIBOTF2", sandbox.path("absent.so"));
    sandbox.run(&without).expect_code(2).expect_message(&["libotf2", "apt install"]);
    if require("libotf2", find_program("otf2-print")).is_some() {
        sandbox.analyze(&["summary", "traces.otf2"]).expect_code(2).expect_message(&["cannot read", "anchor file"]);
    }
}
