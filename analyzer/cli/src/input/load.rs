//! The commands that read one trace and give the verdict or the report.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rankscope_core::{Details, LoadOptions, Run, Source, Summary, Window};
use rankscope_format::folder;
use rankscope_present::summary::{self, SummaryJson};
use rankscope_present::{SummaryText, markdown, terminal, units};

use crate::arguments::{self, Input, Report, Selection, Stretch};
use crate::terminal::output;
use crate::terminal::progress::Progress;

const ROWS_SHOWN: usize = 10;

pub fn holds_trace(path: &Path) -> bool {
    folder::ranks_in(path).is_ok_and(|ranks| !ranks.is_empty())
}

/// By the time of the ranks' files: a folder's own time changes whenever names are stored in it.
pub fn newest_trace() -> Result<PathBuf> {
    let written = |path: PathBuf| {
        let first = *folder::ranks_in(&path).ok()?.first()?;
        Some((folder::trace_file(&path, first).metadata().ok()?.modified().ok()?, path))
    };
    let folders = fs::read_dir(".")?.flatten().map(|entry| PathBuf::from(entry.file_name())).chain([".".into()]);
    let (_, newest) = folders.filter_map(written).max().context(
        "there is no trace in this folder. Name one, or record one first: trace-analyze run -- mpirun -np 4 ./app",
    )?;
    output::note(format_args!("trace:  {}", newest.display()));
    Ok(newest)
}

pub fn check_debug_dirs(folders: &[PathBuf]) -> Result<()> {
    if let Some(missing) = folders.iter().find(|dir| !dir.is_dir()) {
        bail!(
            "--debug-dir {} is not a folder. Give the folder that holds the binaries or debug files",
            missing.display()
        );
    }
    Ok(())
}

/// The run is leaked: the process is about to end, and freeing large columns takes time.
pub fn load(input: &Input, progress: &Progress) -> Result<&'static Run> {
    Ok(Box::leak(Box::new(open(input, progress)?)))
}

pub fn open(input: &Input, progress: &Progress) -> Result<Run> {
    let team = &input.team;
    let own = if team.is_lead() { input.trace.clone().map_or_else(newest_trace, Ok)? } else { PathBuf::new() };
    let trace = PathBuf::from(team.on(0, || own.into_os_string()));
    check_debug_dirs(&input.debug_dir)?;
    let show = |step, done, total| progress.show(step, done, total);
    let options = LoadOptions {
        debug_dirs: input.debug_dir.clone(),
        resolve_again: input.resolve_again,
        job_has_ended: input.job_has_ended,
        anonymise: input.anonymise,
        progress: &show,
        team: team.clone(),
    };
    Ok(if rankscope_exchange::is_otf2(&trace) {
        if !team.is_alone() {
            bail!("an OTF2 trace is read by one process. Leave out --distributed");
        }
        rankscope_exchange::load_otf2(&trace, &options)?
    } else {
        Run::load(Source::Path(trace), &options)?
    })
}

pub fn load_window(selection: &Selection, progress: &Progress) -> Result<(&'static Run, Window)> {
    let run = load(&selection.input, progress)?;
    Ok((run, window(run, &selection.stretch)?))
}

pub fn window(run: &Run, stretch: &Stretch) -> Result<Window> {
    let mut window = Window::between(run, stretch.from, stretch.to);
    if let Some(name) = &stretch.region {
        let region = run.regions.iter().position(|region| region.name == *name && !region.is_throttled);
        let region = region.with_context(|| format!("the trace has no region `{name}`, or it was too short to record. `trace-analyze summary --details` lists the regions"))?;
        window = window.in_region(run, region as u32);
    }
    if window.length() == 0 && !window.is_whole {
        let length = units::duration(units::seconds(Window::whole(run).length()));
        bail!("the selection leaves nothing of a run of {length}. Give times within it, --from before --to");
    }
    Ok(window)
}

pub fn summarise(selection: &Selection, progress: &Progress) -> Result<(&'static Run, Summary)> {
    let machine = selection.machine.as_deref().map(crate::commands::bench::read).transpose()?;
    let (run, window) = load_window(selection, progress)?;
    progress.show("finding causes", 0, 1);
    let mut summary = Summary::of(run, window);
    machine.iter().for_each(|machine| summary.judge_by(run, machine));
    Ok((run, summary))
}

pub fn summary(mut arguments: arguments::Summary) -> Result<()> {
    std::mem::take(&mut arguments.distribution).run(|team| {
        arguments.selection.input.team = team.clone();
        print_summary(&arguments)
    })
}

fn print_summary(arguments: &arguments::Summary) -> Result<()> {
    let progress = Progress::new();
    let (run, summary) = summarise(&arguments.selection, &progress)?;
    let details = (arguments.json || arguments.details).then(|| Details::of(run, &summary));
    drop(progress);
    let tables = || details.as_ref().map_or(Vec::new(), |details| summary::tables(run, &summary, details, ROWS_SHOWN));
    match &details {
        _ if !run.team().is_lead() => Ok(()),
        _ if arguments.markdown => {
            output::print(markdown::verdict(&SummaryText::of(run, &summary), &tables(), output::layout()))
        }
        Some(details) if arguments.json => output::print_json(&SummaryJson::of(run, &summary, details)),
        _ => print_verdict(run, &summary).and_then(|()| output::print(terminal::tables(&tables()))),
    }
}

pub fn print_verdict(run: &Run, summary: &Summary) -> Result<()> {
    let text = SummaryText::of(run, summary);
    output::print(output::layout().verdict(&text))?;
    output::warnings(text.warnings.iter().filter(|warning| !warning.is_said_by_verdict()));
    Ok(())
}

pub fn report(mut arguments: Report) -> Result<()> {
    std::mem::take(&mut arguments.distribution).run(|team| {
        arguments.selection.input.team = team.clone();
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
    if !run.team().is_lead() {
        return page.map(drop);
    }
    print_verdict(run, &summary)?;
    output::write_file(&html, page?.as_bytes())?;
    output::note(format_args!("report: {}", html.display()));
    Ok(())
}
