//! The statistics of a set of times.

use hdrhistogram::Histogram;
use rankscope_model::{Ns, seconds};
use serde::{Deserialize, Serialize};

/// Collects times to within 1%, in memory that does not grow with their number.
#[derive(Clone, Serialize, Deserialize)]
pub struct Times {
    #[serde(serialize_with = "write_counts", deserialize_with = "read_counts")]
    histogram: Histogram<u64>,
    sum: u128,
    least: Ns,
    most: Ns,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub count: u64,
    pub mean_s: f64,
    pub min_s: f64,
    pub median_s: f64,
    pub p90_s: f64,
    pub p99_s: f64,
    pub max_s: f64,
    /// Pairs of a time and how many lie between it and √2 times it. Empty bins are left out.
    pub histogram: Vec<(f64, u64)>,
}

fn write_counts<S: serde::Serializer>(histogram: &Histogram<u64>, to: S) -> Result<S::Ok, S::Error> {
    histogram
        .iter_recorded()
        .map(|bin| (bin.value_iterated_to(), bin.count_at_value()))
        .collect::<Vec<_>>()
        .serialize(to)
}

fn read_counts<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Histogram<u64>, D::Error> {
    let mut histogram = Times::default().histogram;
    for (time, count) in Vec::<(u64, u64)>::deserialize(from)? {
        histogram.record_n(time, count).map_err(serde::de::Error::custom)?;
    }
    Ok(histogram)
}

impl Default for Times {
    fn default() -> Self {
        Self { histogram: Histogram::new(2).expect("two digits are allowed"), sum: 0, least: Ns::MAX, most: Ns::ZERO }
    }
}

impl Times {
    #[inline]
    pub fn add(&mut self, time: Ns) {
        self.histogram.record(time.0).expect("the histogram grows to any time in a run");
        (self.sum, self.least, self.most) = (self.sum + u128::from(time.0), self.least.min(time), self.most.max(time));
    }

    pub fn merge(&mut self, other: &Self) {
        self.histogram.add(&other.histogram).expect("the histogram grows to any time in a run");
        (self.sum, self.least, self.most) =
            (self.sum + other.sum, self.least.min(other.least), self.most.max(other.most));
    }

    pub fn count(&self) -> u64 {
        self.histogram.len()
    }

    pub fn quantile(&self, share: f64) -> Ns {
        Ns(self.histogram.value_at_quantile(share)).max(self.least).min(self.most)
    }

    pub fn spread(&self) -> Spread {
        let mut histogram: Vec<(f64, u64)> = Vec::new();
        for bin in self.histogram.iter_recorded() {
            let from_s = ((2.0 * (bin.value_iterated_to().max(1) as f64).log2()).floor() / 2.0).exp2() / 1e9;
            match histogram.last_mut() {
                Some(last) if last.0 == from_s => last.1 += bin.count_at_value(),
                _ => histogram.push((from_s, bin.count_at_value())),
            }
        }
        let [median_s, p90_s, p99_s] = [0.5, 0.9, 0.99].map(|share| seconds(self.quantile(share)));
        let (count, min_s, max_s) = (self.count(), seconds(self.least.min(self.most)), seconds(self.most));
        Spread {
            count,
            mean_s: self.sum as f64 / count.max(1) as f64 / 1e9,
            min_s,
            median_s,
            p90_s,
            p99_s,
            max_s,
            histogram,
        }
    }
}
