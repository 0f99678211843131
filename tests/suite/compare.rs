//! `diff` and `scaling`, on traces whose times are known exactly.

use std::fs;

use rankscope_format::synthetic::{self, Job};
use rankscope_format::{CommRank, Function};
use rankscope_tests::Sandbox;
use serde_json::{Value, json};

const MS: u64 = 1_000_000;

/// Ten steps of two reductions. Before the second, at `line + 1`, the last rank works `extra_ms` longer.
fn write(sandbox: &Sandbox, folder: &str, ranks: u32, line: u32, work_ms: u64, extra_ms: u64) {
    let (mut job, mut now) = (Job::new(ranks), 1);
    for (line, extra_ms) in [(line, 0), (line + 1, extra_ms)].into_iter().cycle().take(20) {
        let end = now + (work_ms + extra_ms + 1) * MS;
        for rank in 0..ranks {
            let entered = now + (work_ms + if rank == ranks - 1 { extra_ms } else { 0 }) * MS;
            job.rank(rank).at("<b>solve", "solver.c", line).call(Function::Allreduce, entered..end).from(
                CommRank::ANY,
                0,
                8,
            );
        }
        now = end;
    }
    fs::create_dir_all(sandbox.path(folder)).unwrap();
    job.finish(now)
        .iter()
        .zip(0..)
        .for_each(|(files, rank)| synthetic::write(&sandbox.path(folder), rank, files).unwrap());
}

fn ms(seconds: &Value) -> f64 {
    (seconds.as_f64().unwrap() * 1e3).round()
}

#[test]
fn a_change_is_found_at_its_call_although_lines_have_moved() {
    let sandbox = Sandbox::new();
    write(&sandbox, "old", 2, 10, 9, 0);
    write(&sandbox, "new", 2, 50, 9, 4);
    let diff: Value = sandbox.json(&["diff", "old", "new", "--html", "diff.html"]);
    assert_eq!((ms(&diff["before_s"]), ms(&diff["after_s"]), &diff["margin_s"]), (200.0, 240.0, &Value::Null));
    let changes: Vec<_> = diff["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|change| (change["aspect"].as_str().unwrap(), change["what"].as_str().unwrap(), ms(&change["change_s"])))
        .collect();
    assert_eq!(changes.len(), 4, "{changes:?}");
    assert!(
        changes.contains(&("cause", "the code before MPI_Allreduce in <b>solve (solver.c:51)", 20.0)),
        "{changes:?}"
    );
    assert!(changes.contains(&("call", "MPI_Allreduce in <b>solve (solver.c:51)", 20.0)));
    let page = fs::read_to_string(sandbox.path("diff.html")).unwrap();
    assert!(page.contains("20.0% slower") && !page.contains("<b>solve"));
    sandbox.analyze(&["diff", "old", "new", "--fail-if-slower", "19"]).expect_code(1);
    sandbox.analyze(&["diff", "old", "new", "--fail-if-slower", "21%"]).expect_success();
}

#[test]
fn repeated_runs_tell_change_from_noise() {
    let sandbox = Sandbox::new();
    for (side, works) in [
        ("noisy", [80, 100, 120]),
        ("noisier", [90, 110, 130]),
        ("steady", [99, 100, 101]),
        ("slower", [109, 110, 111]),
    ] {
        works.into_iter().for_each(|work| write(&sandbox, &format!("{side}/{work}"), 2, 10, work, 0));
    }
    let noise = sandbox.analyze(&["diff", "noisy", "noisier", "--fail-if-slower", "5"]).expect_success();
    assert!(noise.stdout.starts_with("No change beyond noise"));
    sandbox.analyze(&["diff", "steady", "slower", "--fail-if-slower", "5"]).expect_code(1);
    fs::remove_file(sandbox.path("slower/109/rank-1.trace")).unwrap();
    sandbox
        .analyze(&["diff", "slower", "steady", "--fail-if-slower", "5"])
        .expect_code(2)
        .expect_message(&["not whole"]);
}

#[test]
fn scaling_gives_the_pop_table_and_what_grows() {
    let sandbox = Sandbox::new();
    write(&sandbox, "np4", 4, 10, 10, 8);
    write(&sandbox, "np1", 1, 10, 39, 0);
    let scaling: Value = sandbox.json(&["scaling", "np4", "np1"]);
    let largest = &scaling["runs"][1];
    let figures = [&largest["speedup"], &largest["computation_scalability"], &largest["efficiency"]["load_balance"]];
    assert_eq!(figures.map(ms), [800.0 / 300.0, 780.0 / 880.0, 220.0 / 280.0].map(|figure| ms(&json!(figure))));
    assert_eq!(scaling["growing"][0]["what"], "MPI_Allreduce in <b>solve (solver.c:11)");
    sandbox.analyze(&["scaling", "np4", "np4"]).expect_code(2).expect_message(&["same number of ranks"]);
}
