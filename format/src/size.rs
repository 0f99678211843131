//! Sizes as people type them, for the tracer's settings and the command's options alike.

/// In bytes. `2G` and `2GB` are powers of 1000, `2Gi` and `2GiB` of 1024; case does not matter.
pub fn parse(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    let (number, unit) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let unit = unit.strip_suffix('b').unwrap_or(unit);
    let (unit, base) = unit.strip_suffix('i').map_or((unit, 1000f64), |unit| (unit, 1024.0));
    let power = ["", "k", "m", "g", "t"].iter().position(|&known| known == unit)?;
    let bytes = number.trim().parse::<f64>().ok()? * base.powi(power as i32);
    (bytes.is_finite() && bytes >= 0.0).then_some(bytes as u64)
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn sizes_read_as_people_type_them() {
        assert_eq!(["0", "4096", "12 B", "1e6", "1.5KiB"].map(parse), [0, 4096, 12, 1_000_000, 1536].map(Some));
        assert_eq!(["2G", " 2 gb ", "2000MB"].map(parse), [Some(2_000_000_000); 3]);
        assert_eq!(["64GiB", "1TB"].map(parse), [64 << 30, 1_000_000_000_000].map(Some));
        assert_eq!(["", "-1", "1,5g", "lots", "inf", "5 apples"].map(parse), [None; 6]);
    }
}
