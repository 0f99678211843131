//! Medians, and when there are enough batches to trust one.

const FEWEST_STEADY_BATCHES: usize = 8;
/// Of the median, for its own uncertainty.
const STEADY: f64 = 0.02;

/// The lower quartile, the median and the upper quartile. Of an even number, the lower middle one is the median.
fn quartiles(values: impl IntoIterator<Item = f64>) -> Option<[f64; 3]> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    Some([last / 4, last / 2, last - last / 4].map(|index| values[index]))
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    quartiles(values).map(|[_, median, _]| median)
}

pub fn is_steady(batches: &[f64]) -> bool {
    batches.len() >= FEWEST_STEADY_BATCHES
        && quartiles(batches.iter().copied())
            .is_some_and(|[low, median, high]| (high - low) / (batches.len() as f64).sqrt() <= STEADY * median)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_leaves_a_figure_steady_and_two_levels_do_not() {
        assert!(is_steady(&[100.0, 101.0, 99.0, 100.0, 900.0, 100.0, 102.0, 100.0]));
        assert!(!is_steady(&[100.0, 300.0].repeat(8)));
        assert!(!is_steady(&[100.0; 3]));
    }
}
