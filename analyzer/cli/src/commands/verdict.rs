//! `trace-analyze summary`, and the report that is made when no subcommand is given.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use rankscope_analysis::{Details, Summary};
use rankscope_graph::Run;
use rankscope_present::summary::{self, SummaryJson};
use rankscope_present::{SummaryText, markdown, terminal};

use crate::input::load::summarise;
use crate::input::options::Selection;
use crate::system::distributed::Distribution;
use crate::system::files;
use crate::terminal::output;
use crate::terminal::progress::Progress;

const ROWS_SHOWN: usize = 10;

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

#[derive(Args)]
pub struct SummaryArguments {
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

pub fn summary(mut arguments: SummaryArguments) -> Result<()> {
    std::mem::take(&mut arguments.distribution).run(|workers| {
        arguments.selection.input.workers = workers.clone();
        print_summary(&arguments)
    })
}

fn print_summary(arguments: &SummaryArguments) -> Result<()> {
    let progress = Progress::new();
    let (run, summary) = summarise(&arguments.selection, &progress)?;
    let details = (arguments.json || arguments.details).then(|| Details::of(run, &summary));
    drop(progress);
    let tables = || details.as_ref().map_or(Vec::new(), |details| summary::tables(run, &summary, details, ROWS_SHOWN));
    match &details {
        _ if !run.workers().is_lead() => Ok(()),
        _ if arguments.markdown => {
            output::print(markdown::verdict(&SummaryText::of(run, &summary), &tables(), output::layout()))
        }
        Some(details) if arguments.json => output::print_json(&SummaryJson::of(run, &summary, details)),
        _ => print_verdict(run, &summary).and_then(|()| output::print(terminal::tables(&tables()))),
    }
}

fn print_verdict(run: &Run, summary: &Summary) -> Result<()> {
    let text = SummaryText::of(run, summary);
    output::print(output::layout().verdict(&text))?;
    output::warnings(text.warnings.iter().filter(|warning| !warning.is_said_by_verdict()));
    Ok(())
}

pub fn report(mut arguments: Report) -> Result<()> {
    std::mem::take(&mut arguments.distribution).run(|workers| {
        arguments.selection.input.workers = workers.clone();
        write_report(arguments)
    })
}

fn write_report(mut arguments: Report) -> Result<()> {
    let is_html = |path: &PathBuf| path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("html"));
    if arguments.html.is_none() {
        arguments.html = arguments.selection.input.trace.take_if(|first| is_html(first));
    }
    let html = arguments.html.unwrap_or("report.html".into());
    if !is_html(&html) {
        bail!("the report's name, {}, must end in .html. Usage: trace-analyze TRACE [FILE.html]", html.display());
    }
    let progress = Progress::new();
    let (run, summary) = summarise(&arguments.selection, &progress)?;
    progress.show("drawing the report", 0, 1);
    let page = rankscope_report::html(run, &summary);
    drop(progress);
    if !run.workers().is_lead() {
        return page.map(drop);
    }
    print_verdict(run, &summary)?;
    files::write_file(&html, page?.as_bytes())?;
    output::note(format_args!("report: {}", html.display()));
    Ok(())
}
