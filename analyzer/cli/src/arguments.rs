//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};
use rankscope_core::team::Team;

use crate::commands::figure::Subject;
use crate::input::quantity;
use crate::system::distributed::Distribution;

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
    pub report: Report,
}

#[derive(Subcommand)]
pub enum Command {
    /// Record a job, print the verdict and write report.html; exits as the job did
    Run(Launch),
    /// Print the path of the library, for LD_PRELOAD
    Lib,
    /// Print the verdict alone
    Summary(Summary),
    /// Show where each rank of a running, hung or dead job is, and who waits for whom
    Status(Status),
    /// Predict the run's time with something changed; with no option, for the usual changes
    Whatif(WhatIf),
    /// Show what changed between two runs, or two sets of repeated runs
    Diff(crate::commands::compare::DiffArguments),
    /// Show how one program scales, from runs at several rank counts
    Scaling(crate::commands::compare::ScalingArguments),
    /// Run SQL over calls, messages, collectives and waits
    Query(crate::commands::tables::Query),
    /// Measure what this machine's MPI can do: mpirun -np 2 trace-analyze bench
    Bench(crate::commands::bench::Bench),
    /// Write a trace in another format
    Export(crate::commands::export::Export),
    /// Make a trace one file with its names resolved, which every command opens
    Pack(crate::commands::pack::Pack),
    /// Serve the report with every event, to this host only
    Serve(Serve),
    /// Draw one figure as SVG or PNG
    Figure(Figure),
    /// Print the completion script for a shell
    Completions {
        /// The shell that is to read it
        shell: clap_complete::Shell,
    },
    /// Print the man page
    Man,
}

#[derive(Args, Default)]
pub struct Report {
    #[command(flatten)]
    pub selection: Selection,
    /// The report to write [default: report.html]
    #[arg(value_name = "FILE.html")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    pub distribution: Distribution,
}

#[derive(Args, Clone, Default)]
pub struct Input {
    /// A trace folder, a pack, or an OTF2 anchor file [default: the newest trace folder here]
    pub trace: Option<PathBuf>,
    /// Also look here for binaries and separate debug files
    #[arg(long, value_name = "DIR")]
    pub debug_dir: Vec<PathBuf>,
    /// Name the code afresh from the binaries, in place of the names stored with the trace
    #[arg(long)]
    pub resolve_again: bool,
    /// Leave out source text, paths, host names and the job's arguments
    #[arg(long, alias = "anonymize")]
    pub anonymise: bool,
    #[arg(skip)]
    pub job_has_ended: bool,
    #[arg(skip)]
    pub team: Team,
}

#[derive(Args)]
pub struct Summary {
    #[command(flatten)]
    pub selection: Selection,
    /// Also print the top of every table
    #[arg(long, conflicts_with = "json")]
    pub details: bool,
    /// Print every number as JSON
    #[arg(long)]
    pub json: bool,
    /// Print every finding as Markdown
    #[arg(long, conflicts_with = "json")]
    pub markdown: bool,
    #[command(flatten)]
    pub distribution: Distribution,
}

#[derive(Args)]
pub struct Serve {
    #[command(flatten)]
    pub selection: Selection,
    /// The port to listen on; 0 takes any that is free
    #[arg(long, default_value_t = 0)]
    pub port: u16,
}

#[derive(Args)]
pub struct Figure {
    pub subject: Subject,
    #[command(flatten)]
    pub selection: Selection,
    /// The file to write, ending in .svg or .png
    #[arg(short, long, value_name = "FILE")]
    pub output: PathBuf,
}

#[derive(Args)]
pub struct Status {
    #[command(flatten)]
    pub input: Input,
    /// Print every rank's position as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Args, Clone, Default)]
pub struct Selection {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub stretch: Stretch,
    /// What `bench` measured: judge transfers by that machine or, for whatif, replay on it
    #[arg(long, value_name = "machine.json")]
    pub machine: Option<PathBuf>,
}

#[derive(Args, Clone, Default)]
pub struct Stretch {
    /// Leave out what comes before this time after the start, such as 1.5 or 200ms
    #[arg(long, value_name = "TIME", value_parser = quantity::time)]
    pub from: Option<u64>,
    /// Leave out what comes after this time
    #[arg(long, value_name = "TIME", value_parser = quantity::time)]
    pub to: Option<u64>,
    /// Only the time in which some rank is in this region
    #[arg(long, value_name = "NAME")]
    pub region: Option<String>,
}

#[derive(Args)]
pub struct WhatIf {
    #[command(flatten)]
    pub selection: Selection,
    /// Every transfer takes no time
    #[arg(long, conflicts_with_all = ["latency", "bandwidth", "machine"])]
    pub ideal_network: bool,
    /// All ranks have the same work, in every iteration
    #[arg(long)]
    pub balance: bool,
    /// The network has this latency, such as 2us
    #[arg(long, value_name = "TIME", value_parser = quantity::time, conflicts_with = "machine")]
    pub latency: Option<u64>,
    /// The network has this bandwidth, such as 12GB/s
    #[arg(long, value_name = "RATE", value_parser = quantity::bandwidth, conflicts_with = "machine")]
    pub bandwidth: Option<f64>,
    /// A function, or the computation before the MPI call at FILE:LINE, is FACTOR times as fast
    #[arg(long, value_name = "CODE=FACTOR", value_parser = code_and_factor)]
    pub faster: Vec<(String, f64)>,
    /// The barrier in this function or at FILE:LINE is gone; all barriers, if none is named
    #[arg(long, value_name = "CODE", num_args = 0..=1, default_missing_value = "")]
    pub remove_barrier: Vec<String>,
    /// Transfers go on during the computation around them
    #[arg(long)]
    pub overlap: bool,
    /// Print the prediction as JSON
    #[arg(long)]
    pub json: bool,
}

fn code_and_factor(text: &str) -> Result<(String, f64), String> {
    let parsed = text
        .rsplit_once('=')
        .and_then(|(code, factor)| Some((code.trim().to_owned(), factor.trim().trim_end_matches('x').parse().ok()?)));
    parsed
        .filter(|&(_, factor)| factor >= 0.001)
        .ok_or("give the code and a factor above 0, such as refine=2 or mesh.c:88=1.5".into())
}

#[derive(Args)]
pub struct Launch {
    /// The trace folder; if it holds a trace already, TRACE.2 and so on [default: rankscope-DATE-TIME]
    #[arg(short, long, value_name = "TRACE")]
    pub output: Option<PathBuf>,
    /// Record only
    #[arg(long)]
    pub no_report: bool,
    /// The command that starts the job, such as: mpirun -np 4 ./app
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}
