//! `trace-analyze`: arguments, launching, progress and messages. The work is done in the other crates.

mod arguments;
mod commands;
mod input;
mod manual;
mod system;
mod terminal;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::{FromArgMatches, Subcommand};

use crate::arguments::{Arguments, Command};
use crate::commands::{bench, check, compare, export, figure, launch, pack, serve, status, tables, verdict, whatif};
use crate::system::{distributed, library, spill};
use crate::terminal::output;

#[global_allocator]
static ALLOCATOR: spill::Allocator = spill::Allocator;

fn main() -> ExitCode {
    let matches = manual::command().get_matches_from(words());
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    spill::configure().and_then(|()| dispatch(arguments)).unwrap_or_else(|error| {
        output::error(&error);
        ExitCode::from(output::FAILED)
    })
}

/// The command line, with a subcommand that follows `--distributed` put first, where the parser looks for it.
fn words() -> Vec<OsString> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    if let [_, flag, next, ..] = &words[..]
        && flag == distributed::FLAG
        && next.to_str().is_some_and(Command::has_subcommand)
    {
        words.swap(1, 2);
    }
    words
}

fn dispatch(arguments: Arguments) -> Result<ExitCode> {
    match arguments.command {
        None => verdict::report(arguments.report)?,
        Some(Command::Run(run)) => return launch::run(run),
        Some(Command::Diff(diff)) => return compare::diff(diff),
        Some(Command::Check(check)) => return check::check(check),
        Some(Command::Scaling(scaling)) => compare::scaling(scaling)?,
        Some(Command::Bench(bench)) => bench::bench(bench)?,
        Some(Command::Lib) => output::print(format_args!("{}\n", library::unpack()?.display()))?,
        Some(Command::Status(status)) => status::status(status)?,
        Some(Command::Export(export)) => export::export(export)?,
        Some(Command::Pack(pack)) => pack::pack(pack)?,
        Some(Command::Query(query)) => tables::query(query)?,
        Some(Command::Completions { shell }) => manual::completions(shell)?,
        Some(Command::Man) => manual::man()?,
        Some(Command::Whatif(question)) => whatif::whatif(question)?,
        Some(Command::Serve(serve)) => serve::serve(serve)?,
        Some(Command::Figure(figure)) => figure::figure(figure)?,
        Some(Command::Summary(summary)) => verdict::summary(summary)?,
    }
    Ok(ExitCode::SUCCESS)
}
