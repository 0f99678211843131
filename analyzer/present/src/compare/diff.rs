//! What `diff` says.

use rankscope_analysis::compare::{Aspect, Change, Diff, Difference};
use serde::Serialize;

use super::subject;
use crate::table::TextTable;
use crate::units::{counted, duration};

#[derive(Serialize)]
pub struct DiffText<'a> {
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
}

impl<'a> DiffText<'a> {
    pub fn of(diff: &'a Diff) -> Self {
        let change = |&Change { aspect, ref what, difference }| ChangeText { aspect, what: subject(what), difference };
        Self { headline: headline(diff), diff, changes: diff.changes.iter().map(change).collect() }
    }

    pub fn tables(&self, most: usize) -> Vec<TextTable> {
        let titles = [
            (Aspect::Cause, "Waiting caused, per rank"),
            (Aspect::Code, "Code outside MPI, per rank"),
            (Aspect::Computation, "Computation between calls, per rank"),
            (Aspect::Call, "MPI calls, per rank"),
            (Aspect::Wait, "Waits, per rank"),
        ];
        let row = |ChangeText { what, difference, .. }: &ChangeText| {
            vec![duration(difference.before_s), duration(difference.after_s), signed(difference.change_s), what.clone()]
        };
        let table = |(aspect, title)| {
            let changes = self.changes.iter().filter(|change| change.aspect == aspect);
            TextTable::new(title, &["before", "after", "change", "what"], changes.take(most).map(row))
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
