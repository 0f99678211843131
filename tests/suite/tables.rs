//! `query`, and `export` to Parquet and CSV. Run with `--features tables`.

use std::fs;
use std::process::Command;

use rankscope_machine::matrix::DUCKDB;
use rankscope_tests::{RING, Sandbox, Summary, open_mpi, require, trace_analyze};

/// How the first row of each of the manual's queries begins, for `tables.c`.
const FIRST_ROWS: [&str; 10] = [
    "MPI_Recv,tables.c,21,1,",
    "1,",
    "0,1,late_sender,",
    "MPI_Send,late_send,8,",
    "MPI_Recv,0,21,",
    "1,0,1,4000\n",
    "tables.c,18,5,8.0\n",
    "8,5,",
    "MPI_Bcast,2,",
    "0,",
];

fn recorded(source: &str, ranks: usize, arguments: &[&str]) -> Option<(Sandbox, Summary)> {
    let (mpi, sandbox) = (open_mpi()?, Sandbox::new());
    let program = sandbox.compile(&mpi, source);
    let summary = sandbox.record(mpi.launch(ranks, program).args(arguments)).summary;
    Some((sandbox, summary))
}

fn planted() -> Option<(Sandbox, Summary)> {
    recorded("tests/programs/tables.c", 2, &[])
}

/// The answer as CSV, without its header.
#[track_caller]
fn rows(sandbox: &Sandbox, sql: &str) -> String {
    let csv = sandbox.analyze(&["query", Sandbox::TRACE, sql, "--csv"]).expect_success().stdout;
    csv.split_once('\n').unwrap().1.into()
}

#[test]
fn the_manuals_queries_find_what_was_planted() {
    let Some((sandbox, _)) = planted() else { return };
    let blocks = include_str!("../../docs/queries.md").split("```sql\n").skip(1);
    let queries: Vec<&str> = blocks.map(|block| block.split_once("```").unwrap().0).collect();
    assert_eq!(queries.len(), FIRST_ROWS.len());
    for (sql, first) in queries.into_iter().zip(FIRST_ROWS) {
        assert!(rows(&sandbox, sql).starts_with(first), "the answer should begin with {first}");
    }
}

#[test]
fn the_tables_hold_what_the_program_did() {
    let Some((sandbox, summary)) = planted() else { return };
    let functions = "SELECT function, SUM(repeats) FROM calls GROUP BY function ORDER BY function";
    let calls: String = summary.calls().iter().map(|(name, calls)| format!("{name},{calls}\n")).collect();
    assert_eq!(rows(&sandbox, functions), calls);
    for (sql, answer) in [
        ("SELECT SUM(repeats) FROM calls WHERE function = 'MPI_Iprobe'", "100\n"),
        ("SELECT SUM(bytes) FROM calls", "4080\n"),
        ("SELECT COUNT(*) FROM (SELECT DISTINCT * FROM messages) AS m", "6\n"),
        ("SELECT sender - receiver, tag FROM messages WHERE bytes = 8 LIMIT 1", "-1,3\n"),
        ("SELECT rank, root, bytes FROM collectives WHERE function = 'MPI_Bcast' ORDER BY rank", "0,1,0\n1,1,40\n"),
        ("SELECT COUNT(root) FROM collectives", "2\n"),
        ("SELECT DISTINCT communicator FROM messages", "\"'=1+1,\"\"x\"\"\"\n"),
    ] {
        assert_eq!(rows(&sandbox, sql), answer);
    }
    let newest = sandbox.analyze(&["query", "SELECT tag, bytes FROM messages WHERE sender = 1"]).expect_success();
    assert_eq!(newest.stdout, "tag  bytes\n  7   4000\n");
    let early = ["query", "SELECT COUNT(*) AS n FROM messages WHERE tag = 7", "--csv", "--to", "0.8"];
    assert_eq!(sandbox.analyze(&early).expect_success().stdout, "n\n0\n");
    let listing = sandbox.analyze(&["query", "--tables"]).expect_success().stdout;
    assert!(["calls:", "messages:", "collectives:", "waits:", "receive_ns"].iter().all(|word| listing.contains(word)));
}

#[test]
fn bad_sql_is_explained_and_touches_no_file() {
    let Some((sandbox, _)) = recorded(RING, 1, &["1"]) else { return };
    fs::write(sandbox.path("own.csv"), "a\n1\n").unwrap();
    for (sql, cause) in [
        ("SELEKT 1", "SELEKT"),
        ("SELECT * FROM cals", "cals"),
        ("SELECT durration FROM calls", "durration"),
        ("COPY calls TO 'out.csv'", "not supported"),
        ("SELECT * FROM read_csv('own.csv')", "read_csv"),
    ] {
        sandbox.analyze(&["query", Sandbox::TRACE, sql]).expect_code(2).expect_message(&[cause, "--tables"]);
    }
    assert!(!sandbox.path("out.csv").exists());
}

const TOTALS: &str = "
import duckdb, sys
def total(what, table):
    print(*duckdb.sql(f\"SELECT {what} FROM '{sys.argv[1]}/{table}.{sys.argv[1]}'\").fetchall()[0])
total('SUM(repeats), SUM(duration_ns), SUM(wait_ns)', 'calls')
total('COUNT(*), SUM(bytes)', 'messages')
total('COALESCE(SUM(duration_ns::BIGINT), 0)', 'waits')
total('COUNT(*) FILTER (function = \\'MPI_Bcast\\')', 'collectives')
";

#[test]
fn duckdb_reads_the_same_totals_from_parquet_and_csv() {
    let python = Some(DUCKDB.prefix().join("bin/python")).filter(|python| python.exists());
    let Some(python) = require("DuckDB", python) else { return };
    // The ring has more rows than one batch, and no waits.
    for (source, ranks, laps) in [("tests/programs/tables.c", 2, "0"), (RING, 1, "140000")] {
        let Some((sandbox, summary)) = recorded(source, ranks, &[laps]) else { return };
        let nanoseconds = |seconds: f64| (seconds * 1e9).round() as u64;
        let time = nanoseconds(summary.functions.iter().map(|function| function.time_s).sum());
        let wait = nanoseconds(summary.waits.iter().map(|wait| wait.time_s).sum());
        let (calls, (messages, bytes)) = (summary.calls(), summary.traffic());
        let (all, broadcasts) = (calls.values().sum::<u64>(), calls.get("MPI_Bcast").unwrap_or(&0));
        for format in ["parquet", "csv"] {
            sandbox.analyze(&["export", Sandbox::TRACE, "--format", format, "-o", format]).expect_success();
            let totals = sandbox.run(Command::new(&python).args(["-c", TOTALS, format])).expect_success().stdout;
            assert_eq!(totals, format!("{all} {time} {wait}\n{messages} {bytes}\n{wait}\n{broadcasts}\n"));
        }
    }
}

#[test]
fn a_long_answer_is_cut_short_in_the_terminal_and_may_be_by_its_reader() {
    let Some((sandbox, _)) = recorded(RING, 1, &["20000"]) else { return };
    let shown = sandbox.analyze(&["query", Sandbox::TRACE, "SELECT tag FROM messages"]).expect_success().stdout;
    assert!(shown.ends_with("… and 19000 more rows; --csv prints them all\n"));
    let script = r#"set -o pipefail; "$0" query trace 'SELECT * FROM calls' --csv | head -c 4"#;
    let cut = sandbox.run(Command::new("bash").args(["-c", script]).arg(trace_analyze())).expect_success();
    assert_eq!((cut.stdout.as_str(), cut.stderr.as_str()), ("rank", ""));
}
