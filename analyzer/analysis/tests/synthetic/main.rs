//! Every analysis against traces whose right answer is known to the nanosecond.

mod bins;
mod blocking_pairs;
mod check;
mod clock;
mod damage;
mod explanations;
mod interruptions;
mod invariants;
mod loops;
mod machine_profile;
mod matching;
mod planted;
mod processors;
mod status;
mod waits;
mod workers;

use rankscope_analysis::{Summary, Window};
use rankscope_format::RankFiles;
use rankscope_graph::Run;
use rankscope_import::{LoadOptions, Source};
use rankscope_model::Pattern;

/// Every trace of every test also shows that several processes give what one does.
fn load(files: Vec<RankFiles>) -> Run {
    workers::assert_same_results(&files, 3);
    Run::load(Source::Memory(files), &LoadOptions::default()).unwrap()
}

fn summarise(run: &Run) -> Summary {
    Summary::of(run, Window::whole(run))
}

/// Every wait, as rank, pattern, start, end and the rank waited for.
fn waits(run: &Run) -> Vec<(usize, Pattern, u64, u64, u32)> {
    let ranks = run.ranks.own().iter().enumerate();
    ranks
        .flat_map(|(number, rank)| {
            rank.waits.iter().map(move |wait| (number, wait.pattern, wait.from.0, wait.until.0, wait.culprit.rank.0))
        })
        .collect()
}

fn warnings(summary: &Summary) -> Vec<rankscope_model::Anomaly> {
    summary.warnings.iter().map(|(anomaly, _)| anomaly).collect()
}

fn first_warning(run: &Run, summary: &Summary) -> String {
    rankscope_present::warnings::all(run, &summary.warnings).remove(0).message
}
