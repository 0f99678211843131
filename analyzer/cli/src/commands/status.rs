//! `trace-analyze status`.

use anyhow::Result;
use clap::Args;
use rankscope_analysis::status::Status;
use rankscope_present::status::StatusText;
use rankscope_present::warnings;

use crate::input::load;
use crate::input::options::Input;
use crate::terminal::output;
use crate::terminal::progress::Progress;

const LINES_SHOWN: usize = 20;

#[derive(Args)]
pub struct StatusArguments {
    #[command(flatten)]
    pub input: Input,
    /// Print every rank's position as JSON
    #[arg(long)]
    pub json: bool,
}

pub fn status(arguments: StatusArguments) -> Result<()> {
    let run = load::load(&arguments.input, &Progress::new())?;
    let status = Status::of(run);
    let text = StatusText::of(run, &status);
    if arguments.json {
        return output::print_json(&text);
    }
    output::print(output::layout().status(&text, LINES_SHOWN))?;
    output::warnings(warnings::of_trace(run).iter().filter(|warning| !warning.is_said_by_status()));
    Ok(())
}
