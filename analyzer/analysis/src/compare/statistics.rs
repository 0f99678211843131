//! Tells a change from noise, with Welch's test.

use serde::Serialize;

/// Between the means of two sets of runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub before_s: f64,
    pub after_s: f64,
    pub change_s: f64,
    /// Half the width of the change's 95% confidence interval. `None` with one run on each side.
    pub margin_s: Option<f64>,
}

/// Student's t for a two-sided 95% interval. Fractional degrees are rounded down, which errs towards noise.
fn critical_value(degrees: f64) -> f64 {
    const FEW: [f64; 9] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262];
    // From ten on, a series in 1 / degrees is good to 0.2%.
    FEW.get((degrees as usize).max(1) - 1).copied().unwrap_or(1.96 + 2.372 / degrees + 2.823 / degrees.powi(2))
}

fn mean_and_variance(times: &[f64]) -> (f64, Option<f64>) {
    let count = times.len() as f64;
    let mean = times.iter().sum::<f64>() / count;
    (mean, (count > 1.0).then(|| times.iter().map(|time| (time - mean).powi(2)).sum::<f64>() / (count - 1.0)))
}

impl Difference {
    pub fn of(before: &[f64], after: &[f64]) -> Self {
        let ((before_s, one), (after_s, other)) = (mean_and_variance(before), mean_and_variance(after));
        let (m, n) = (before.len() as f64, after.len() as f64);
        let margin_s = match one.zip(other) {
            Some((one, other)) => {
                let (a, b) = (one / m, other / n);
                Some(
                    critical_value((a + b).powi(2) / (a * a / (m - 1.0) + b * b / (n - 1.0)).max(f64::MIN_POSITIVE))
                        * (a + b).sqrt(),
                )
            }
            // A single run is taken to be as noisy as the other side's.
            None => one.or(other).map(|variance| critical_value(m + n - 2.0) * (variance / m + variance / n).sqrt()),
        };
        Self { before_s, after_s, change_s: after_s - before_s, margin_s }
    }

    pub fn is_noise(&self) -> bool {
        self.margin_s.is_some_and(|margin| self.change_s.abs() <= margin)
    }

    pub fn percent(&self) -> f64 {
        100.0 * self.change_s / self.before_s
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_margin_is_students() {
        // Equal variances of 1 and three runs a side: 4 degrees, and a standard error of √(2/3).
        let difference = Difference::of(&[9.0, 10.0, 11.0], &[11.0, 12.0, 13.0]);
        assert!((difference.margin_s.unwrap() - 2.776 * (2.0f64 / 3.0).sqrt()).abs() < 1e-9 && difference.is_noise());
        assert!(!Difference::of(&[9.9, 10.0, 10.1], &[12.0]).is_noise());
        assert_eq!(Difference::of(&[1.0], &[2.0]).margin_s, None);
        assert!((critical_value(30.0) - 2.042).abs() < 0.002);
    }
}
