//! `trace-analyze whatif`.

use anyhow::{Result, bail};
use rankscope_core::replay::{Replayer, Scenario};
use rankscope_present::whatif::AnswerText;
use rankscope_present::{terminal, warnings};

use crate::arguments;
use crate::input::load;
use crate::terminal::output;
use crate::terminal::progress::Progress;

pub fn whatif(arguments: arguments::WhatIf) -> Result<()> {
    let machine = arguments.selection.machine.as_deref().map(crate::commands::bench::read).transpose()?;
    let progress = Progress::new();
    let (run, window) = load::load_window(&arguments.selection, &progress)?;
    if window.length() == 0 {
        bail!("the trace has no events to replay. Record the job again without RANKSCOPE_MAX_SIZE=0");
    }
    progress.show("replaying", 0, 1);
    let scenario = Scenario {
        ideal_network: arguments.ideal_network,
        latency_ns: arguments.latency,
        bytes_per_s: arguments.bandwidth,
        machine: machine.map(Into::into),
        balance: arguments.balance,
        faster: arguments.faster,
        removed_barriers: arguments.remove_barrier,
        overlap: arguments.overlap,
    };
    let replayer = Replayer::new(run, &window);
    let answer = |scenario: &Scenario| anyhow::Ok(AnswerText::of(scenario, replayer.predict(&scenario.changes(run)?)));
    let mut asked = answer(&scenario)?;
    if scenario == Scenario::default() {
        asked.alternatives = run.team().map(&Scenario::usual(), answer).into_iter().flatten().collect();
    }
    drop(progress);
    output::warnings(&warnings::of_trace(run));
    if arguments.json { output::print_json(&asked) } else { output::print(terminal::whatif(&asked)) }
}
