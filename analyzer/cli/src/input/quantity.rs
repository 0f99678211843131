//! Times, rates and sizes, as people type them.

use rankscope_model::Ns;

fn scaled(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let text = text.trim().to_lowercase();
    let with_unit = |&(unit, size): &(&str, f64)| Some(text.strip_suffix(unit)?.trim().parse::<f64>().ok()? * size);
    units.iter().find_map(with_unit).filter(|value| value.is_finite() && *value >= 0.0)
}

pub fn time(text: &str) -> Result<Ns, String> {
    let units =
        [("ns", 1.0), ("us", 1e3), ("µs", 1e3), ("ms", 1e6), ("s", 1e9), ("min", 60e9), ("h", 3600e9), ("", 1e9)];
    scaled(text, &units)
        .map(|ns| Ns::from_f64(ns.round()))
        .ok_or("give a time such as 1.5 (seconds), 200ms, 2us or 10min".into())
}

/// In bytes a second. A bare number is refused: it could as well be bits.
pub fn bandwidth(text: &str) -> Result<f64, String> {
    let units = [
        ("tb/s", 1e12),
        ("gb/s", 1e9),
        ("mb/s", 1e6),
        ("gib/s", 1_073_741_824.0),
        ("mib/s", 1_048_576.0),
        ("tbit/s", 1.25e11),
        ("gbit/s", 1.25e8),
        ("mbit/s", 1.25e5),
    ];
    let text =
        text.replace("Tb/s", "Tbit/s").replace("Gb/s", "Gbit/s").replace("Mb/s", "Mbit/s").replace("bps", "bit/s");
    scaled(&text, &units).filter(|&rate| rate > 0.0).ok_or("give a rate such as 12GB/s, 500MB/s or 100Gbit/s".into())
}

pub fn message_size(text: &str) -> Result<usize, String> {
    let bytes = rankscope_format::size::parse(text)
        .map(|bytes| bytes as usize)
        .filter(|bytes| (1 << 16..=1 << 30).contains(bytes));
    bytes.ok_or("give a size from 64KiB to 1GiB, such as 16MiB".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_understood_or_refused() {
        assert_eq!(
            ["1.5", "200 ms", "2µs", "1e-3", "2min"].map(time),
            [1_500_000_000, 200_000_000, 2000, 1_000_000, 120_000_000_000].map(Ns).map(Ok)
        );
        assert_eq!(["12GB/s", "100Gb/s", "100 Gbps"].map(bandwidth), [12e9, 12.5e9, 12.5e9].map(Ok));
        assert_eq!(["2TB/s", "2Tb/s", "2Tbps"].map(bandwidth), [2e12, 250e9, 250e9].map(Ok));
        assert!(["1,5", "-1", "soon", "inf"].map(time).iter().all(Result::is_err) && bandwidth("12").is_err());
    }
}
