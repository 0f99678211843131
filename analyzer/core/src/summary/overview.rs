//! The run in a few labelled lines.

use rankscope_format::Class;

use super::Summary;
use crate::phases::{Iteration, Iterations};
use crate::units::{bytes, count, counted, duration, percent};

impl Summary {
    pub fn calls(&self) -> u64 {
        self.functions.iter().fold(0, |sum, row| sum.saturating_add(row.usage.calls))
    }

    pub fn overview(&self) -> Vec<(&'static str, String)> {
        let lines = [
            ("run", Some(self.run_line())),
            ("time", self.time_line()),
            ("parallel", self.efficiency_line()),
            (
                "threads",
                self.threads
                    .as_ref()
                    .map(|teams| format!("{} busy while their ranks compute", percent(teams.efficiency))),
            ),
            ("loop", self.iterations.as_ref().map(Iterations::description)),
            ("MPI", Some(self.mpi_line())),
            ("clock", (self.clock.clocks > 1).then(|| crate::describe::clock(&self.clock))),
        ];
        lines.into_iter().filter_map(|(label, line)| Some((label, line?))).collect()
    }

    fn run_line(&self) -> String {
        let from = if self.window.is_whole { String::new() } else { format!(" from {}", duration(self.from_s)) };
        let (ranks, hosts) = (counted(self.ranks as u64, "rank"), counted(self.job.hosts.len() as u64, "host"));
        format!("{}{from} on {ranks}, {hosts}: {}", duration(self.duration_s), self.job.command)
    }

    fn time_line(&self) -> Option<String> {
        let time = &self.time;
        let [computing, waiting, rest, stuck, tracer] =
            [time.computing_s, time.waiting_s, time.communicating_s, time.stuck_s, time.tracer_s]
                .map(|part| percent(part / time.total_s()));
        let stuck = if time.stuck_s > 0.0 { format!(", {stuck} in calls that never returned") } else { String::new() };
        let tracer =
            if time.tracer_s >= 0.005 * time.total_s() { format!(", {tracer} in the tracer") } else { String::new() };
        (time.total_s() > 0.0)
            .then(|| format!("{computing} computing, {waiting} waiting, {rest} communicating{stuck}{tracer}"))
    }

    pub fn efficiency_line(&self) -> Option<String> {
        let figures = self.efficiency?;
        let [parallel, balance, serialisation, transfer] =
            [figures.parallel, figures.load_balance, figures.serialisation, figures.transfer].map(percent);
        Some(format!(
            "{parallel} efficient = {balance} load balance × {serialisation} serialisation × {transfer} transfer"
        ))
    }

    fn mpi_line(&self) -> String {
        let in_run = self.functions.iter().filter(|row| !matches!(row.name.class(), Class::Init | Class::Finalize));
        let costliest: Vec<String> =
            in_run.take(3).map(|row| format!("{} {}", row.name.name(), duration(row.usage.time_s))).collect();
        let (calls, messages) = (counted(self.calls(), "call"), counted(self.messages.matched, "message"));
        format!("{calls}, {messages}, {}; {}", bytes(self.messages.bytes), costliest.join(", "))
            .trim_end_matches("; ")
            .into()
    }
}

impl Iterations {
    pub fn description(&self) -> String {
        let slowest = |slow: &Iteration| {
            format!(
                "; {} slow, up to {} (number {})",
                count(self.slow_count as u64),
                duration(slow.duration_s),
                slow.number
            )
        };
        format!(
            "{}, typically of {}{}",
            counted(self.count as u64, "iteration"),
            duration(self.median_s),
            self.slow.first().map(slowest).unwrap_or_default()
        )
    }
}
