//! The verdict in the terminal: one screen, the costliest problem first.

use std::fmt::Write;

use anyhow::Result;
use rankscope_core::findings::Finding;
use rankscope_core::quality::Anomaly;
use rankscope_core::{Summary, units};

use crate::output::{self, STRONG, plain};
use crate::sheets::labelled;

const FINDINGS_SHOWN: usize = 3;
const STATUS_LINES_SHOWN: usize = 4;

pub fn print(summary: &Summary) -> Result<()> {
    output::print(text(summary)?)?;
    // The status has said that already.
    summary
        .warnings
        .iter()
        .filter(|warning| warning.name != Anomaly::Unfinished)
        .for_each(|warning| output::warning(&warning.message));
    Ok(())
}

fn text(summary: &Summary) -> Result<String> {
    let mut out = String::new();
    if !summary.status.is_clean() {
        crate::status::write(&mut out, &summary.status, STATUS_LINES_SHOWN)?;
        writeln!(out)?;
    }
    for (finding, number) in summary.findings.iter().take(FINDINGS_SHOWN).zip(1..) {
        write_finding(&mut out, number, finding)?;
    }
    match summary.findings.len().checked_sub(FINDINGS_SHOWN) {
        Some(more @ 1..) => writeln!(out, "…and {} in the report.\n", units::counted(more as u64, "smaller finding"))?,
        _ => summary
            .all_clear()
            .into_iter()
            .try_for_each(|all_clear| writeln!(out, "{STRONG}{all_clear}{STRONG:#}\n"))?,
    }
    summary.overview().iter().try_for_each(|(label, text)| labelled(&mut out, 0, label, text))?;
    Ok(out)
}

/// What stands under a finding's title, with its labels.
pub fn lines_of(finding: &Finding) -> [(&str, &str); 3] {
    [("cause", &finding.evidence), ("felt at", &finding.felt), ("try", &finding.advice)]
}

fn write_finding(out: &mut String, number: usize, finding: &Finding) -> std::fmt::Result {
    writeln!(out, "{STRONG}{number}. {}{STRONG:#}", plain(&finding.title))?;
    for (label, text) in lines_of(finding) {
        labelled(out, 3, label, text)?;
    }
    writeln!(out)
}
