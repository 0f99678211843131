//! `trace-analyze diff` and `trace-analyze scaling`.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};
use clap::Args;
use rankscope_analysis::compare::{Diff, Digest, Scaling, Stretch, StretchError};
use rankscope_analysis::{Summary, Window};
use rankscope_format::store::PACK_EXTENSION;
use rankscope_graph::Run;
use rankscope_present::compare::{DIFFERENT_RANK_COUNTS, DiffText, ScalingText, caveats};
use rankscope_present::terminal::{self, STRONG, plain};
use rankscope_present::{TextTable, warnings};

use crate::input::load;
use crate::input::options::{Input, TimeRange};
use crate::system::files;
use crate::terminal::output;
use crate::terminal::progress::Progress;

const ROWS_PRINTED: usize = 6;
const ROWS_ON_PAGE: usize = 200;

#[derive(Args)]
struct Common {
    #[command(flatten)]
    time_range: TimeRange,
    /// Print every number as JSON
    #[arg(long)]
    json: bool,
    /// Also write the tables as a page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Leave out paths, host names and the traces' names
    #[arg(long, alias = "anonymize")]
    anonymise: bool,
}

#[derive(Args)]
pub struct DiffArguments {
    /// A trace, or a folder of repeated runs' traces
    before: PathBuf,
    /// Likewise
    after: PathBuf,
    /// Exit with 1 if the job is slower by more than this, and by more than its noise
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_if_slower: Option<f64>,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
pub struct ScalingArguments {
    /// Traces of one program at several rank counts, or folders of them
    #[arg(required = true, value_name = "TRACE")]
    traces: Vec<PathBuf>,
    /// The problem grows with the number of ranks
    #[arg(long)]
    weak: bool,
    #[command(flatten)]
    common: Common,
}

fn percent(text: &str) -> Result<f64, String> {
    text.trim_end_matches('%')
        .trim()
        .parse()
        .ok()
        .filter(|percent| (0.0..f64::INFINITY).contains(percent))
        .ok_or("give a percentage such as 5".into())
}

/// The traces in a folder of runs, or else the path itself.
fn runs_at(path: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    let is_pack = |entry: &Path| entry.extension().is_some_and(|ending| ending == PACK_EXTENSION) && entry.is_file();
    let mut runs: Vec<PathBuf> = entries.filter(|entry| is_pack(entry) || load::holds_trace(entry)).collect();
    runs.sort();
    if runs.is_empty() || load::holds_trace(path) { vec![path.into()] } else { runs }
}

/// What goes with a comparison besides its figures.
#[derive(Default)]
struct Context {
    notes: Vec<String>,
    /// What `--from` and `--to` select in the first run.
    stretch: Option<Stretch>,
}

impl Common {
    fn window(&self, run: &Run, context: &mut Context) -> Result<Window> {
        let TimeRange { from, to, region } = self.time_range.clone();
        let window = load::window(run, &TimeRange { region, ..TimeRange::default() })?;
        if from.is_none() && to.is_none() {
            return Ok(window);
        }
        if context.stretch.is_none() {
            let Stretch { iterations, .. } = context.stretch.insert(Stretch::between(run, from, to)?);
            let (first, last) = (iterations.start + 1, iterations.end);
            context.notes.push(format!(
                "Iterations {first} to {last} of each run are compared, which those times select in the first."
            ));
        }
        Ok(window.during(context.stretch.as_ref().expect("it was just set").times_in(run)?))
    }

    /// Adds each run's warnings to the notes. If anonymised, they go under `alias`: a folder's name can hold a job's number.
    fn digests(&self, path: &Path, alias: &str, context: &mut Context) -> Result<Vec<Digest>> {
        let (mut digests, mut seen) = (Vec::new(), HashSet::new());
        for (trace, number) in runs_at(path).into_iter().zip(1..) {
            let input = Input { trace: Some(trace.clone()), anonymise: self.anonymise, ..Input::default() };
            let run = load::open(&input, &Progress::new())?;
            // A folder and its pack are one run. Counted twice, it would make the noise look small.
            let first = run.ranks.all_metadata().map(|rank| &rank.header).find(|header| header.pid != 0);
            if first.is_some_and(|first| !seen.insert((first.pid, first.started_unix_s, run.last_event))) {
                continue;
            }
            let window = self.window(&run, context).map_err(|error| match error.downcast::<StretchError>() {
                Ok(reason) => anyhow!(
                    "cannot tell which part of {} does the same work as in the other runs: {reason}. Leave out --from and \
                     --to, or mark that part in the program and give --region",
                    trace.display()
                ),
                Err(other) => other,
            })?;
            let summary = Summary::of(&run, window);
            if summary.duration_s == 0.0 {
                bail!("{} holds no time between MPI_Init and MPI_Finalize. Leave it out", trace.display());
            }
            let name = if self.anonymise { format!("{alias}, run {number}") } else { trace.display().to_string() };
            let own = warnings::all(&run, &summary.warnings);
            context.notes.extend(own.iter().map(|warning| format!("{name}: {}", warning.message)));
            digests.push(Digest::of(&run, &summary));
        }
        Ok(digests)
    }

    fn show(
        &self,
        json: &impl serde::Serialize,
        (caveats, headline): (&[String], &str),
        notes: &[String],
        tables: impl Fn(usize) -> Vec<TextTable>,
    ) -> Result<()> {
        let notes = [caveats, notes].concat();
        notes.iter().for_each(|note| output::warning(note));
        match self.json {
            true => output::print_json(json)?,
            false => output::print(format_args!(
                "{STRONG}{}{STRONG:#}\n{}",
                plain(headline),
                terminal::tables(&tables(ROWS_PRINTED))
            ))?,
        }
        self.html.iter().try_for_each(|path| {
            files::write_file(path, rankscope_report::table_page(headline, &notes, &tables(ROWS_ON_PAGE))?.as_bytes())
        })
    }
}

pub fn diff(DiffArguments { before, after, fail_if_slower, common }: DiffArguments) -> Result<ExitCode> {
    let mut context = Context::default();
    let (before, after) =
        (common.digests(&before, "before", &mut context)?, common.digests(&after, "after", &mut context)?);
    let all = || before.iter().chain(&after);
    if all().any(|run| run.ranks != before[0].ranks) {
        context.notes.push(DIFFERENT_RANK_COUNTS.into());
    }
    let diff = Diff::of(&before, &after);
    let text = DiffText::of(&diff, caveats(all()));
    common.show(&text, (&text.caveats, &text.headline), &context.notes, |most| text.tables(most))?;
    if fail_if_slower.is_some() && all().any(|run| !run.complete) {
        bail!(
            "a run did not finish, or its trace is not whole, so its time cannot pass or fail a gate. Record it again"
        );
    }
    Ok(if fail_if_slower.is_some_and(|percent| diff.is_slower_by(percent)) {
        ExitCode::from(output::CHECK_FAILED)
    } else {
        ExitCode::SUCCESS
    })
}

pub fn scaling(ScalingArguments { traces, weak, common }: ScalingArguments) -> Result<()> {
    let (mut runs, mut context) = (Vec::new(), Context::default());
    for (path, number) in traces.iter().zip(1..) {
        runs.extend(common.digests(path, &format!("trace {number}"), &mut context)?);
    }
    if runs.iter().any(|run| !run.complete) {
        bail!(
            "a run did not finish, or its trace is not whole, so its speed-up is unknown. Leave it out: {}",
            context.notes.join(" ")
        );
    }
    let caveats = caveats(runs.iter());
    let scaling = Scaling::of(runs, weak)?;
    let text = ScalingText::of(&scaling, caveats);
    common.show(&text, (&text.caveats, &text.headline), &context.notes, |most| text.tables(most))
}
