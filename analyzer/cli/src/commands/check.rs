//! `trace-analyze check`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use rankscope_analysis::check::{Check, Severity};
use rankscope_analysis::status::Status;
use rankscope_present::check::CheckText;

use crate::input::load;
use crate::input::options::Input;
use crate::terminal::output;
use crate::terminal::progress::Progress;

#[derive(Args)]
pub struct CheckArguments {
    #[command(flatten)]
    pub input: Input,
    /// Print the problems as JSON
    #[arg(long)]
    pub json: bool,
}

pub fn check(arguments: CheckArguments) -> Result<ExitCode> {
    let run = load::load(&arguments.input, &Progress::new())?;
    let text = CheckText::of(run, &Check::of(run, &Status::of(run)));
    if arguments.json { output::print_json(&text) } else { output::print(output::layout().check(&text)) }?;
    let has_error = text.problems.iter().any(|problem| problem.severity == Severity::Error);
    Ok(if has_error { ExitCode::from(output::CHECK_FAILED) } else { ExitCode::SUCCESS })
}
