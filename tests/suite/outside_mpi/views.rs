//! One run, three quarters of which is output, through each view.

use std::fs;

use rankscope_tests::{Sandbox, open_mpi};
use serde_json::{Value, json};

use super::{functions, line_in};

const SOURCE: &str = "tests/programs/outside_mpi/dumps.c";

#[track_caller]
fn assert_near(share: f64, expected: f64) {
    assert!((share - expected).abs() < 0.12, "{share} is not {expected}");
}

#[test]
fn output_on_all_ranks_is_a_finding_and_has_the_same_share_everywhere() {
    let Some(mpi) = open_mpi() else { return };
    let sandbox = Sandbox::alone();
    let summary = sandbox.record(&mpi.launch(1, sandbox.compile(&mpi, SOURCE))).summary;
    let finding = &summary.findings[0];
    assert_eq!((finding.kind.as_str(), &finding.cause.place), ("slow_io", &line_in("put", SOURCE)));
    assert_eq!(functions(&finding.cause.stack)[1..], ["put", "dump", "output", "main"]);
    assert!(finding.evidence.ends_with("pwrite on secret-0.bin"), "{}", finding.evidence);

    let trees = sandbox.json::<Value>(&["summary", Sandbox::TRACE])["call_trees"].take();
    let rows = trees["top_down"].as_array().unwrap();
    let dump = rows.iter().find(|row| row["function"] == "dump").unwrap();
    assert_eq!((&dump["depth"], &trees["bottom_up"][1]["function"]), (&json!(2), &json!("put")));
    assert_near(dump["time_s"].as_f64().unwrap() / trees["total_s"].as_f64().unwrap(), 0.75);

    for name in ["dump", "output"] {
        let answer: Value = sandbox.json(&["whatif", Sandbox::TRACE, "--faster", &format!("{name}=3")]);
        assert_near(answer["predicted_s"].as_f64().unwrap() / answer["measured_s"].as_f64().unwrap(), 0.5);
    }

    sandbox.analyze(&["export", Sandbox::TRACE, "--format", "folded", "-o", "run.folded"]).expect_success();
    let folded = fs::read_to_string(sandbox.path("run.folded")).unwrap();
    let microseconds = |start: &str| -> f64 {
        let lines = folded.lines().filter(|line| line.starts_with(start));
        lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    };
    assert_near(microseconds("main;output;dump;put;") / microseconds(""), 0.75);
    let covered = microseconds("") / 1e6 / summary.duration_s;
    assert!((covered - 1.0).abs() < 0.01, "samples and calls cover {covered} of the run");

    #[cfg(feature = "tables")]
    {
        let number = |sql: &str| -> f64 {
            let answer = sandbox.analyze(&["query", Sandbox::TRACE, sql, "--csv"]).expect_success().stdout;
            answer.lines().nth(1).unwrap().parse().unwrap()
        };
        let inside = "SELECT sum(s.duration_ns) FROM samples s JOIN stacks f ON s.stack_id = f.stack_id WHERE f.function = 'dump'";
        assert_near(number(inside) / number("SELECT sum(duration_ns) FROM samples"), 0.75);
        assert_eq!(number("SELECT count(*) FROM regions WHERE name = 'output' AND duration_ns >= 60000000"), 15.0);
    }

    let anonymous = sandbox.analyze(&["summary", Sandbox::TRACE, "--json", "--anonymise"]).expect_success().stdout;
    assert!(!anonymous.contains("secret") && anonymous.contains("pwrite on file-"));
}
