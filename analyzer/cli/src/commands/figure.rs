//! `trace-analyze figure`: one figure as a file.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};
use rankscope_present::warnings;
use rankscope_report::figures::{self, Figure, Measure};

use crate::input::load;
use crate::input::options::Selection;
use crate::system::files;
use crate::terminal::output;
use crate::terminal::progress::Progress;

#[derive(Clone, Copy, ValueEnum)]
pub enum Subject {
    /// Time in the costliest MPI functions
    Functions,
    /// Each rank's time outside MPI, by state, and waiting
    Balance,
    /// Bytes between ranks
    Matrix,
    /// Messages between ranks
    MatrixMessages,
    /// The time that messages between ranks took
    MatrixTime,
    /// Waiting between ranks
    MatrixWait,
}

#[derive(Args)]
pub struct FigureArguments {
    pub subject: Subject,
    #[command(flatten)]
    pub selection: Selection,
    /// The file to write, ending in .svg or .png
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
}

pub fn figure(arguments: FigureArguments) -> Result<()> {
    let path = &arguments.output;
    let encode = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("svg") => Figure::svg_file,
        Some("png") => Figure::png_file,
        _ => bail!("the figure's name, {}, must end in .svg or .png", path.display()),
    };
    let (run, summary) = load::summarise(&arguments.selection, &Progress::new())?;
    let figure = match arguments.subject {
        Subject::Functions => figures::functions(&summary),
        Subject::Balance => figures::balance(&summary),
        Subject::Matrix => figures::matrix(&summary),
        Subject::MatrixMessages => figures::matrix_of(&summary, Measure::Messages),
        Subject::MatrixTime => figures::matrix_of(&summary, Measure::Time),
        Subject::MatrixWait => figures::matrix_of(&summary, Measure::Wait),
    }?;
    files::write_file(path, &encode(&figure)?)?;
    output::warnings(&warnings::all(run, &summary.warnings));
    output::note(format_args!("{}: {}. {}", path.display(), figure.title, figure.caption));
    Ok(())
}
