//! Figures as Markdown tables; a workload's are judged against its targets.

use std::fmt::Display;

use super::measure::Row;
use super::workloads::{Limit, Metric, Workload};

pub fn print_heading<'a>(corner: &str, titles: impl IntoIterator<Item = &'a str>) {
    let titles: Vec<&str> = titles.into_iter().collect();
    print_line(corner, &titles);
    println!("|---|{}", "---|".repeat(titles.len()));
}

pub fn print_line(label: &str, cells: impl IntoIterator<Item = impl Display>) {
    println!("| {label} |{}", cells.into_iter().map(|cell| format!(" {cell} |")).collect::<String>());
}

pub fn print_workload(rows: &[Row], workload: &Workload) {
    let baseline = if workload.is_variant() { "plain C" } else { "EZTrace" };
    print_heading("", ["untraced", "Rankscope", baseline, "ratio", "target"]);
    for row in rows {
        let limit = workload.targets.iter().find(|(metric, _)| *metric == row.metric);
        let cells = [
            row.untraced.map(figure),
            Some(figure(row.rankscope)),
            row.baseline.map(figure),
            row.baseline.map(|baseline| format!("{:.3}", row.rankscope / baseline)),
            limit.map(|(_, limit)| judge(row, *limit)),
        ];
        print_line(label(row.metric), cells.map(Option::unwrap_or_default));
    }
}

fn label(metric: Metric) -> &'static str {
    match metric {
        Metric::CallNs => "ns per call",
        Metric::AddedNs => "ns added per call",
        Metric::BytesPerCall => "bytes per call",
        Metric::SummaryMs => "ms for summary",
        Metric::ReportMs => "ms for report",
        Metric::AddedMib => "MiB added",
    }
}

fn figure(value: f64) -> String {
    if value.abs() < 1.0 { format!("{value:.3}") } else { format!("{value:.1}") }
}

fn judge(row: &Row, limit: Limit) -> String {
    let (most, target) = match limit {
        Limit::Absolute(most) => (most, format!("≤ {most}")),
        Limit::TimesEztrace(ratio) | Limit::TimesPlain(ratio) => {
            (ratio * row.baseline.unwrap_or(f64::NAN), format!("ratio ≤ {ratio:.2}"))
        }
    };
    format!("{target}: {}", if row.rankscope <= most { "met" } else { "MISSED" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_target_is_met_up_to_its_limit_and_missed_beyond() {
        let row = Row { metric: Metric::AddedNs, untraced: None, rankscope: 30.0, baseline: Some(120.0) };
        assert_eq!(judge(&row, Limit::TimesEztrace(0.25)), "ratio ≤ 0.25: met");
        assert_eq!(judge(&row, Limit::TimesEztrace(0.2)), "ratio ≤ 0.20: MISSED");
        assert_eq!(judge(&row, Limit::Absolute(30.0)), "≤ 30: met");
        assert_eq!(judge(&row, Limit::Absolute(8.0)), "≤ 8: MISSED");
    }
}
