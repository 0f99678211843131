//! What `scaling` says.

use rankscope_analysis::compare::{Aspect, Forecast, Growth, Point, Scaling};
use rankscope_analysis::efficiency::Efficiency;
use serde::Serialize;

use super::labels;
use crate::table::TextTable;
use crate::units::{counted, duration, percent};

#[derive(Serialize)]
pub struct ScalingText<'a> {
    /// What the reader should know first.
    pub caveats: Vec<String>,
    pub headline: String,
    #[serde(flatten)]
    scaling: &'a Scaling,
    growing: Vec<GrowthText<'a>>,
}

#[derive(Serialize)]
struct GrowthText<'a> {
    aspect: Aspect,
    what: String,
    times_s: &'a [f64],
    slowest_rank_s: f64,
    excess_s: f64,
}

impl<'a> ScalingText<'a> {
    pub fn of(scaling: &'a Scaling, caveats: Vec<String>) -> Self {
        let (first, last) = (&scaling.runs[0], &scaling.runs[scaling.runs.len() - 1]);
        let mut headline = format!(
            "From {} to {}, the speed-up is {:.2} of an ideal {}.",
            first.ranks,
            counted(last.ranks as u64, "rank"),
            last.speedup,
            (100.0 * (last.ranks as f64 / first.ranks as f64)).round() / 100.0
        );
        if let Some(Forecast { serial_fraction, ranks, predicted_s, margin_s }) = scaling.forecast {
            let [predicted, margin] = [predicted_s, margin_s].map(duration);
            headline += &format!(
                " The serial fraction is {:.1}%; {ranks} ranks would take {predicted} ± {margin}.",
                100.0 * serial_fraction
            );
        }
        let labels = labels(&Vec::from_iter(scaling.growing.iter().map(|growth| (growth.aspect, &growth.what))));
        let growth = |(growth, what): (&'a Growth, String)| GrowthText {
            aspect: growth.aspect,
            what,
            slowest_rank_s: growth.slowest_rank_s,
            times_s: &growth.times_s,
            excess_s: growth.excess_s,
        };
        Self { caveats, headline, scaling, growing: scaling.growing.iter().zip(labels).map(growth).collect() }
    }

    pub fn tables(&self, most: usize) -> Vec<TextTable> {
        let point = |run: &Point| {
            let of = |figure: fn(&Efficiency) -> f64| run.efficiency.as_ref().map(figure);
            let shares = [
                run.global_efficiency,
                run.computation_scalability,
                of(|all| all.parallel),
                of(|all| all.load_balance),
                of(|all| all.serialisation),
                of(|all| all.transfer),
            ];
            let shares = shares.map(|share| share.map_or("–".into(), percent));
            [duration(run.duration_s), format!("{:.2}", run.speedup)]
                .into_iter()
                .chain(shares)
                .chain([run.ranks.to_string()])
                .collect()
        };
        let growth = |growth: &GrowthText| {
            [growth.times_s[0], growth.times_s[growth.times_s.len() - 1], growth.slowest_rank_s, growth.excess_s]
                .map(duration)
                .into_iter()
                .chain([growth.what.clone()])
                .collect()
        };
        let heads =
            ["time", "speed-up", "global", "computation", "parallel", "balance", "serialisation", "transfer", "ranks"];
        let growing = self.growing.iter().take(most).map(growth);
        let tables = [
            TextTable::new("Efficiency", &heads, self.scaling.runs.iter().map(point)),
            TextTable::new(
                "What does not scale, per rank",
                &["smallest run", "largest run", "its slowest rank", "excess", "what"],
                growing,
            ),
        ];
        tables.into_iter().flatten().collect()
    }
}
