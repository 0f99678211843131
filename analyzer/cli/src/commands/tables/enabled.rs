//! Asks the tables, and prints their answers.

use std::fmt::Write;
use std::io;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use rankscope_graph::Run;
use rankscope_present::terminal::{FAINT, STRONG, query_rows};
use rankscope_tables::{Error, Format, Heading, Query, TABLES};

use crate::input::load;
use crate::terminal::output;
use crate::terminal::progress::Progress;

const ROWS_SHOWN: usize = 1000;

pub fn query(super::Query { mut selection, sql, csv, tables }: super::Query) -> Result<()> {
    ensure!(selection.machine.is_none(), "query does not use --machine. Leave it out, or give it to summary or whatif");
    // A single word that is no file is the SQL, for the newest trace.
    let sql = sql.or_else(|| Some(selection.input.trace.take_if(|word| !word.exists())?.to_string_lossy().into()));
    let Some(sql) = sql.filter(|_| !tables) else {
        ensure!(!csv, "--csv needs a query. Usage: trace-analyze query TRACE 'SELECT * FROM waits' --csv");
        return output::print(listing()?);
    };
    let query = Query::parse(&sql).map_err(with_remedy)?;
    let progress = Progress::new();
    let (run, window) = load::load_window(&selection, &progress)?;
    progress.show("querying", 0, 1);
    let answer = query.answer(run, &window).map_err(with_remedy)?;
    drop(progress);
    warn_of_missing_rows(run);
    if !csv {
        let shown = answer.rows().min(ROWS_SHOWN);
        return output::print(query_rows(answer.columns(shown), answer.rows() - shown));
    }
    match answer.write_csv(&mut io::BufWriter::new(io::stdout())) {
        Err(Error::Io(error)) => output::unless_closed(Err(error)),
        written => written.map_err(with_remedy),
    }
}

pub fn export_parquet(run: &Run, folder: &Path) -> Result<()> {
    export(run, Format::Parquet, folder)
}

pub fn export_csv(run: &Run, folder: &Path) -> Result<()> {
    export(run, Format::Csv, folder)
}

fn export(run: &Run, format: Format, folder: &Path) -> Result<()> {
    warn_of_missing_rows(run);
    rankscope_tables::export(run, format, folder).context("cannot write the tables. Check the space on that disk")
}

fn with_remedy(error: Error) -> anyhow::Error {
    anyhow!("the query failed: {error}. `trace-analyze query --tables` lists the tables and columns")
}

fn warn_of_missing_rows(run: &Run) {
    if !run.is_complete() || run.ranks.all_metadata().any(|rank| !rank.totals.is_empty() || !rank.pauses.is_empty()) {
        output::warning("the trace lacks events for part of the run, and so do the tables. `summary` says why");
    }
}

fn listing() -> Result<String> {
    let mut out = String::new();
    for table in TABLES {
        writeln!(out, "{STRONG}{}{STRONG:#}: a row is {}", table.name(), table.about())?;
        for Heading { name, kind, about } in table.headings() {
            writeln!(out, "  {name:16} {FAINT}{kind:8}{FAINT:#} {about}")?;
        }
        writeln!(out)?;
    }
    Ok(out + "Times count from the end of the first MPI_Init. What is unknown is NULL.\n")
}
