//! `trace-analyze whatif`.

use anyhow::{Result, bail};
use clap::Args;
use rankscope_analysis::replay::{Replayer, Scenario};
use rankscope_model::Ns;
use rankscope_present::whatif::AnswerText;
use rankscope_present::{terminal, warnings};

use crate::input::options::Selection;
use crate::input::{load, machine_file, quantity};
use crate::terminal::output;
use crate::terminal::progress::Progress;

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
    pub latency: Option<Ns>,
    /// The network has this bandwidth, such as 12GB/s
    #[arg(long, value_name = "RATE", value_parser = quantity::bandwidth, conflicts_with = "machine")]
    pub bandwidth: Option<f64>,
    /// A function with all that it calls, a region, or the computation before the MPI call at FILE:LINE, is FACTOR times as fast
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

pub fn whatif(arguments: WhatIf) -> Result<()> {
    let machine = arguments.selection.machine.as_deref().map(machine_file::read).transpose()?;
    let progress = Progress::new();
    let (run, window) = load::load_window(&arguments.selection, &progress)?;
    if window.length() == Ns::ZERO {
        bail!("the trace has no events to replay. Record the job again without RANKSCOPE_MAX_SIZE=0");
    }
    progress.show("replaying", 0, 1);
    let scenario = Scenario {
        ideal_network: arguments.ideal_network,
        latency: arguments.latency,
        bytes_per_s: arguments.bandwidth,
        machine: machine.map(Into::into),
        balance: arguments.balance,
        faster: arguments.faster,
        removed_barriers: arguments.remove_barrier,
        overlap: arguments.overlap,
    };
    let replayer = Replayer::new(run, &window);
    let answer =
        |scenario: &Scenario| anyhow::Ok(AnswerText::of(scenario, replayer.predict(&scenario.changes(run, &window)?)));
    let mut asked = answer(&scenario)?;
    if scenario == Scenario::default() {
        asked.alternatives = run.workers().map(&Scenario::usual(), answer).into_iter().flatten().collect();
        asked.latency_tolerance = replayer.latency_tolerance();
    }
    drop(progress);
    output::warnings(&warnings::of_trace(run));
    if arguments.json { output::print_json(&asked) } else { output::print(terminal::whatif(&asked)) }
}
