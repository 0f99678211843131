//! Lays results out as lines of text.

use std::fmt::{self, Display, Formatter};

use anstyle::Style;
use rankscope_analysis::check::Severity;

use crate::check::CheckText;
use crate::status::StatusText;
use crate::summary::{SummaryText, overview};
use crate::table::TextTable;
use crate::units;
use crate::whatif::AnswerText;

pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();

const WIDEST: usize = 120;
const LABEL_WIDTH: usize = 9;
const INDENT: usize = 3;
const FINDINGS_SHOWN: usize = 3;
/// Of each list, in the verdict.
const STATUS_LINES_SHOWN: usize = 4;

/// Names come from the trace, and must not be able to steer the terminal.
pub fn plain(text: &str) -> String {
    text.replace(char::is_control, " ")
}

#[derive(Clone, Copy)]
pub struct Layout {
    columns: Option<usize>,
    strong: Style,
    faint: Style,
}

impl Layout {
    /// Lines wrap at `columns`. Give none for a pipe, where they stay whole for `grep`.
    pub fn new(columns: Option<usize>) -> Self {
        Self { columns, strong: STRONG, faint: FAINT }
    }

    pub(crate) fn without_styles(self) -> Self {
        Self { strong: Style::new(), faint: Style::new(), ..self }
    }

    /// One screen, the costliest problem first.
    pub fn verdict(self, text: &SummaryText) -> impl Display {
        let strong = self.strong;
        Written(move |out: &mut Formatter| {
            if !text.summary.status.is_clean() {
                writeln!(out, "{}", self.status(&text.status, STATUS_LINES_SHOWN))?;
            }
            text.misuse.iter().try_for_each(|misuse| writeln!(out, "{strong}{}{strong:#}\n", plain(misuse)))?;
            for (finding, number) in text.findings.iter().take(FINDINGS_SHOWN).zip(1..) {
                writeln!(out, "{strong}{number}. {}{strong:#}", plain(&finding.title))?;
                finding.lines().iter().try_for_each(|(label, line)| self.labelled(out, INDENT, label, line))?;
                writeln!(out)?;
            }
            if let Some(more @ 1..) = text.findings.len().checked_sub(FINDINGS_SHOWN) {
                writeln!(out, "…and {} in the report.\n", units::counted(more as u64, "smaller finding"))?;
            }
            text.overlap_note()
                .into_iter()
                .try_for_each(|note| writeln!(out, "{}{note}{:#}\n", self.faint, self.faint))?;
            if let Some(all_clear) = text.all_clear() {
                writeln!(out, "{strong}{all_clear}{strong:#}\n")?;
            }
            overview(text).iter().try_for_each(|(label, line)| self.labelled(out, 0, label, line))
        })
    }

    /// Each list is cut to `most` lines.
    pub fn status(self, status: &StatusText, most: usize) -> impl Display {
        let strong = self.strong;
        Written(move |out: &mut Formatter| {
            writeln!(out, "{strong}{}{strong:#}", status.headline)?;
            let loose_ends = status.unreceived_messages.iter().chain(&status.uncompleted_requests);
            let problems = status.problems.iter().map(|problem| problem.message.clone());
            let problems: Vec<String> = problems.chain(loose_ends.map(|end| end.description.clone())).collect();
            let groups = status.groups.iter().filter(|_| !status.positions.is_empty());
            let groups = groups.map(|group| format!("{}: {}", units::ranks(group.ranks), group.description)).collect();
            for (label, lines) in [("problem", problems), ("where", groups)] {
                for (index, line) in lines.iter().take(most).enumerate() {
                    self.labelled(out, INDENT, if index == 0 { label } else { "" }, line)?;
                }
                if let Some(more @ 1..) = lines.len().checked_sub(most) {
                    self.labelled(out, INDENT, "", &format!("…and {more} more, in `trace-analyze status --json`"))?;
                }
            }
            Ok(())
        })
    }

    pub fn check(self, check: &CheckText) -> impl Display {
        let strong = self.strong;
        Written(move |out: &mut Formatter| {
            for problem in &check.problems {
                let severity = if problem.severity == Severity::Error { "error" } else { "warning" };
                writeln!(out, "{strong}{severity}: {}{strong:#}", problem.title)?;
                let lines = [("what", &*problem.message), ("rule", problem.rule), ("fix", problem.fix)];
                lines.iter().try_for_each(|(label, line)| self.labelled(out, INDENT, label, line))?;
                writeln!(out)?;
            }
            writeln!(out, "{strong}{}{strong:#}", check.headline)?;
            let labels = std::iter::once("not seen").chain(std::iter::repeat(""));
            labels.zip(&check.unchecked).try_for_each(|(label, line)| self.labelled(out, INDENT, label, line))
        })
    }

    /// A line with a label, wrapped under its own text.
    fn labelled(self, out: &mut Formatter, indent: usize, label: &str, text: &str) -> fmt::Result {
        let room = |columns: usize| columns.min(WIDEST).saturating_sub(indent + LABEL_WIDTH).max(30);
        let options = textwrap::Options::new(self.columns.map_or(usize::MAX, room));
        let options = options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        let faint = self.faint;
        for (index, line) in textwrap::wrap(&plain(text), options).iter().enumerate() {
            writeln!(out, "{:indent$}{faint}{:LABEL_WIDTH$}{faint:#}{line}", "", if index == 0 { label } else { "" })?;
        }
        Ok(())
    }
}

/// The column of text comes last, so that long names never push the numbers out of line.
pub fn tables(tables: &[TextTable]) -> impl Display {
    Written(move |out: &mut Formatter| {
        for TextTable { title, heads, rows } in tables {
            let width = |column: usize| {
                rows.iter().map(|row| row[column].chars().count()).fold(heads[column].chars().count(), usize::max)
            };
            let widths: Vec<usize> = (0..heads.len() - 1).map(width).chain([0]).collect();
            let line = |cells: &mut dyn Iterator<Item = &str>| {
                cells.zip(&widths).map(|(cell, &width)| format!("  {:>width$}", plain(cell))).collect::<String>()
            };
            writeln!(out, "\n{STRONG}{title}{STRONG:#}\n{FAINT}{}{FAINT:#}", line(&mut heads.iter().copied()))?;
            rows.iter().try_for_each(|row| writeln!(out, "{}", line(&mut row.iter().map(String::as_str))))?;
        }
        Ok(())
    })
}

pub fn whatif(asked: &AnswerText) -> impl Display {
    Written(move |out: &mut Formatter| {
        let answers = if asked.alternatives.is_empty() { std::slice::from_ref(asked) } else { &asked.alternatives };
        for AnswerText { change, prediction, .. } in answers {
            let [measured, predicted] = [prediction.measured_s, prediction.predicted_s].map(units::duration);
            let verb = if prediction.gain_s() < 0.0 { "loses" } else { "gains" };
            let share = units::percent(prediction.gain_s().abs() / prediction.measured_s);
            writeln!(out, "With {}: {STRONG}{measured} → {predicted}{STRONG:#} ({verb} {share})", plain(change))?;
        }
        asked.tolerance().into_iter().try_for_each(|tolerance| writeln!(out, "{tolerance}"))?;
        writeln!(
            out,
            "With nothing changed, the replay is off by {}.",
            units::duration(asked.prediction.replay_error_s)
        )
    })
}

/// Displays what a function writes.
pub(crate) struct Written<F>(pub F);

impl<F: Fn(&mut Formatter) -> fmt::Result> Display for Written<F> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        self.0(out)
    }
}

/// Each column says whether it holds numbers, and has its head as the first cell.
pub fn query_rows(columns: impl IntoIterator<Item = (bool, Vec<String>)>, left_out: usize) -> String {
    let mut lines = vec![String::new()];
    for (is_numeric, cells) in columns {
        lines.resize(cells.len(), String::new());
        let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0).min(u16::MAX.into());
        for (line, cell) in lines.iter_mut().zip(cells.iter().map(|cell| plain(cell))) {
            *line += &if is_numeric { format!("{cell:>width$}  ") } else { format!("{cell:width$}  ") };
        }
    }
    let mut out = format!("{FAINT}{}{FAINT:#}\n", lines[0].trim_end());
    out.extend(lines[1..].iter().flat_map(|line| [line.trim_end(), "\n"]));
    if left_out > 0 {
        out += &format!("… and {left_out} more rows; --csv prints them all\n");
    }
    out
}
