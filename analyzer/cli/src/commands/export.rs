//! `trace-analyze export`: a trace in another tool's format.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use rankscope_analysis::Window;
use rankscope_analysis::profile::Profile;
use rankscope_analysis::sampled::timed_stacks;
use rankscope_graph::Run;
use rankscope_present::folded::folded;

use crate::commands::tables;
use crate::input::load;
use crate::input::options::Input;
use crate::system::files;
use crate::terminal::output;
use crate::terminal::progress::Progress;

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    input: Input,
    /// What to write
    #[arg(long, value_enum)]
    format: Format,
    /// The file or folder to make; it must not exist
    #[arg(short, long, value_name = "PATH")]
    output: PathBuf,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A folder with traces.otf2, for Vampir, Scalasca and ViTE
    Otf2,
    /// One file, for the Perfetto UI
    Perfetto,
    /// A folder with a file for each table of `query`, for pandas, DuckDB and Spark
    Parquet,
    /// The same tables, for spreadsheets
    Csv,
    /// One text file of stacks with their microseconds, for flame-graph tools
    Folded,
}

/// Makes the file or folder `path`.
fn write(run: &'static Run, format: Format, path: &Path) -> Result<()> {
    match format {
        Format::Parquet => tables::export_parquet(run, path)?,
        Format::Csv => tables::export_csv(run, path)?,
        Format::Folded => {
            let window = Window::whole(run);
            let stacks = timed_stacks(run, &window, &Profile::of(run, &window));
            fs::write(path, folded(run, &stacks).to_string())
                .context("cannot write the stacks. Check the space on that disk")?
        }
        Format::Otf2 => rankscope_exchange::write_otf2(run, path)?,
        Format::Perfetto => rankscope_exchange::write_perfetto(run, path)?,
    }
    Ok(())
}

/// Writes beside the output and renames, so that a failure leaves nothing that looks whole.
pub fn export(Export { input, format, output }: Export) -> Result<()> {
    // Without a trailing slash, which would hide a file of that name.
    let output: PathBuf = output.components().collect();
    files::refuse_if_exists(&output)?;
    let unwritable = || format!("cannot write {}. Choose a path in a writable folder", output.display());
    let drafts = tempfile::tempdir_in(files::folder_of(&output)).with_context(unwritable)?;
    let draft = drafts.path().join("export");

    let progress = Progress::new();
    let run = load::load(&input, &progress)?;
    progress.show("exporting", 0, 1);
    write(run, format, &draft)?;
    drop(progress);
    fs::rename(&draft, &output).with_context(unwritable)?;
    output::note(format_args!("export: {}", output.display()));
    Ok(())
}
