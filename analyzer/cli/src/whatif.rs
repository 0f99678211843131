//! `trace-analyze whatif`.

use std::fmt::Write;

use anyhow::{Result, bail};
use rankscope_core::replay::{Prediction, Replayer, Scenario};
use rankscope_core::units;
use serde::Serialize;

use crate::output::{self, STRONG, plain};
use crate::progress::Progress;
use crate::{analyse, arguments};

#[derive(Serialize)]
struct Answer {
    change: String,
    #[serde(flatten)]
    prediction: Prediction,
    /// Only when no change was asked for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    alternatives: Vec<Answer>,
}

pub fn whatif(arguments: arguments::WhatIf) -> Result<()> {
    let machine = arguments.selection.machine.as_deref().map(crate::bench::read).transpose()?;
    let progress = Progress::new();
    let (run, window) = analyse::load_window(&arguments.selection, &progress)?;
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
    let answer = |scenario: &Scenario| {
        anyhow::Ok(Answer {
            change: scenario.to_string(),
            prediction: replayer.predict(&scenario.changes(run)?),
            alternatives: Vec::new(),
        })
    };
    let mut asked = answer(&scenario)?;
    if scenario == Scenario::default() {
        asked.alternatives = run.team().map(&Scenario::usual(), answer).into_iter().flatten().collect();
    }
    drop(progress);
    rankscope_core::warnings::of(run, &run.quality).iter().for_each(|warning| output::warning(&warning.message));
    if arguments.json { output::print_json(&asked) } else { output::print(text(&asked)?) }
}

fn text(asked: &Answer) -> Result<String> {
    let mut out = String::new();
    for Answer { change, prediction, .. } in
        if asked.alternatives.is_empty() { std::slice::from_ref(asked) } else { &asked.alternatives }
    {
        let [measured, predicted] = [prediction.measured_s, prediction.predicted_s].map(units::duration);
        let (verb, share) = (
            if prediction.gain_s() < 0.0 { "loses" } else { "gains" },
            prediction.gain_s().abs() / prediction.measured_s,
        );
        writeln!(
            out,
            "With {}: {STRONG}{measured} → {predicted}{STRONG:#} ({verb} {})",
            plain(change),
            units::percent(share)
        )?;
    }
    writeln!(out, "With nothing changed, the replay is off by {}.", units::duration(asked.prediction.replay_error_s))?;
    Ok(out)
}
