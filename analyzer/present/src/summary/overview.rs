//! The run in a few labelled lines.

use rankscope_analysis::Summary;
use rankscope_analysis::iterations::{Iterations, OccasionalWork};
use rankscope_analysis::summary::TimeSplit;
use rankscope_format::Class;
use rankscope_model::ThreadState;

use super::SummaryText;
use crate::describe;
use crate::units::{bytes, count, counted, duration, ordinal, percent, shortened, whole_percents};

/// A smaller change of efficiency over the run is not mentioned.
const NOTABLE_TREND: f64 = 0.1;

pub fn overview(text: &SummaryText) -> Vec<(&'static str, String)> {
    let summary = text.summary;
    let lines = [
        ("run", Some(run_line(summary))),
        ("time", time_line(summary)),
        ("hottest", text.hottest.clone()),
        ("machine", slower_processors(summary)),
        ("parallel", efficiency_line(summary)),
        (
            "threads",
            summary
                .threads
                .as_ref()
                .map(|teams| format!("{} busy while their ranks compute", percent(teams.efficiency))),
        ),
        ("loop", summary.iterations.as_ref().map(iterations)),
        ("MPI", Some(mpi_line(summary))),
        ("clock", (summary.clock.clocks > 1).then(|| describe::clock(&summary.clock))),
    ];
    lines.into_iter().filter_map(|(label, line)| Some((label, line?))).collect()
}

fn run_line(summary: &Summary) -> String {
    let from = if summary.window.is_whole { String::new() } else { format!(" from {}", duration(summary.from_s)) };
    let (ranks, hosts) = (counted(summary.ranks as u64, "rank"), counted(summary.job.hosts.len() as u64, "host"));
    format!("{}{from} on {ranks}, {hosts}: {}", duration(summary.duration_s), summary.job.command)
}

/// The parts of all ranks' time, in the order of the time bar.
pub fn time_parts(time: &TimeSplit) -> Vec<TimePart> {
    let state = |state| {
        let is_all = state == ThreadState::Unknown && time.unknown_s >= 0.999 * time.outside_mpi_s;
        let label = if is_all { "outside MPI" } else { describe::state(state) };
        TimePart { kind: PartKind::State(state), label, time_s: time.in_state_s(state) }
    };
    let in_mpi = [
        (PartKind::Waiting, "waiting", time.waiting_s),
        (PartKind::Communicating, "communicating", time.communicating_s),
        (PartKind::Stuck, "in calls that never returned", time.stuck_s),
        (PartKind::Tracer, "in the tracer", time.tracer_s),
    ];
    let in_mpi = in_mpi.map(|(kind, label, time_s)| TimePart { kind, label, time_s });
    ThreadState::ALL.map(state).into_iter().chain(in_mpi).collect()
}

pub struct TimePart {
    pub kind: PartKind,
    pub label: &'static str,
    pub time_s: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum PartKind {
    State(ThreadState),
    Waiting,
    Communicating,
    Stuck,
    Tracer,
}

fn time_line(summary: &Summary) -> Option<String> {
    let (time, total_s) = (&summary.time, summary.time.total_s());
    let is_shown = |part: &TimePart| match part.kind {
        PartKind::Waiting | PartKind::Communicating => true,
        PartKind::State(ThreadState::Computing) => part.time_s > 0.0 || time.outside_mpi_s == 0.0,
        PartKind::Stuck => part.time_s > 0.0,
        _ => part.time_s >= 0.005 * total_s,
    };
    let shown = Vec::from_iter(time_parts(time).into_iter().filter(is_shown));
    let points = whole_percents(&Vec::from_iter(shown.iter().map(|part| part.time_s)));
    let parts = Vec::from_iter(shown.iter().zip(points).map(|(part, points)| format!("{points}% {}", part.label)));
    (total_s > 0.0).then(|| parts.join(", "))
}

pub fn slower_processors(summary: &Summary) -> Option<String> {
    const NOTABLE: f64 = 0.03;
    let share = summary.causes.slower_processors.ns() / 1e9 / summary.time.total_s();
    (share >= NOTABLE).then(|| {
        format!("{} of the time is waiting for ranks whose processors were slower, as on a shared core; no code is blamed for it", percent(share))
    })
}

fn efficiency_line(summary: &Summary) -> Option<String> {
    let figures = summary.efficiency?;
    let [parallel, balance, serialisation, transfer] =
        [figures.parallel, figures.load_balance, figures.serialisation, figures.transfer].map(percent);
    Some(format!("{parallel} efficient = {balance} load balance × {serialisation} serialisation × {transfer} transfer"))
}

fn mpi_line(summary: &Summary) -> String {
    let in_run = summary.functions.iter().filter(|row| !matches!(row.name.class(), Class::Init | Class::Finalize));
    let costliest: Vec<String> =
        in_run.take(3).map(|row| format!("{} {}", row.name.name(), duration(row.usage.time_s))).collect();
    let (calls, messages) = (counted(summary.calls(), "call"), counted(summary.messages.matched, "message"));
    let costliest = if costliest.is_empty() { String::new() } else { format!("; {}", costliest.join(", ")) };
    format!("{calls}, {messages}, {}{costliest}", bytes(summary.messages.bytes))
}

pub fn iterations(all: &Iterations) -> String {
    let within =
        |function: &Option<String>| function.as_ref().map_or(String::new(), |it| format!(" in {}", shortened(it)));
    let mut text = format!(
        "{}{}, typically of {}",
        counted(all.count as u64, "iteration"),
        within(&all.function),
        duration(all.median_s)
    );
    if let Some(inner) = all.inner.first() {
        text +=
            &format!(", each with about {}{}", count(inner.count.div_ceil(all.count) as u64), within(&inner.function));
    }
    if let Some(slow) = all.slow.first() {
        text += &format!(
            "; {} slow, up to {} (number {})",
            count(all.slow_count as u64),
            duration(slow.duration_s),
            slow.number
        );
    }
    text.extend(all.occasional.iter().map(|work| format!("; {}", occasional(work))));
    let [early, late] = all.efficiency_trend;
    if (early - late).abs() >= NOTABLE_TREND && all.count >= 8 {
        text += &format!("; efficiency goes from {} to {}", percent(early), percent(late));
    }
    text
}

/// As in "every 20th also runs rebuild (lists.c:12)".
pub fn occasional(OccasionalWork { at, every, seen_in, .. }: &OccasionalWork) -> String {
    let which = match (every, seen_in) {
        (Some(every), _) => format!("every {} also runs", ordinal(*every)),
        (None, 1) => "one also runs".into(),
        (None, _) => format!("at least {} also run", count(*seen_in as u64)),
    };
    format!("{which} {}", shortened(&describe::location(at)))
}

/// For the head of a page.
pub fn facts(summary: &Summary) -> Vec<String> {
    let Summary { job, ranks, messages, duration_s, .. } = summary;
    let mut facts = vec![
        duration(*duration_s),
        format!("{} on {}", counted(*ranks as u64, "rank"), counted(job.hosts.len() as u64, "host")),
        counted(summary.calls(), "MPI call"),
        format!("{}, {}", counted(messages.matched, "message"), bytes(messages.bytes)),
        job.mpi.clone(),
    ];
    facts.extend((summary.clock.clocks > 1).then(|| describe::clock(&summary.clock)));
    facts.retain(|fact| !fact.is_empty());
    facts
}

/// Name, value and meaning. The first is the product of the others.
pub fn efficiencies(summary: &Summary) -> Vec<(&'static str, f64, &'static str)> {
    summary.efficiency.map_or(Vec::new(), |it| {
        vec![
            ("parallel efficiency", it.parallel, "the share of time spent outside MPI"),
            ("load balance", it.load_balance, "low if some ranks have more work"),
            ("serialisation", it.serialisation, "low if ranks take turns"),
            ("transfer", it.transfer, "low if moving data takes long"),
        ]
    })
}
