//! The options that choose a trace, and a part of it.

use std::path::PathBuf;

use clap::Args;
use rankscope_exec::Workers;
use rankscope_model::Ns;

use super::quantity;

#[derive(Args, Clone, Default)]
pub struct Input {
    /// A trace folder, a pack, or an OTF2 anchor file [default: the newest trace folder here]
    pub trace: Option<PathBuf>,
    #[command(flatten)]
    pub naming: Naming,
    /// Leave out source text, paths, host names and the job's arguments
    #[arg(long, alias = "anonymize")]
    pub anonymise: bool,
    #[arg(skip)]
    pub job_has_ended: bool,
    #[arg(skip)]
    pub workers: Workers,
}

#[derive(Args, Clone, Default)]
pub struct Naming {
    /// Also look here for binaries and separate debug files
    #[arg(long, value_name = "DIR")]
    pub debug_dir: Vec<PathBuf>,
    /// Name the code afresh from the binaries, in place of the names stored with the trace
    #[arg(long)]
    pub resolve_again: bool,
}

#[derive(Args, Clone, Default)]
pub struct Selection {
    #[command(flatten)]
    pub input: Input,
    #[command(flatten)]
    pub time_range: TimeRange,
    /// What `bench` measured: judge transfers by that machine or, for whatif, replay on it
    #[arg(long, value_name = "machine.json")]
    pub machine: Option<PathBuf>,
}

#[derive(Args, Clone, Default)]
pub struct TimeRange {
    /// Leave out what comes before this time after the start, such as 1.5 or 200ms
    #[arg(long, value_name = "TIME", value_parser = quantity::time)]
    pub from: Option<Ns>,
    /// Leave out what comes after this time
    #[arg(long, value_name = "TIME", value_parser = quantity::time)]
    pub to: Option<Ns>,
    /// Only the time in which some rank is in this region
    #[arg(long, value_name = "NAME")]
    pub region: Option<String>,
}
