//! `trace-analyze status`, and its part in the verdict on a job that did not finish.

use std::fmt::Write;

use anyhow::Result;
use rankscope_core::quality::Anomaly;
use rankscope_core::status::Status;
use rankscope_core::units;

use crate::output::{self, STRONG};
use crate::progress::Progress;
use crate::sheets::labelled;
use crate::{analyse, arguments};

const LINES_SHOWN: usize = 20;

pub fn status(arguments: arguments::Status) -> Result<()> {
    let run = analyse::load(&arguments.input, &Progress::new())?;
    let status = Status::of(run);
    if arguments.json {
        return output::print_json(&status);
    }
    let mut out = String::new();
    write(&mut out, &status, LINES_SHOWN)?;
    output::print(out)?;
    use Anomaly::*;
    let is_told = |name| {
        matches!(name, Unfinished | UnmatchedSends | UncompletedRequests | UnmatchedCollectives | MismatchedCollectives)
    };
    rankscope_core::warnings::of(&run, &run.quality)
        .iter()
        .filter(|warning| !is_told(warning.name))
        .for_each(|warning| output::warning(&warning.message));
    Ok(())
}

/// Each list is cut to `most` lines.
pub fn write(out: &mut String, status: &Status, most: usize) -> std::fmt::Result {
    writeln!(out, "{STRONG}{}{STRONG:#}", status.headline)?;
    let loose_ends =
        status.unreceived_messages.iter().chain(&status.uncompleted_requests).map(|end| end.description.clone());
    let problems: Vec<String> =
        status.problems.iter().map(|problem| problem.message.clone()).chain(loose_ends).collect();
    let groups = status.groups.iter().filter(|_| !status.positions.is_empty());
    let groups: Vec<String> =
        groups.map(|group| format!("{}: {}", units::ranks(&group.ranks), group.description)).collect();
    for (label, lines) in [("problem", problems), ("where", groups)] {
        for (index, line) in lines.iter().take(most).enumerate() {
            labelled(out, 3, if index == 0 { label } else { "" }, line)?;
        }
        if lines.len() > most {
            labelled(out, 3, "", &format!("…and {} more, in `trace-analyze status --json`", lines.len() - most))?;
        }
    }
    Ok(())
}
