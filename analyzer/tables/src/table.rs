//! A table is a way to list rows, and for each column a way to read a row's cell.

use polars_core::prelude::*;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::source::Source;

/// The rows that are held at once while a table is written; also a Parquet row group.
const BATCH_ROWS: usize = 1 << 17;

pub enum Cell<Row> {
    Integer(fn(&Source, &Row) -> Option<i64>),
    Text(for<'a> fn(&'a Source, &Row) -> Option<&'a str>),
    Flag(fn(&Row) -> bool),
}

pub type Rows<'a, Row> = Box<dyn Iterator<Item = Row> + 'a>;

pub struct Definition<Row: 'static> {
    pub name: &'static str,
    pub about: &'static str,
    pub rows: for<'a> fn(&'a Source<'a>) -> Rows<'a, Row>,
    /// Each with its name and meaning.
    pub columns: &'static [(&'static str, &'static str, Cell<Row>)],
}

pub struct Heading {
    pub name: &'static str,
    pub kind: &'static str,
    pub about: &'static str,
}

pub type Batches<'a> = Box<dyn Iterator<Item = PolarsResult<DataFrame>> + 'a>;

pub trait Table: Sync {
    fn name(&self) -> &'static str;

    /// What one row is.
    fn about(&self) -> &'static str;

    fn headings(&self) -> Vec<Heading>;

    /// At least one batch, even without rows. The first column is always there, so that rows can be counted.
    fn batches<'a>(&'a self, source: &'a Source<'a>, is_wanted: &'a dyn Fn(&str) -> bool) -> Batches<'a>;
}

impl<Row: Sync> Table for Definition<Row> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn about(&self) -> &'static str {
        self.about
    }

    fn headings(&self) -> Vec<Heading> {
        self.columns.iter().map(|(name, about, cell)| Heading { name, kind: cell.kind(), about }).collect()
    }

    fn batches<'a>(&'a self, source: &'a Source<'a>, is_wanted: &'a dyn Fn(&str) -> bool) -> Batches<'a> {
        let (mut rows, mut is_first) = ((self.rows)(source).fuse(), true);
        let wanted = self.columns.iter().enumerate().filter(|(index, (name, ..))| *index == 0 || is_wanted(name));
        let wanted: Vec<_> = wanted.map(|(_, column)| column).collect();
        Box::new(std::iter::from_fn(move || {
            let batch: Vec<Row> = rows.by_ref().take(BATCH_ROWS).collect();
            (std::mem::take(&mut is_first) || !batch.is_empty()).then(|| {
                let columns = wanted.par_iter().map(|(name, _, cell)| cell.column(name, source, &batch));
                DataFrame::new(batch.len(), columns.collect::<PolarsResult<_>>()?)
            })
        }))
    }
}

impl<Row> Cell<Row> {
    fn kind(&self) -> &'static str {
        match self {
            Self::Integer(_) => "integer",
            Self::Text(_) => "text",
            Self::Flag(_) => "boolean",
        }
    }

    fn column(&self, name: &str, source: &Source, rows: &[Row]) -> PolarsResult<Column> {
        let rows = rows.iter();
        let column = match self {
            Self::Integer(read) => rows.map(|row| read(source, row)).collect::<Int64Chunked>().into_column(),
            Self::Text(read) => texts(rows.map(|row| read(source, row)))?.into_column(),
            Self::Flag(read) => rows.map(read).collect::<BooleanChunked>().into_column(),
        };
        Ok(column.with_name(name.into()))
    }
}

/// A few names fill all rows. Each is stored once, known by its address, and the cells refer to it.
fn texts<'a>(cells: impl Iterator<Item = Option<&'a str>>) -> PolarsResult<StringChunked> {
    let (mut distinct, mut numbers) = (Vec::new(), FxHashMap::default());
    let number = |cell: Option<&'a str>| {
        let address = cell.map(std::ptr::from_ref);
        numbers.get(&address).copied().unwrap_or_else(|| {
            let number = distinct.len() as IdxSize;
            distinct.push(cell);
            numbers.insert(address, number);
            number
        })
    };
    let cells = IdxCa::from_vec(PlSmallStr::EMPTY, cells.map(number).collect());
    distinct.into_iter().collect::<StringChunked>().take(&cells)
}
