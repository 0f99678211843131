//! The results are the same to the byte across processes, on any number of threads, and from a scratch file.

use std::fs;
use std::process::Command;

use rankscope_format::Function::*;
use rankscope_format::synthetic::{self, Job};
use rankscope_tests::{Cluster, Host, Mpi, RING, Sandbox, Wrap, matrix_mpis, open_mpi, trace_analyze};

const TRACE: &str = Sandbox::TRACE;

/// The JSON, the verdict and the page, as `start` makes them.
fn results(sandbox: &Sandbox, start: impl Fn() -> Command) -> [String; 3] {
    let json = sandbox.run(start().args(["summary", TRACE, "--json"])).expect_success().stdout;
    let verdict = sandbox.run(start().args([TRACE, "page.html"])).expect_success().stdout;
    let page = sandbox.assert_report("page.html");
    fs::remove_file(sandbox.path("page.html")).unwrap();
    [json, verdict, page]
}

fn alone_with(variable: &str, value: &str) -> Command {
    let mut command = Command::new(trace_analyze());
    command.env(variable, value);
    command
}

fn distributed(mpi: &Mpi, processes: usize) -> Command {
    let mut command = mpi.launch(processes, trace_analyze());
    command.arg("--distributed");
    command
}

fn assert_same_in_teams(sandbox: &Sandbox, mpi: &Mpi, sizes: &[usize]) -> [String; 3] {
    let expected = results(sandbox, || alone_with("RAYON_NUM_THREADS", "1"));
    for &size in sizes {
        assert!(results(sandbox, || distributed(mpi, size)) == expected, "{size} processes differ");
    }
    expected
}

#[test]
fn processes_threads_and_spilling_change_no_result() {
    let (Some(mpi), sandbox) = (open_mpi(), Sandbox::new()) else { return };
    sandbox.record(&mpi.launch(4, sandbox.compile(&mpi, "examples/slow_neighbour.c")));
    let expected = assert_same_in_teams(&sandbox, &mpi, &[1, 3, 6]);
    assert!(results(&sandbox, || alone_with("RAYON_NUM_THREADS", "7")) == expected, "threads differ");
    assert!(results(&sandbox, || alone_with("RANKSCOPE_MEMORY", "0")) == expected, "spilling differs");
}

#[test]
fn locks_epochs_sparse_collectives_and_bridges_are_analysed_alike() {
    let (Some(mpi), sandbox) = (open_mpi(), Sandbox::new()) else { return };
    let program = sandbox.compile(&mpi, "tests/programs/features/waits.c");
    for (scenario, ranks) in
        [("window_lock", 3), ("window_pair", 2), ("neighbour_exchange", 3), ("bridge_broadcast", 3)]
    {
        sandbox.record(mpi.launch(ranks, &program).args([scenario, "0"]));
        assert_same_in_teams(&sandbox, &mpi, &[3]);
    }
}

#[test]
fn every_mpi_carries_the_analysis() {
    let (Some(mpi), sandbox) = (open_mpi(), Sandbox::new()) else { return };
    sandbox.record(mpi.launch(3, sandbox.compile(&mpi, RING)).arg("20"));
    matrix_mpis().iter().for_each(|(_, mpi)| drop(assert_same_in_teams(&sandbox, mpi, &[2])));
}

#[test]
fn a_trace_with_two_clocks_is_analysed_on_two_hosts() {
    let (Some(mpi), sandbox) = (open_mpi(), Sandbox::alone()) else { return };
    let Some(cluster) = Cluster::new(&sandbox, &[Host::named("east").clock_ahead_s(5000)]) else { return };
    let on_both = |program| {
        let mut job = mpi.launch(2, "-host");
        job.arg(format!("{},east", Cluster::LOGIN)).arg(program);
        job
    };
    let mut traced = Command::new(trace_analyze());
    traced.args(["run", "--no-report", "-o", TRACE, "--"]).wrap(on_both(sandbox.compile(&mpi, RING)).arg("50"));
    sandbox.run(&cluster.on_login(traced.env("RANKSCOPE_CLOCK", "monotonic"))).expect_success();
    assert!(sandbox.summary(TRACE).clock.error_bound_s > 0.0);
    let expected = results(&sandbox, || Command::new(trace_analyze()));
    assert!(results(&sandbox, || cluster.on_login(on_both(trace_analyze().into()).arg("--distributed"))) == expected);
}

#[test]
fn an_error_in_one_process_ends_them_all_with_its_message() {
    let (Some(mpi), sandbox) = (open_mpi(), Sandbox::new()) else { return };
    sandbox.record(mpi.launch(2, sandbox.compile(&mpi, RING)).arg("1"));
    let mut job = distributed(&mpi, 2);
    job.args(["summary", TRACE, ":", "-np", "1"]).arg(trace_analyze());
    let failed = sandbox.run(job.args(["--distributed", "summary", TRACE, "--debug-dir", "nowhere"])).expect_code(2);
    assert_eq!(failed.stdout, "");
    failed.expect_message(&["process 2: --debug-dir nowhere is not a folder"]);
    let absent = sandbox.run(distributed(&mpi, 3).args(["summary", "absent"])).expect_code(2);
    assert_eq!(absent.stderr.matches("absent does not exist").count(), 1);
}

/// Each rank sends to the next, `laps` times.
fn write_ring(sandbox: &Sandbox, ranks: u32, laps: u64) {
    let mut job = Job::new(ranks);
    for (number, now) in (0..ranks).flat_map(|number| (1..=laps).map(move |lap| (number, 100 * lap))) {
        job.rank(number).call(Send, now..now + 10).peer(((number + 1) % ranks) as i32).bytes(8);
        job.rank(number).call(Recv, now + 20..now + 30).peer(((number + ranks - 1) % ranks) as i32);
    }
    fs::create_dir(sandbox.path(TRACE)).unwrap();
    for (files, rank) in job.finish(100 * laps + 100).iter().zip(0..) {
        synthetic::write(&sandbox.path(TRACE), rank, files).unwrap();
    }
}

#[test]
fn far_more_ranks_than_open_files() {
    let sandbox = Sandbox::new();
    write_ring(&sandbox, 2000, 1);
    let mut limited = Command::new("sh");
    limited
        .args(["-c", r#"ulimit -n 64 && exec "$0" summary trace"#])
        .arg(trace_analyze())
        .env("RAYON_NUM_THREADS", "4");
    assert!(sandbox.run(&limited).expect_success().stdout.contains("2,000 messages"));
}

#[test]
fn columns_past_the_budget_lie_in_a_file_that_not_even_a_kill_leaves_behind() {
    const CALLS: u64 = 400_000;
    let sandbox = Sandbox::new();
    write_ring(&sandbox, 4, CALLS / 8);
    let mut serve = alone_with("RANKSCOPE_MEMORY", "1MiB");
    serve.args(["serve"]).arg(sandbox.path(TRACE)).env("TMPDIR", sandbox.path("tmp"));
    let mut server = serve.stdout(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = std::io::BufRead::lines(std::io::BufReader::new(server.stdout.take().unwrap()));
    assert!(lines.any(|line| line.unwrap().contains("http://")));
    let maps = fs::read_to_string(format!("/proc/{}/smaps", server.id())).unwrap();
    server.kill().unwrap();
    server.wait().unwrap();

    let folder = sandbox.path("tmp").display().to_string();
    let mut scratch = maps.lines().skip_while(|line| !(line.contains(&folder) && line.ends_with("(deleted)")));
    let in_file_kb =
        scratch.find_map(|line| line.strip_prefix("Rss:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok());
    // A call's two times alone take 16 bytes.
    assert!(in_file_kb.unwrap() * 1024 > 16 * CALLS, "{in_file_kb:?} kB");
    assert_eq!(fs::read_dir(sandbox.path("tmp")).unwrap().count(), 0);
}

#[test]
fn without_a_scratch_folder_the_heap_serves_and_a_wrong_budget_is_refused() {
    let sandbox = Sandbox::new();
    write_ring(&sandbox, 2, 5000);
    let mut homeless = alone_with("RANKSCOPE_MEMORY", "0");
    let outcome = sandbox.run(homeless.env("TMPDIR", "/nowhere").args(["summary", TRACE])).expect_success();
    assert!(outcome.stdout.contains("10,000 messages"));
    let refused = sandbox.run(alone_with("RANKSCOPE_MEMORY", "lots").args(["summary", TRACE]));
    refused.expect_code(2).expect_message(&["RANKSCOPE_MEMORY is `lots`", "16GiB"]);
}
