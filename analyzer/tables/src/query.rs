//! SQL over the tables. Polars is built without its readers and sinks, so no statement can touch a file.

use std::io::Write;
use std::panic::{self, AssertUnwindSafe};

use polars_core::prelude::*;
use polars_core::utils::accumulate_dataframes_vertical;
use polars_lazy::frame::IntoLazy;
use polars_sql::{SQLContext, extract_table_identifiers};
use rankscope_analysis::Window;
use rankscope_graph::Run;

use crate::source::Source;
use crate::{Error, TABLES, csv};

pub struct Query {
    sql: String,
    tables: Vec<String>,
}

impl Query {
    pub fn parse(sql: &str) -> Result<Self, Error> {
        Ok(Self { sql: sql.into(), tables: extract_table_identifiers(sql, false, true)? })
    }

    /// Builds only the tables and columns that the query names.
    pub fn answer(&self, run: &Run, window: &Window) -> Result<Answer, Error> {
        let source = Source::new(run, window);
        let sql = self.sql.to_lowercase();
        let takes_all = may_take_unnamed_columns(&sql);
        let is_wanted = |column: &str| takes_all || sql.contains(column);
        let mut context = SQLContext::new();
        for table in TABLES.iter().filter(|table| self.tables.iter().any(|name| name == table.name())) {
            let batches = table.batches(&source, &is_wanted).collect::<PolarsResult<Vec<_>>>()?;
            context.register(table.name(), accumulate_dataframes_vertical(batches)?.lazy());
        }
        Ok(Answer(without_panic(|| context.execute(&self.sql)?.collect())?))
    }
}

/// As `*`, `COLUMNS(…)`, a natural join, `TABLE calls` and a bare `FROM calls` do.
fn may_take_unnamed_columns(sql: &str) -> bool {
    let sql = sql.replace("count(*)", "");
    ["*", "columns", "natural", "table"].iter().any(|word| sql.contains(word))
        || sql.matches("from").count() > sql.matches("select").count()
}

/// Polars panics at some SQL that it does not support.
fn without_panic(work: impl FnOnce() -> PolarsResult<DataFrame>) -> Result<DataFrame, Error> {
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| ()));
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    panic::set_hook(hook);
    let frame = outcome.map_err(|payload| {
        let reason = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        Error::Refused(format!("polars does not support it ({})", reason.unwrap_or("no reason given")))
    })?;
    Ok(frame?)
}

pub struct Answer(DataFrame);

impl Answer {
    pub fn rows(&self) -> usize {
        self.0.height()
    }

    /// For each column: whether it holds numbers, and its name followed by its first `rows` cells.
    pub fn columns(&self, rows: usize) -> Vec<(bool, Vec<String>)> {
        let text = |value: AnyValue| match value {
            AnyValue::Null => String::new(),
            AnyValue::Float64(number) => number.to_string(),
            other => other.str_value().into_owned(),
        };
        let cells = |column: &Column| {
            let shown = (0..rows.min(column.len())).map(|row| column.get(row).map(text).unwrap_or_default());
            (column.dtype().is_numeric(), [column.name().to_string()].into_iter().chain(shown).collect())
        };
        self.0.columns().iter().map(cells).collect()
    }

    pub fn write_csv(&self, out: &mut impl Write) -> Result<(), Error> {
        csv::write(out, &self.0, true)?;
        Ok(out.flush()?)
    }
}
