//! Numbers as people read them.

use rankscope_model::WorldRank;
pub use rankscope_model::seconds;

/// Three significant digits.
fn rounded(value: f64) -> String {
    let decimals = if value >= 99.95 || value == 0.0 {
        0
    } else if value >= 9.995 {
        1
    } else {
        2
    };
    format!("{value:.decimals$}")
}

pub fn duration(seconds: f64) -> String {
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "µs")];
    let (size, unit) =
        units.into_iter().find(|(size, _)| seconds >= 0.9995 * size || seconds == 0.0).unwrap_or((1e-9, "ns"));
    format!("{} {unit}", rounded(seconds / size))
}

pub fn bytes(bytes: u64) -> String {
    let units = [(1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")];
    let found = units.into_iter().find(|(size, _)| bytes as f64 >= 0.9995 * size);
    found.map_or(format!("{bytes} B"), |(size, unit)| format!("{} {unit}", rounded(bytes as f64 / size)))
}

pub fn rate(bytes_per_s: f64) -> String {
    format!("{}/s", bytes(bytes_per_s as u64))
}

pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// As in "1 rank" and "2,048 ranks".
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// Each part's share of their sum. They add up to 100, since those that rounding down cuts most are rounded up.
pub fn whole_percents(parts: &[f64]) -> Vec<u32> {
    let exact = Vec::from_iter(parts.iter().map(|part| 100.0 * part / parts.iter().sum::<f64>()));
    let (mut points, mut order) = (Vec::from_iter(exact.iter().map(|&it| it as u32)), Vec::from_iter(0..parts.len()));
    order.sort_by(|&a, &b| exact[b].fract().total_cmp(&exact[a].fract()));
    let missing = 100_u32.saturating_sub(points.iter().sum());
    order.into_iter().take(missing as usize).for_each(|part| points[part] += 1);
    points
}

pub fn ordinal(number: usize) -> String {
    let ending = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{}{ending}", count(number as u64))
}

/// As in "rank 3" and "ranks 0–5, 8". The ranks are in order.
pub fn ranks(ranks: &[WorldRank]) -> String {
    const MAX_RUNS: usize = 5;
    let runs: Vec<&[WorldRank]> = ranks.chunk_by(|a, b| a.0 + 1 == b.0).collect();
    let describe = |run: &&[WorldRank]| match run {
        [first, _, .., last] => format!("{first}–{last}"),
        run => run.iter().map(WorldRank::to_string).collect::<Vec<_>>().join(", "),
    };
    let shown = runs.iter().take(MAX_RUNS).map(describe).collect::<Vec<_>>().join(", ");
    let more: usize = runs.iter().skip(MAX_RUNS).map(|run| run.len()).sum();
    match (ranks.len(), more) {
        (1, _) => format!("rank {shown}"),
        (_, 0) => format!("ranks {shown}"),
        _ => format!("ranks {shown} and {} more", count(more as u64)),
    }
}

/// Without its middle if it is very long, as C++ templates make names: the file and line come last.
pub fn shortened(name: &str) -> String {
    const HALF: usize = 120;
    let letters: Vec<char> = name.chars().collect();
    if letters.len() <= 2 * HALF {
        return name.into();
    }
    letters[..HALF].iter().chain(&['…']).chain(&letters[letters.len() - HALF..]).collect()
}

pub fn capitalised(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!(
            [0.0, 0.99999, 0.0123, 4e-7, 1234.0].map(duration),
            ["0 s", "1.00 s", "12.3 ms", "400 ns", "1234 s"]
        );
        assert_eq!([8, 999_999, 60_147_408].map(bytes), ["8 B", "1.00 MB", "60.1 MB"]);
        assert_eq!(counted(1_234_567, "call"), "1,234,567 calls");
        assert_eq!(whole_percents(&[0.334, 0.333, 0.333, 0.0]), [34, 33, 33, 0]);
        assert_eq!([2, 12, 20, 101].map(ordinal), ["2nd", "12th", "20th", "101st"]);
        assert_eq!(ranks(&[WorldRank(3)]), "rank 3");
        assert_eq!(ranks(&[0, 1, 2, 4, 5, 9].map(WorldRank)), "ranks 0–2, 4, 5, 9");
        assert_eq!(ranks(&[0, 2, 4, 6, 8, 10, 12].map(WorldRank)), "ranks 0, 2, 4, 6, 8 and 2 more");
    }
}
