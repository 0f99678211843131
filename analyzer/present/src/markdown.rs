//! The verdict as Markdown, for a ticket or a mail.

use std::fmt::{Display, Formatter, Result};

use crate::summary::{SummaryText, overview};
use crate::table::TextTable;
use crate::terminal::{Layout, Written, plain};
use crate::units;

/// `layout` is for the state of the job, which is shown as in the terminal.
pub fn verdict(text: &SummaryText, tables: &[TextTable], layout: Layout) -> impl Display {
    Written(move |out: &mut Formatter| write_verdict(out, text, layout).and_then(|()| write_tables(out, tables)))
}

fn write_verdict(out: &mut Formatter, text: &SummaryText, layout: Layout) -> Result {
    writeln!(out, "# Rankscope: {}\n", escaped(&text.summary.job.command))?;
    overview(text).iter().try_for_each(|(label, line)| bullet(out, label, line))?;
    if !text.summary.status.is_clean() {
        let state = layout.without_styles().status(&text.status, usize::MAX).to_string();
        writeln!(out, "\n## State of the job\n")?;
        // Unlike a fence, an indented block cannot be closed by a name in it.
        state.lines().try_for_each(|line| writeln!(out, "    {line}"))?;
    }
    text.misuse.iter().try_for_each(|misuse| writeln!(out, "\n**{}**", escaped(misuse)))?;
    for (finding, number) in text.findings.iter().zip(1..) {
        writeln!(out, "\n## {number}. {}\n", escaped(&finding.title))?;
        finding.lines().iter().try_for_each(|(label, line)| bullet(out, label, line))?;
    }
    text.overlap_note().into_iter().try_for_each(|note| writeln!(out, "\n{note}"))?;
    text.all_clear().into_iter().try_for_each(|all_clear| writeln!(out, "\n{all_clear}"))?;
    text.warnings.iter().try_for_each(|it| writeln!(out, "\n> **Warning:** {}", escaped(&it.message)))
}

fn write_tables(out: &mut Formatter, tables: &[TextTable]) -> Result {
    for TextTable { title, heads, rows } in tables {
        writeln!(out, "\n## {title}\n\n| {} |\n|{}---|", heads.join(" | "), "--:|".repeat(heads.len() - 1))?;
        for row in rows {
            writeln!(out, "| {} |", row.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join(" | "))?;
        }
    }
    Ok(())
}

fn bullet(out: &mut Formatter, label: &str, line: &str) -> Result {
    writeln!(out, "- **{}:** {}", units::capitalised(label), escaped(line))
}

/// Names from the trace stay text. An underscore inside a word, as in `MPI_Send`, means nothing to Markdown.
fn escaped(text: &str) -> String {
    let letters: Vec<char> = plain(text).chars().collect();
    let is_letter = |at: Option<usize>| at.and_then(|at| letters.get(at)).is_some_and(|it| it.is_alphanumeric());
    let mut out = String::new();
    for (at, &letter) in letters.iter().enumerate() {
        let is_inside_word = is_letter(at.checked_sub(1)) && is_letter(Some(at + 1));
        if "\\`*[]<>|&#~$".contains(letter) || letter == '_' && !is_inside_word {
            out.push('\\');
        }
        out.push(letter);
    }
    out
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_stay_text() {
        assert_eq!(super::escaped("MPI_Send in _f_ <img>\n![a](b)|*"), r"MPI_Send in \_f\_ \<img\> !\[a\](b)\|\*");
    }
}
