//! Fits Amdahl's law to the times at several rank counts, and extends it to twice the ranks.

use serde::Serialize;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Forecast {
    /// The share of one rank's time that more ranks do not shorten. It includes communication and waiting.
    pub serial_fraction: f64,
    /// Twice the most that were run.
    pub ranks: usize,
    pub predicted_s: f64,
    /// Two standard errors of the fit or, if more, its distance from the trend of the last two runs.
    pub margin_s: f64,
}

/// A least-squares line.
struct Line {
    mean: (f64, f64),
    slope: f64,
    /// The sum of the squared distances of x from its mean.
    spread: f64,
}

impl Line {
    fn through(points: &[(f64, f64)]) -> Self {
        let mean_of = |of: fn(&(f64, f64)) -> f64| points.iter().map(of).sum::<f64>() / points.len() as f64;
        let mean = (mean_of(|point| point.0), mean_of(|point| point.1));
        let spread: f64 = points.iter().map(|(x, _)| (x - mean.0).powi(2)).sum();
        Self { mean, spread, slope: points.iter().map(|(x, y)| (x - mean.0) * (y - mean.1)).sum::<f64>() / spread }
    }

    fn at(&self, x: f64) -> f64 {
        self.mean.1 + self.slope * (x - self.mean.0)
    }
}

impl Forecast {
    /// `runs` has rank counts, ascending, with their seconds. `None` for fewer than three.
    ///
    /// The time is serial + parallel / ranks. If the problem grows with the ranks, it is parallel + serial × ranks.
    pub fn of(runs: &[(usize, f64)], weak: bool) -> Option<Self> {
        let x = |ranks: usize| if weak { ranks as f64 } else { 1.0 / ranks as f64 };
        let points = Vec::from_iter(runs.iter().map(|&(ranks, time_s)| (x(ranks), time_s)));
        let (count, ranks) = (Some(points.len() as f64).filter(|&count| count > 2.0)?, 2 * runs.last()?.0);
        let (line, trend) = (Line::through(&points), Line::through(&points[points.len() - 2..]));
        let variance = points.iter().map(|&(x, y)| (y - line.at(x)).powi(2)).sum::<f64>() / (count - 2.0);
        let error = (variance * (1.0 + 1.0 / count + (x(ranks) - line.mean.0).powi(2) / line.spread)).sqrt();
        let (predicted_s, serial_s) = (line.at(x(ranks)).max(0.0), if weak { line.slope } else { line.at(0.0) });
        Some(Self {
            serial_fraction: (serial_s / line.at(1.0).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0),
            ranks,
            predicted_s,
            margin_s: (2.0 * error).max((trend.at(x(ranks)) - predicted_s).abs()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounded(runs: &[(usize, f64)], weak: bool) -> [f64; 3] {
        let forecast = Forecast::of(runs, weak).unwrap();
        [forecast.serial_fraction, forecast.predicted_s, forecast.margin_s].map(|it| (it * 1e3).round() / 1e3)
    }

    #[test]
    fn the_laws_are_found_exactly_and_other_times_have_a_margin() {
        assert_eq!(rounded(&[(1, 100.0), (2, 60.0), (4, 40.0)], false), [0.2, 30.0, 0.0]);
        assert_eq!(rounded(&[(2, 11.0), (4, 13.0), (8, 17.0)], true), [0.1, 25.0, 0.0]);
        let [_, predicted_s, margin_s] = rounded(&[(1, 100.0), (2, 60.0), (4, 70.0)], false);
        assert!(predicted_s + margin_s > 75.0);
        assert!(Forecast::of(&[(1, 2.0), (2, 1.0)], false).is_none());
    }
}
