//! The verdict as Markdown, for a ticket or a mail.

use std::fmt::Write;

use anyhow::Result;
use rankscope_core::summary::Sheet;
use rankscope_core::{Summary, units};

use crate::output::plain;
use crate::{status, verdict};

pub fn text(summary: &Summary, sheets: &[Sheet]) -> Result<String> {
    let mut out = format!("# Rankscope: {}\n\n", escaped(&summary.job.command));
    summary.overview().iter().try_for_each(|(label, line)| bullet(&mut out, label, line))?;
    if !summary.status.is_clean() {
        let mut state = String::new();
        status::write(&mut state, &summary.status, usize::MAX)?;
        writeln!(out, "\n## State of the job\n")?;
        // Unlike a fence, an indented block cannot be closed by a name in it.
        anstream::adapter::strip_str(&state).to_string().lines().try_for_each(|line| writeln!(out, "    {line}"))?;
    }
    for (finding, number) in summary.findings.iter().zip(1..) {
        writeln!(out, "\n## {number}. {}\n", escaped(&finding.title))?;
        verdict::lines_of(finding).iter().try_for_each(|(label, line)| bullet(&mut out, label, line))?;
    }
    summary.all_clear().into_iter().try_for_each(|all_clear| writeln!(out, "\n{all_clear}"))?;
    summary.warnings.iter().try_for_each(|it| writeln!(out, "\n> **Warning:** {}", escaped(&it.message)))?;
    for Sheet { title, heads, rows } in sheets {
        writeln!(out, "\n## {title}\n\n| {} |\n|{}---|", heads.join(" | "), "--:|".repeat(heads.len() - 1))?;
        for row in rows {
            writeln!(out, "| {} |", row.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join(" | "))?;
        }
    }
    Ok(out)
}

fn bullet(out: &mut String, label: &str, line: &str) -> std::fmt::Result {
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
