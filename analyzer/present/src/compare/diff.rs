//! What `diff` says.

use rankscope_analysis::compare::{Aspect, Change, Diff, Difference};
use serde::Serialize;

use super::labels;
use crate::table::TextTable;
use crate::units::{counted, duration};

#[derive(Serialize)]
pub struct DiffText<'a> {
    /// What the reader should know first.
    pub caveats: Vec<String>,
    pub headline: String,
    #[serde(flatten)]
    diff: &'a Diff,
    changes: Vec<ChangeText>,
}

#[derive(Serialize)]
struct ChangeText {
    aspect: Aspect,
    what: String,
    #[serde(flatten)]
    difference: Difference,
    slowest_rank: Difference,
}

impl<'a> DiffText<'a> {
    pub fn of(diff: &'a Diff, caveats: Vec<String>) -> Self {
        let labels = labels(&Vec::from_iter(diff.changes.iter().map(|change| (change.aspect, &change.what))));
        let change = |(&Change { aspect, difference, slowest_rank, .. }, what)| ChangeText {
            aspect,
            what,
            difference,
            slowest_rank,
        };
        Self { caveats, headline: headline(diff), diff, changes: diff.changes.iter().zip(labels).map(change).collect() }
    }

    pub fn tables(&self, most: usize) -> Vec<TextTable> {
        let titles = [
            (Aspect::Cause, "Waiting caused, per rank"),
            (Aspect::Code, "Code outside MPI, per rank"),
            (Aspect::State, "States outside MPI, per rank"),
            (Aspect::Computation, "Computation between calls, per rank"),
            (Aspect::Call, "MPI calls, per rank"),
            (Aspect::Wait, "Waits, per rank"),
        ];
        let row = |ChangeText { what, difference: mean, slowest_rank, .. }: &ChangeText| {
            vec![
                duration(mean.before_s),
                duration(mean.after_s),
                signed(mean.change_s),
                signed(slowest_rank.change_s),
                what.clone(),
            ]
        };
        let table = |(aspect, title)| {
            let changes = self.changes.iter().filter(|change| change.aspect == aspect);
            TextTable::new(title, &["before", "after", "change", "slowest rank", "what"], changes.take(most).map(row))
        };
        titles.into_iter().filter_map(table).collect()
    }
}

fn headline(diff: &Diff) -> String {
    let whole = diff.duration;
    let verdict = match whole.percent() {
        _ if whole.is_noise() => "No change beyond noise".into(),
        percent => format!("{:.1}% {}", percent.abs(), if percent > 0.0 { "slower" } else { "faster" }),
    };
    let noise = match whole.margin_s {
        Some(margin) => format!(
            "{} ± {}, from {} and {}",
            signed(whole.change_s),
            duration(margin),
            diff.runs_before,
            counted(diff.runs_after as u64, "run")
        ),
        None => "one run each, so the noise is unknown".into(),
    };
    format!("{verdict}: {} → {} ({noise})", duration(whole.before_s), duration(whole.after_s))
}

fn signed(seconds: f64) -> String {
    format!("{}{}", if seconds < 0.0 { "−" } else { "+" }, duration(seconds.abs()))
}
