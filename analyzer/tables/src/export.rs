//! Every table as a file, written batch by batch.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use polars_io::parquet::write::ParquetWriter;
use rankscope_analysis::Window;
use rankscope_graph::Run;
use rayon::prelude::*;

use crate::source::Source;
use crate::table::Batches;
use crate::{Error, TABLES, csv};

#[derive(Clone, Copy)]
pub enum Format {
    Parquet,
    Csv,
}

/// Makes `folder`, with a file for each table.
pub fn export(run: &Run, format: Format, folder: &Path) -> Result<(), Error> {
    let window = Window::whole(run);
    let source = Source::new(run, &window);
    fs::create_dir(folder)?;
    TABLES.par_iter().try_for_each(|table| {
        let (extension, write): (_, fn(&mut BufWriter<File>, Batches) -> _) = match format {
            Format::Parquet => ("parquet", write_parquet),
            Format::Csv => ("csv", write_csv),
        };
        let mut out = BufWriter::new(File::create(folder.join(table.name()).with_extension(extension))?);
        write(&mut out, table.batches(&source, &|_| true))?;
        Ok(out.flush()?)
    })
}

fn write_parquet(out: &mut BufWriter<File>, mut batches: Batches) -> Result<(), Error> {
    let first = batches.next().expect("a table has at least one batch")?;
    let mut writer = ParquetWriter::new(out).batched(first.schema())?;
    for batch in [Ok(first)].into_iter().chain(batches) {
        writer.write_batch(&batch?)?;
    }
    writer.finish()?;
    Ok(())
}

fn write_csv(out: &mut BufWriter<File>, batches: Batches) -> Result<(), Error> {
    Ok(batches.enumerate().try_for_each(|(index, batch)| csv::write(out, &batch?, index == 0))?)
}
