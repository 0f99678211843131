//! `diff` and `scaling`, on traces whose times are known exactly.

use std::fs;

use rankscope_format::record::Frame;
use rankscope_format::record::samples::ThreadState;
use rankscope_format::synthetic::{self, Job};
use rankscope_format::{CommRank, Function, RankFiles};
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
    store(sandbox, folder, job.finish(now));
}

fn store(sandbox: &Sandbox, folder: &str, ranks: Vec<RankFiles>) {
    fs::create_dir_all(sandbox.path(folder)).unwrap();
    ranks.iter().zip(0..).for_each(|(files, rank)| synthetic::write(&sandbox.path(folder), rank, files).unwrap());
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
    assert_eq!(changes.len(), 5, "{changes:?}");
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

/// Ten steps, in each of which the ranks are sampled in `work`. With several ranks, another call follows that work.
fn write_sampled(sandbox: &Sandbox, folder: &str, ranks: u32, work_ms: impl Fn(u32) -> u64) {
    let path = |functions: &[&str]| {
        functions
            .iter()
            .map(|&function| Frame::Named { function: function.into(), file: "a.c".into(), line: 7 })
            .collect()
    };
    let (mut job, step_ms) = (Job::new(ranks), (0..ranks).map(&work_ms).max().unwrap());
    for (rank, start) in (0..ranks).flat_map(|rank| (0..10).map(move |step| (rank, 1 + step * step_ms * MS))) {
        let (trace, done, end) = (job.rank(rank), start + work_ms(rank) * MS - 300, start + step_ms * MS);
        (start + MS / 2..done).step_by(MS as usize).for_each(|tick| {
            trace.on_path(path(&["work", "main"])).sample(ThreadState::Computing, tick, MS);
        });
        if ranks > 1 {
            trace.on_path(path(&["halo", "main"])).call(Function::Send, done..done).peer(CommRank::PROC_NULL);
        }
        trace.on_path(path(&["sync", "norm", "main"])).call(Function::Barrier, done..end - 200);
        trace.on_path(path(&["sync", "dot", "main"])).call(Function::Barrier, end - 200..end);
    }
    store(sandbox, folder, job.finish(1 + 10 * step_ms * MS));
}

#[test]
fn changes_are_by_function_for_the_mean_and_the_slowest_rank() {
    let sandbox = Sandbox::new();
    write_sampled(&sandbox, "bad", 2, |rank| [30, 10][rank as usize]);
    write_sampled(&sandbox, "fixed", 2, |_| 20);
    let diff: Value = sandbox.json(&["diff", "bad", "fixed"]);
    let change = |aspect: &str| {
        let row = diff["changes"].as_array().unwrap().iter().find(|change| change["aspect"] == aspect)?;
        Some((row["what"].as_str()?, ms(&row["change_s"]), ms(&row["slowest_rank"]["change_s"])))
    };
    assert_eq!(change("code"), Some(("work (a.c:7)", 0.0, -100.0)));
    assert_eq!(change("cause"), Some(("work (a.c:7)", -100.0, -200.0)));
    assert_eq!((change("computation"), &diff["caveats"]), (None, &json!([])));

    let part: Value = sandbox.json(&["diff", "bad", "fixed", "--from", "50ms", "--to", "190ms"]);
    assert_eq!([&part["before_s"], &part["after_s"]].map(ms), [120.0, 80.0]);
    write(&sandbox, "other", 2, 10, 9, 0);
    sandbox.analyze(&["diff", "bad", "other", "--to", "190ms"]).expect_code(2).expect_message(&["--region"]);
    sandbox.analyze(&["diff", "bad", "other"]).expect_success().expect_message(&["different programs"]);
}

#[test]
fn work_that_scales_is_not_listed_whichever_call_follows_it() {
    let sandbox = Sandbox::new();
    for ranks in [1, 2, 4] {
        write_sampled(&sandbox, &format!("perfect/{ranks}"), ranks, |_| (80 / ranks).into());
        write_sampled(&sandbox, &format!("amdahl/{ranks}"), ranks, |_| (20 + 80 / ranks).into());
    }
    assert_eq!(sandbox.json::<Value>(&["scaling", "perfect"])["growing"], json!([]));
    let amdahl: Value = sandbox.json(&["scaling", "amdahl"]);
    let forecast = ["serial_fraction", "predicted_s", "margin_s"].map(|field| ms(&amdahl["forecast"][field]));
    assert_eq!((forecast, &amdahl["growing"][0]["what"]), ([200.0, 300.0, 0.0], &json!("work (a.c:7)")));
}
