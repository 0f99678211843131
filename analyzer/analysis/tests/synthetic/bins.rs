//! Sums of bins against the summary of the same time.

use rankscope_analysis::bins::Bins;
use rankscope_analysis::summary::UsageColumns;
use rankscope_analysis::{Details, Summary, Window};
use rankscope_format::Function::*;
use rankscope_format::synthetic::Job;
use rankscope_graph::Run;
use rankscope_present::describe;
use rankscope_present::views::Views;

use crate::{load, summarise};

/// The rows of a view that have anything in some bins, sorted.
fn summed(bins: &Views, title: &str, range: &std::ops::Range<usize>) -> Vec<(String, Vec<u64>)> {
    let views = bins.views.iter().filter(|view| view.title == title);
    let rows = views.flat_map(|view| {
        view.rows.iter().map(|row| {
            let cells = row.cells.chunks(view.columns.len() + 1).filter(|cell| range.contains(&(cell[0] as usize)));
            let sums = (1..=view.columns.len()).map(|column| cells.clone().map(|cell| cell[column]).sum());
            (row.labels.join(" "), sums.collect())
        })
    });
    tidy(rows)
}

fn tidy(rows: impl Iterator<Item = (String, Vec<u64>)>) -> Vec<(String, Vec<u64>)> {
    let mut rows: Vec<_> = rows.filter(|(_, sums)| sums.iter().any(|&sum| sum > 0)).collect();
    rows.sort();
    rows
}

fn ns(seconds: f64) -> u64 {
    (seconds * 1e9).round() as u64
}

fn assert_range(run: &Run, bins: &Views, range: std::ops::Range<usize>, summary: &Summary) {
    let (details, view) = (Details::of(run, summary), |title| summed(bins, title, &range));
    let usage = |it: UsageColumns| vec![it.calls, ns(it.time_s), ns(it.wait_s), it.bytes];
    assert_eq!(view("Functions"), tidy(summary.functions.iter().map(|it| (it.name.name().into(), usage(it.usage)))));
    assert_eq!(
        view("Communicators"),
        tidy(details.comms.iter().map(|it| (describe::comm(run, it.comm), usage(it.usage))))
    );
    let ranks = details.by_rank.iter().map(|it| {
        let times = [it.computing_s, it.usage.time_s, it.usage.wait_s].map(ns);
        (it.rank.to_string(), [&times[..], &[it.usage.calls, it.usage.bytes]].concat())
    });
    assert_eq!(view("Load balance"), tidy(ranks));
    let links = details.rank_matrix.iter().map(|it| {
        (format!("{} {}", it.sender, it.receiver), vec![it.messages, it.bytes, ns(it.time_s), ns(it.wait_s)])
    });
    assert_eq!(tidy(view("Matrix").into_iter().filter(|row| row.1[0] > 0)), tidy(links));
    let total = |title, column: usize| view(title).iter().map(|row| row.1[column]).sum::<u64>();
    assert_eq!([0, 1].map(|it| total("Message sizes", it)), [summary.messages.matched, summary.messages.bytes]);
    assert_eq!(total("Call times", 0), details.distributions.calls.iter().map(|it| it.spread.count).sum::<u64>());
}

pub fn assert_bins_sum_to_summaries(run: &Run, summary: &Summary) {
    let bins = Views::of(run, Bins::of(run, summary, 2000));
    let count = bins.edges.len() - 1;
    assert_range(run, &bins, 0..count + 1, summary);
    for range in [0..count, count / 3..count / 3 + 1, count / 2..count] {
        let [from, to] = [range.start, range.end].map(|edge| Some(bins.edges[edge] - bins.origin));
        assert_range(run, &bins, range, &Summary::of(run, Window::between(run, from, to)));
    }
}

#[test]
fn too_many_sites_and_ranks_share_rows_and_keep_their_totals() {
    let mut job = Job::new(130);
    for (rank, line) in (0..130).flat_map(|rank| (0..10).map(move |line| (rank, line))) {
        let start = 1000 + 100 * u64::from(line);
        let mut call = job.rank(rank).at("step", "a.c", rank * 10 + line + 1).call(Sendrecv, start..start + 50);
        call.peer((rank as i32 + 1) % 130).tag(0).bytes(8).from((rank as i32 + 129) % 130, 0, 8);
    }
    let run = load(job.finish(3000));
    let bins = Views::of(&run, Bins::of(&run, &summarise(&run), 100_000));
    let view = |title| summed(&bins, title, &(0..bins.edges.len()));
    let paths: Vec<_> = view("Call paths").into_iter().filter(|row| row.0.starts_with("MPI_Sendrecv")).collect();
    assert!(paths.len() <= 1001 && paths.iter().any(|row| row.0 == "MPI_Sendrecv elsewhere"));
    assert_eq!(paths.iter().map(|row| row.1[0]).sum::<u64>(), 1300);
    assert!(view("Matrix").iter().any(|(pair, sums)| pair == "0–2 0–2" && sums[..2] == [20, 160]));
    assert_eq!(view("Message sizes"), [("5 B to 8 B".to_owned(), vec![1300, 10_400, 65_000])]);
}
