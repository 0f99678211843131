//! The command line.

use clap::{Parser, Subcommand};

use crate::commands::{bench, check, compare, export, figure, launch, pack, serve, status, tables, verdict, whatif};

const EXAMPLES: &str = "\
Examples:
  trace-analyze run -- mpirun -np 4 ./app    Record, print the verdict, write report.html
  trace-analyze report.html                  The newest trace in this folder, as a report
  trace-analyze summary TRACE --json         Every number, for scripts
  mpirun -np 64 trace-analyze --distributed TRACE    The report, made on several machines";

/// Traces any MPI program, unchanged, and names the rank and line that slow it down.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, args_conflicts_with_subcommands = true, arg_required_else_help = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub report: verdict::Report,
}

#[derive(Subcommand)]
pub enum Command {
    /// Record a job, print the verdict and write report.html; exits as the job did
    Run(launch::Launch),
    /// Print the path of the library, for LD_PRELOAD
    Lib,
    /// Print the verdict alone
    Summary(verdict::SummaryArguments),
    /// Show where each rank of a running, hung or dead job is, and who waits for whom
    Status(status::StatusArguments),
    /// Find misuse of MPI, even where it did no harm this time; exits with 1 if there is an error
    Check(check::CheckArguments),
    /// Predict the run's time with something changed; with no option, for the usual changes
    Whatif(whatif::WhatIf),
    /// Show what changed between two runs, or two sets of repeated runs
    Diff(compare::DiffArguments),
    /// Show how one program scales, from runs at several rank counts
    Scaling(compare::ScalingArguments),
    /// Run SQL over calls, messages, collectives and waits
    Query(tables::Query),
    /// Measure what this machine's MPI can do: mpirun -np 2 trace-analyze bench
    Bench(bench::Bench),
    /// Write a trace in another format
    Export(export::Export),
    /// Make a trace one file with its names resolved, which every command opens
    Pack(pack::Pack),
    /// Serve the report with every event, to this host only
    Serve(serve::Serve),
    /// Draw one figure as SVG or PNG
    Figure(figure::FigureArguments),
    /// Print the completion script for a shell
    Completions {
        /// The shell that is to read it
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}
