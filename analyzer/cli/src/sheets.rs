//! Columns in the terminal: tables, and lines with a label.

use std::fmt::Write;

use rankscope_core::summary::Sheet;

use crate::output::{FAINT, STRONG, is_terminal, plain};

const WIDEST: usize = 120;

/// A labelled line, wrapped under its own text on a terminal. In a pipe it stays whole, for `grep`.
pub fn labelled(out: &mut String, indent: usize, label: &str, text: &str) -> std::fmt::Result {
    const LABEL_WIDTH: usize = 9;
    let width = if is_terminal() {
        textwrap::termwidth().min(WIDEST).saturating_sub(indent + LABEL_WIDTH).max(30)
    } else {
        usize::MAX
    };
    let options = textwrap::Options::new(width).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    for (index, line) in textwrap::wrap(&plain(text), options).iter().enumerate() {
        writeln!(out, "{:indent$}{FAINT}{:LABEL_WIDTH$}{FAINT:#}{line}", "", if index == 0 { label } else { "" })?;
    }
    Ok(())
}

/// The column of text comes last, so that long names never push the numbers out of line.
pub fn text(sheets: &[Sheet]) -> Result<String, std::fmt::Error> {
    let mut out = String::new();
    for Sheet { title, heads, rows } in sheets {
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
    Ok(out)
}
