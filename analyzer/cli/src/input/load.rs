//! Finds and loads the trace that the options name.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use rankscope_analysis::{Summary, Window};
use rankscope_format::folder;
use rankscope_graph::Run;
use rankscope_import::{LoadOptions, Source};
use rankscope_model::Ns;
use rankscope_present::units;

use super::machine_file;
use super::options::{Input, Naming, Selection, TimeRange};
use crate::terminal::output;
use crate::terminal::progress::Progress;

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
        "there is no trace in this folder. Name one, or a pack, or record one first: trace-analyze run -- mpirun -np 4 ./app",
    )?;
    output::note(format_args!("trace:  {}", newest.display()));
    Ok(newest)
}

pub fn load_options(naming: &Naming) -> Result<LoadOptions<'static>> {
    if let Some(missing) = naming.debug_dir.iter().find(|dir| !dir.is_dir()) {
        bail!(
            "--debug-dir {} is not a folder. Give the folder that holds the binaries or debug files",
            missing.display()
        );
    }
    Ok(LoadOptions {
        debug_dirs: naming.debug_dir.clone(),
        resolve_again: naming.resolve_again,
        ..LoadOptions::default()
    })
}

/// The run is leaked: the process is about to end, and freeing large columns takes time.
pub fn load(input: &Input, progress: &Progress) -> Result<&'static Run> {
    Ok(Box::leak(Box::new(open(input, progress)?)))
}

pub fn open(input: &Input, progress: &Progress) -> Result<Run> {
    let workers = &input.workers;
    let own = if workers.is_lead() { input.trace.clone().map_or_else(newest_trace, Ok)? } else { PathBuf::new() };
    let trace = PathBuf::from(workers.broadcast(0, || own.into_os_string()));

    let show = |step, done, total| progress.show(step, done, total);
    let options = LoadOptions {
        job_has_ended: input.job_has_ended,
        anonymise: input.anonymise,
        progress: &show,
        workers: workers.clone(),
        ..load_options(&input.naming)?
    };
    Ok(if rankscope_exchange::is_otf2(&trace) {
        if !workers.is_alone() {
            bail!("an OTF2 trace is read by one process. Leave out --distributed");
        }
        rankscope_exchange::load_otf2(&trace, &options)?
    } else {
        Run::load(Source::Path(trace), &options)?
    })
}

pub fn load_window(selection: &Selection, progress: &Progress) -> Result<(&'static Run, Window)> {
    let run = load(&selection.input, progress)?;
    Ok((run, window(run, &selection.time_range)?))
}

pub fn window(run: &Run, time_range: &TimeRange) -> Result<Window> {
    let mut window = Window::between(run, time_range.from, time_range.to);
    if let Some(name) = &time_range.region {
        let region = run.regions.iter().position(|region| region.name == *name && !region.is_throttled);
        let region = region.with_context(|| format!("the trace has no region `{name}`, or it was too short to record. `trace-analyze summary --details` lists the regions"))?;
        window = window.in_region(run, region as u32);
    }
    if window.length() == Ns::ZERO && !window.is_whole {
        let length = units::duration(units::seconds(Window::whole(run).length()));
        bail!("the selection leaves nothing of a run of {length}. Give times within it, --from before --to");
    }
    Ok(window)
}

pub fn summarise(selection: &Selection, progress: &Progress) -> Result<(&'static Run, Summary)> {
    let machine = selection.machine.as_deref().map(machine_file::read).transpose()?;
    let (run, window) = load_window(selection, progress)?;
    progress.show("finding causes", 0, 1);
    let mut summary = Summary::of(run, window);
    machine.iter().for_each(|machine| summary.judge_by(run, machine));
    Ok((run, summary))
}
